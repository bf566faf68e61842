"""Other particles that leave a point on a shower's axis."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32
from emshower.data.links import Chains, Links
from emshower.data.stack import BaseTracks
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.compute.kernels import kernel
from emshower.physics.density.scene import Scene
from emshower.physics.showers.halo import Line, line_of, point_at, relative
from emshower.physics.tracking.pairs import RESOLUTION, in_square, norm, scatter

SOFTEST = 0.06  # scatter, of about 0.2 GeV; a softer track points nowhere
KINKED = 3.0  # times its own scatter; a particle may begin or end at a link that is worse
OWN = 0.008  # slope; a track this near the axis is the shower's own
WIDEST = 0.5  # slope against the axis
LEVER = 2.6  # pitches from a vertex to a particle's first base track, which allows for two missed ones
AXIS_ERROR = 0.0015  # slope, of a small shower
CHANCE = 0.1  # a track that points at a place is counted if one would do so as well by chance less often than this
FEWEST_TIPS = 0.3  # per mm^2 and film; a vertex's own other tracks make at least this background
BEFORE, AFTER = 14, 12  # pitches: a photon's flight, and a lone hadron's
PENETRATES = 12  # base tracks in a row; an electron has radiated by then
OF_VERTEX = (
    "tracks",
    "evidence",
    "penetrating",
    "longest",
    "depth",
    "one_sided",
    "least_angle",
    "mean_angle",
    "arrival",
)
PLACES = ("vertex", "earlier_vertex", "later_vertex")
NAMES = tuple(f"{place}_{name}" for place in PLACES for name in OF_VERTEX)


class Tips(NamedTuple):
    """The base tracks where linked tracks begin, or end, with the slopes of their first link."""

    tracks: BaseTracks
    scatter: F32
    length: I32  # of the linked track
    density: float  # per um^2, in the films that a vertex may have its tips in


def tips_of(chains: Chains) -> tuple[Tips, Tips]:
    """Beginnings and ends."""
    links, found = chains.links, []
    for inward, outward in ((links.next, links.previous), (links.previous, links.next)):
        rows, own, tx, ty = _tips(links, links.tracks.film(), inward, outward)
        tracks = take_tracks(links.tracks, rows)._replace(tx=tx, ty=ty)
        density = max(len(rows) / (chains.scan.area * links.geometry.scanned.sum() + 1e-9), FEWEST_TIPS) * LEVER / 1e6
        found.append(Tips(tracks, own, chains.linked.length[chains.linked.number[inward[rows]]], float(density)))
    return found[0], found[1]


@kernel
def _tips(links: Links, film: I32, inward: I32, outward: I32) -> tuple[I32, F32, F32, F32]:
    tracks, pitch, count = links.tracks, links.geometry.pitch, 0
    rows, (own, tx, ty) = np.empty(len(film), np.int32), np.empty((3, len(film)), np.float32)
    for i in range(len(film)):
        j, k = inward[i], outward[i]
        if j < 0:
            continue
        own[count] = scatter(tracks, i, j, abs(film[j] - film[i]), pitch)
        goes_on = k >= 0 and inward[k] == i
        if goes_on and scatter(tracks, i, k, abs(film[k] - film[i]), pitch) < KINKED * max(own[count], RESOLUTION):
            continue
        if own[count] < SOFTEST:
            step = tracks.z[j] - tracks.z[i]
            tx[count] = (tracks.tx[i] + (tracks.x[j] - tracks.x[i]) / step) / 2
            ty[count] = (tracks.ty[i] + (tracks.y[j] - tracks.y[i]) / step) / 2
            rows[count] = i
            count += 1
    return rows[:count].copy(), own[:count].copy(), tx[:count].copy(), ty[:count].copy()


@kernel
def _evidence(scene: Scene, tips: Tips, i: int, axis: Line, z: float) -> float:
    """The log-odds that a tip belongs to the point of the axis at `z`, beyond those of CHANCE; at least 0."""
    dx, dy, kx, ky, _ = relative(line_of(tips.tracks, i), axis)
    lever, turn = tips.tracks.z[i] - z, norm(scene.slope_error * (1 + 2 * norm(kx, ky)), tips.scatter[i] / 2)
    variance = 3 * scene.position_error**2 + (lever * turn) ** 2 + (AXIS_ERROR * (z - axis.z)) ** 2
    square = ((dx - kx * lever) ** 2 + (dy - ky * lever) ** 2) / variance
    return max(np.log(CHANCE / (2 * np.pi * variance * tips.density)) - square / 2, 0.0)


@kernel
def _crossing(scene: Scene, tips: Tips, axis: Line, low: int, high: int, side: int) -> tuple[I32, F64]:
    """The tips of these films that meet the axis just upstream (`side` 1) or downstream (-1), and the z where."""
    tracks, geometry, rows, meets = tips.tracks, scene.geometry, [0 for _ in range(0)], [0.0 for _ in range(0)]
    # Whatever its errors, a tip that misses by more than `farthest` has no evidence.
    reach, farthest = WIDEST * LEVER * geometry.pitch, np.sqrt(CHANCE / (np.pi * np.e * tips.density))
    for film in range(max(low, 0), min(high + 1, len(geometry.film_z))):
        at = point_at(axis, geometry.film_z[film])
        for i in in_square(tracks, film, at.x, at.y, reach):
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            lever = min(max(side * (dx * kx + dy * ky) / (kx * kx + ky * ky + 1e-9), 0.0), LEVER * geometry.pitch)
            z, near = tracks.z[i] - side * lever, norm(dx - side * kx * lever, dy - side * ky * lever) < farthest
            if near and (side < 0 or norm(kx, ky) > OWN) and _evidence(scene, tips, i, axis, z) > 0:
                rows.append(i)
                meets.append(z)
    return np.array(rows, np.int32), np.array(meets)


@kernel
def describe_vertices(scene: Scene, firsts: Tips, lasts: Tips, start: Line, film: int, out: F32) -> None:
    """NAMES of a start in the plate before `film`: the best vertex there, upstream of it and downstream."""
    pitch = scene.geometry.pitch
    rows, meets = _crossing(scene, firsts, start, film - BEFORE, film + AFTER, 1)
    for place in range(len(PLACES)):
        best, at = 0.0, start.z
        for z in meets:
            depth = (z - start.z) / pitch
            if place == (1 if depth < -0.75 else 2 if depth > 0.75 else 0):
                votes = 0.0
                for i in rows:
                    if 0 <= firsts.tracks.z[i] - z <= LEVER * pitch:
                        votes += _evidence(scene, firsts, i, start, z)
                if votes > best:
                    best, at = votes, z
        _describe(scene, firsts, lasts, rows if best else rows[:0], start, at, out[place * len(OF_VERTEX) :])


@kernel
def _describe(scene: Scene, firsts: Tips, lasts: Tips, rows: I32, axis: Line, z: float, out: F32) -> None:
    geometry, count, penetrating, longest = scene.geometry, 0, 0, 0
    side_x, side_y, least, angles, evidence = 0.0, 0.0, WIDEST, 0.0, 0.0
    for i in rows:
        odds = _evidence(scene, firsts, i, axis, z)
        if 0 <= firsts.tracks.z[i] - z <= LEVER * geometry.pitch and odds > 0:
            kx, ky = firsts.tracks.tx[i] - axis.tx, firsts.tracks.ty[i] - axis.ty
            angle, count, evidence = norm(kx, ky), count + 1, evidence + odds
            penetrating, longest = penetrating + (firsts.length[i] >= PENETRATES), max(longest, firsts.length[i])
            side_x, side_y, least, angles = side_x + kx / angle, side_y + ky / angle, min(least, angle), angles + angle
    film, arrival = int(np.searchsorted(geometry.film_z, z)), 0.0
    for i in _crossing(scene, lasts, axis, film - 2, film - 1, -1)[0]:
        if lasts.length[i] >= 3:
            arrival = max(arrival, _evidence(scene, lasts, i, axis, z))
    depth, each = (z - axis.z) / geometry.pitch, 1 / max(count, 1)
    values = [count, evidence, penetrating, longest, depth, norm(side_x, side_y) * each, least, angles * each, arrival]
    out[: len(OF_VERTEX)] = np.array(values)
