"""A group of tracks' axis: its leading track, traced upstream to the primary, and its direction."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Mask
from emshower.data.links import Links
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import bare_kernel, inline, spread
from emshower.physics.showers.halo import groups, place
from emshower.physics.tracking.pairs import band, norm, project, scatter

CONTENDERS = 16  # the most upstream tracklets that may lead a group
VOTERS = 100  # tracks that judge them
ON_AXIS = 0.035  # remoteness within which a track continues another's line
DOUBT = 4.0  # how much better an unlikely track must fit
TRACE_FILMS = 20  # a photon crosses this many films unseen in 1 case of 16, in lead
POSITION_ERROR = 2.0  # um, of the difference of two positions
SLOPE_ERROR = 0.003
DIRECTION_FILMS = 25


def fit_axes(links: Links, label: I32, count: int, likely: Mask) -> tuple[I32, F64]:
    """For each label, the first track, traced upstream, and the start point with slopes."""
    rows, first = groups(label, count)
    leader, start = np.empty(count, np.int32), np.empty((count, 5))
    tracks, film = links.tracks, links.tracks.film()
    arguments = (tracks, film, links.next, links.previous, links.geometry, rows, first, likely, leader, start)
    spread(_fit, count, *arguments, grain=8)
    return leader, start


@inline
def _line(tracks: BaseTracks, i: int, following: I32, line: F64) -> None:
    """Track `i`'s position and slopes. Where it runs straight on, the chord measures them better than the film."""
    line[0], line[1], line[2], line[3], line[4] = tracks.x[i], tracks.y[i], tracks.z[i], tracks.tx[i], tracks.ty[i]
    j = following[i]
    if j >= 0:
        step = tracks.z[j] - tracks.z[i]
        tx, ty = (tracks.x[j] - tracks.x[i]) / step, (tracks.y[j] - tracks.y[i]) / step
        if norm(tx - line[3], ty - line[4]) < 0.015:
            line[3], line[4] = (2 * tx + line[3]) / 3, (2 * ty + line[4]) / 3


@bare_kernel
def _leader(tracks: BaseTracks, rows: I32, following: I32, preceding: I32, pitch: float, line: F64) -> int:
    """The track whose line most of the group lies around."""
    best, best_score, tried = rows[0], -1.0, 0
    for i in rows:
        if i != rows[0] and preceding[i] >= 0 and scatter(tracks, preceding[i], i, 1, pitch) < ON_AXIS and tried:
            continue
        _line(tracks, i, following, line)
        score = 0.0
        for j in rows[:: len(rows) // VOTERS + 1]:
            depth, square = place(tracks, j, line, pitch)
            score += (depth > -0.5) / (1 + square / 0.08**2)
        if score > best_score:
            best, best_score = i, score
        tried += 1
        if tried == CONTENDERS:
            break
    return best


@bare_kernel
def _trace(tracks: BaseTracks, i: int, film: I32, following: I32, geometry: Geometry, likely: Mask, line: F64) -> int:
    """Step upstream for as long as some track points at the current one."""
    upstream = film[i] - 1
    while upstream >= max(film[i] - TRACE_FILMS, 0):
        gap = film[i] - upstream
        x, y = project(tracks, i, geometry.film_z[upstream])
        reach = 2 * ON_AXIS * gap * geometry.pitch + 20
        low, high = band(tracks, upstream, y, reach)
        best, best_square = -1, ON_AXIS**2
        for j in range(low, high):
            if abs(tracks.x[j] - x) < reach:
                _line(tracks, j, following, line)
                square = place(tracks, i, line, geometry.pitch)[1]
                if gap <= 3:
                    square = min(square, (scatter(tracks, j, i, gap, geometry.pitch) * gap / 3) ** 2)
                square *= 1 if likely[j] else DOUBT**2
                if square < best_square:
                    best, best_square = j, square
        i, upstream = best if best >= 0 else i, upstream - 1
    return i


@bare_kernel
def _aim(tracks: BaseTracks, i: int, rows: I32, pitch: float, line: F64) -> None:
    """Turn the line from track `i` towards the tracks that lie nearest to it, which are the stiffest."""
    own_x, own_y = line[3], line[4]
    for _ in range(5):
        total = 1 / (SLOPE_ERROR**2 + (own_x - line[3]) ** 2 + (own_y - line[4]) ** 2) ** 1.5
        sum_x, sum_y = total * own_x, total * own_y
        for j in rows:
            step = tracks.z[j] - tracks.z[i]
            if step > DIRECTION_FILMS * pitch:
                break
            if step > pitch / 2:
                tx, ty = (tracks.x[j] - tracks.x[i]) / step, (tracks.y[j] - tracks.y[i]) / step
                bend = (tracks.tx[j] - tx) ** 2 + (tracks.ty[j] - ty) ** 2
                miss = (tx - line[3]) ** 2 + (ty - line[4]) ** 2
                # A track that points away from the start, or lies off the line, has scattered and says little.
                variance = SLOPE_ERROR**2 + (POSITION_ERROR / step) ** 2 + 0.1 * bend + 0.3 * miss
                weight = pitch / step / (variance * np.sqrt(variance))
                total, sum_x, sum_y = total + weight, sum_x + weight * tx, sum_y + weight * ty
        line[3], line[4] = sum_x / total, sum_y / total


@bare_kernel
def _fit(
    begin: int,
    stop: int,
    tracks: BaseTracks,
    film: I32,
    following: I32,
    preceding: I32,
    geometry: Geometry,
    members: I32,
    first: I64,
    likely: Mask,
    leader: I32,
    start: F64,
) -> None:
    for group in range(begin, stop):
        rows, line = members[first[group] : first[group + 1]], start[group]
        i = _leader(tracks, rows, following, preceding, geometry.pitch, line)
        i = leader[group] = _trace(tracks, i, film, following, geometry, likely, line)
        _line(tracks, i, following, line)
        _aim(tracks, i, rows, geometry.pitch, line)
        # It started somewhere between this film and the last scanned one.
        last = film[i] - 1
        while last > 0 and not geometry.scanned[last]:
            last -= 1
        back = (film[i] - last) * geometry.pitch / 2
        line[0], line[1], line[2] = line[0] - line[3] * back, line[1] - line[4] * back, line[2] - back
