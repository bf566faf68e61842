"""A group of tracks' axis: its leading track, traced upstream to the primary, and its direction."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Mask
from emshower.data.links import Links
from emshower.data.models import Form, Shape
from emshower.data.stack import BaseTracks
from emshower.physics.clustering.groups import rows_by_label
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.showers.halo import Line, line_of, locate
from emshower.physics.tracking.pairs import in_square, norm, project, scatter

CONTENDERS = 16  # the most upstream tracks that may lead a group
VOTERS = 100  # tracks that judge them
ON_AXIS = 0.04  # axis distance within which a track continues another's line
UNLIKELY_PENALTY = 4.0  # how much better an unlikely track must fit
NEAR = 0.08  # axis distance within which about a third of a shower's tracks lie, in any absorber
FLIGHT = 0.8  # of the depth of the reference shower's maximum; 1 photon in 16 goes farther unseen
POSITION_ERROR = 2.0  # um, of the difference of two positions
SLOPE_ERROR = 0.003


def fit_axes(links: Links, label: I32, count: int, likely: Mask, shape: Shape) -> tuple[I32, F64]:
    """For each label, the first track, traced upstream, and the start point with slopes."""
    leader, film = np.empty(count, np.int32), links.tracks.film()
    start = np.empty((count, len(Line._fields)))
    spread(_fit, count, links, shape.reference, film, *rows_by_label(label, count), likely, leader, start, grain=8)
    return leader, start


@inline
def _straightened(own: Line, following: Line) -> Line:
    """In double precision. Where a track runs straight on, the chord measures its slopes better than the film."""
    tx, ty, step = np.float64(own.tx), np.float64(own.ty), following.z - own.z
    if step > 0:
        chord_x, chord_y = (following.x - own.x) / step, (following.y - own.y) / step
        if norm(chord_x - tx, chord_y - ty) < 0.015:
            tx, ty = (2 * chord_x + tx) / 3, (2 * chord_y + ty) / 3
    return Line(np.float64(own.x), np.float64(own.y), np.float64(own.z), tx, ty)


@inline
def _line(tracks: BaseTracks, i: int, following: int) -> Line:
    """Base track `i`'s line. `following` is its next one, which has a later row, or -1."""
    return _straightened(line_of(tracks, i), line_of(tracks, max(following, i)))


@kernel
def _leader(links: Links, form: Form, rows: I32) -> int:
    """The base track whose line most of the group lies around."""
    tracks, following, preceding, pitch = links.tracks, links.next, links.previous, links.geometry.pitch
    best, best_score, tried = rows[0], -1.0, 0
    for i in rows:
        if i != rows[0] and preceding[i] >= 0 and scatter(tracks, preceding[i], i, 1, pitch) < ON_AXIS and tried:
            continue
        line, score = _line(tracks, i, following[i]), 0.0
        for j in rows[:: len(rows) // VOTERS + 1]:
            depth, square = locate(line_of(tracks, j), line, form, pitch)
            score += (depth > -0.5) / (1 + square / NEAR**2)
        if score > best_score:
            best, best_score = i, score
        tried += 1
        if tried == CONTENDERS:
            break
    return best


@kernel
def _trace(links: Links, form: Form, i: int, film: I32, likely: Mask) -> int:
    """Step upstream for as long as some base track points at the current one."""
    tracks, following, geometry = links.tracks, links.next, links.geometry
    upstream = film[i] - 1
    while upstream >= max(film[i] - FLIGHT * form.peak, 0):
        gap = film[i] - upstream
        x, y = project(tracks, i, geometry.film_z[upstream])
        reach = 2 * ON_AXIS * gap * geometry.pitch + 20
        best, best_square = -1, ON_AXIS**2
        for j in in_square(tracks, upstream, x, y, reach):
            square = locate(line_of(tracks, i), _line(tracks, j, following[j]), form, geometry.pitch)[1]
            if gap <= 3:
                square = min(square, (scatter(tracks, j, i, gap, geometry.pitch) * gap / 3) ** 2)
            square *= 1 if likely[j] else UNLIKELY_PENALTY**2
            if square < best_square:
                best, best_square = j, square
        i, upstream = best if best >= 0 else i, upstream - 1
    return i


@kernel
def _aim(tracks: BaseTracks, i: int, rows: I32, pitch: float, films: float, own: Line) -> tuple[float, float]:
    """The slopes of track `i`'s `own` line, turned towards the tracks nearest to it, which are the stiffest."""
    aim_x, aim_y = own.tx, own.ty
    for _ in range(5):
        total = 1 / (SLOPE_ERROR**2 + (own.tx - aim_x) ** 2 + (own.ty - aim_y) ** 2) ** 1.5
        sum_x, sum_y = total * own.tx, total * own.ty
        for j in rows:
            step = tracks.z[j] - tracks.z[i]
            if step > films * pitch:
                break
            if step > pitch / 2:
                tx, ty = (tracks.x[j] - tracks.x[i]) / step, (tracks.y[j] - tracks.y[i]) / step
                bend = (tracks.tx[j] - tx) ** 2 + (tracks.ty[j] - ty) ** 2
                miss = (tx - aim_x) ** 2 + (ty - aim_y) ** 2
                # A track that points away from the start, or lies off the line, has scattered and says little.
                variance = SLOPE_ERROR**2 + (POSITION_ERROR / step) ** 2 + 0.1 * bend + 0.3 * miss
                weight = pitch / step / (variance * np.sqrt(variance))
                total, sum_x, sum_y = total + weight, sum_x + weight * tx, sum_y + weight * ty
        aim_x, aim_y = sum_x / total, sum_y / total
    return aim_x, aim_y


@kernel
def _fit(
    begin: int,
    stop: int,
    links: Links,
    form: Form,
    film: I32,
    members: I32,
    first: I64,
    likely: Mask,
    leader: I32,
    start: F64,
) -> None:
    tracks, geometry = links.tracks, links.geometry
    for group in range(begin, stop):
        rows = members[first[group] : first[group + 1]]
        i = leader[group] = _trace(links, form, _leader(links, form, rows), film, likely)
        own = _line(tracks, i, links.next[i])
        tx, ty = _aim(tracks, i, rows, geometry.pitch, form.peak, own)
        # It started somewhere between this film and the last scanned one.
        last = film[i] - 1
        while last > 0 and not geometry.scanned[last]:
            last -= 1
        back = (film[i] - last) * geometry.pitch / 2
        for column, value in enumerate(Line(own.x - tx * back, own.y - ty * back, own.z - back, tx, ty)):
            start[group, column] = value
