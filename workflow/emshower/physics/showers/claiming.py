"""Pair tracks with the showers in whose halos they lie."""

import itertools
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, I64, U8, Real, Whole
from emshower.data.background import Background
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import cell_of, density_at, phase_density
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.showers.halo import (
    TX,
    TY,
    Axes,
    Line,
    X,
    Y,
    Z,
    axis_distance2,
    axis_of,
    falloff,
    form_of,
    peak,
    radii,
    relative,
    share_at,
    width,
)
from emshower.physics.tracking.pairs import between

RIM = 2.5  # edges; about 1 track in 30 lies beyond
ALIVE = 1.5  # tracks a film
UPSTREAM = 3.0  # pitches before a start in which tracks are still considered
LEAST_SHARE = 0.03  # a shower with less of a track's odds does not compete for it
FAVOUR = 100  # how much lower the odds of a candidate may be
FOGGED = 5.0  # times the typical background
STRIP_TRACKS = 20  # times the root of a film's tracks, in each strip; a shorter run costs more to find than to scan
_FAVOUR, _TOTAL, _ODDS = range(TY + 1, TY + 4)  # further rows of a table of tracks


class Gate(NamedTuple):
    """Tracks are paired within the axis distance `inner` or the rim, and out to `outer` if they have these odds."""

    odds: float
    inner: float
    outer: float = 1.6  # under 1 track in 1000 lies beyond
    tail: float = 0.01  # odds are summed down to this fraction of those that make a pair


class Pairs(NamedTuple):
    """Tracks with the showers that they may belong to, sorted by track."""

    track: I32
    shower: I32
    odds: F32  # the shower's density over the background's, at the track
    total: F32  # per track of the input: the sum over all showers


class _Strips(NamedTuple):
    """The tracks of one film that are not barred, by strip and then by y."""

    table: F32  # a row for each coordinate, and _FAVOUR, _TOTAL and _ODDS
    row: I32  # each one's among all tracks
    first: I64  # of each strip
    per_um: float  # strips


def pair_up(
    tracks: BaseTracks, geometry: Geometry, axes: Axes, background: Background, gate: Gate, favour: U8
) -> Pairs:
    """Every track and shower that pass `gate`, against the background at the track's film and place.

    In the gate, a track's odds count `favour` times: from 0, which bars it and leaves its total at 0, to FAVOUR.
    """
    total = np.zeros(len(tracks.x), np.float32)
    arguments = (tracks, geometry, background, axes, gate, favour, total)
    films = itertools.chain(*spread(_scan_films, len(geometry.film_z), *arguments, grain=4))
    track, shower, odds = map(np.concatenate, zip(*films, strict=True))
    return Pairs(track, shower, odds, total)


@kernel
def _scan_films(
    start: int,
    stop: int,
    tracks: BaseTracks,
    geometry: Geometry,
    background: Background,
    axes: Axes,
    gate: Gate,
    favour: U8,
    total: F32,
) -> list[tuple[I32, I32, F32]]:
    films = []
    for film in range(start, stop):
        strips = _in_strips(tracks, film, favour, geometry.width)
        found, odds = _scan_film(strips, geometry, background, film, axes, gate)
        for k, i in enumerate(strips.row):
            total[i] = strips.table[_TOTAL, k]
        pairs = _by_track(found, odds, total, tracks.first[film], tracks.first[film + 1] - tracks.first[film])
        films.append(_against_local(tracks, background, film, pairs, gate.odds, favour, total))
    return films


@inline
def _strip_at(x: Real, per_um: float, strips: int) -> int:
    return min(max(int(x * per_um), 0), strips - 1)


@kernel
def _in_strips(tracks: BaseTracks, film: int, favour: U8, breadth: float) -> _Strips:
    x, y, z, tx, ty = tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty
    rows, count = np.empty(tracks.first[film + 1] - tracks.first[film], np.uint32), np.uint64(0)
    for i in range(np.uint64(tracks.first[film]), np.uint64(tracks.first[film + 1])):
        rows[count] = i
        count += np.uint64(favour[i] > 0)
    rows, strips = rows[:count], int(np.sqrt(count) / STRIP_TRACKS) + 1
    free, per_um = np.zeros(strips + 1, np.int64), strips / max(breadth, 1.0)
    for i in rows:
        free[_strip_at(x[i], per_um, strips) + 1] += 1
    first, row, table = np.cumsum(free), np.empty(len(rows), np.int32), np.empty((_ODDS + 1, len(rows)), np.float32)
    free[:] = first
    for i in rows:
        strip = _strip_at(x[i], per_um, strips)
        row[free[strip]] = i
        free[strip] += 1
    for k, j in enumerate(row.view(np.uint32)):
        table[X, k], table[Y, k], table[Z, k], table[TX, k], table[TY, k] = x[j], y[j], z[j], tx[j], ty[j]
        table[_FAVOUR, k], table[_TOTAL, k] = favour[j], 0
    return _Strips(table, row, first, per_um)


@kernel
def _scan_film(
    strips: _Strips, geometry: Geometry, background: Background, film: int, axes: Axes, gate: Gate
) -> tuple[I32, F32]:
    """Rows of a track and a shower, and their odds against the typical background."""
    (table, row, first, per_um), pitch, count = strips, geometry.pitch, 0
    typical, ys = phase_density(geometry, background.typical), table[Y]
    found, odds = np.empty((2 * len(row) + 1, 2), np.int32), np.empty(2 * len(row) + 1, np.float32)
    for shower in range(len(axes.start)):
        axis, form = axis_of(axes.start, shower), form_of(axes.forms, shower)
        depth = (geometry.film_z[film] - axis.z) / pitch
        if depth < -UPSTREAM:
            continue
        scale, top = width(form, depth) * pitch, axes.size[shower] * peak(form, depth, pitch) / typical
        core, edge = radii(form, depth)
        x, y = axis.x + axis.tx * depth * pitch, axis.y + axis.ty * depth * pitch
        local = background.level[film] * background.place[cell_of(background.y, y), cell_of(background.x, x)]
        least = gate.odds * local / background.typical
        # Where a shower dies out, the gate's volume shrinks with the tracks that are left.
        left = min(axes.size[shower] * share_at(form, depth) / ALIVE, 1) if depth > form.peak else 1.0
        inner = min(gate.inner, RIM * edge) * np.sqrt(np.sqrt(left))
        least = min(least, top * falloff(inner**2, core, edge)) if depth > 0 else least
        # Both bound where the odds fall to the tail's: the first is close beyond the edge, the second within it.
        ratio = top / (gate.tail * least)
        reach = scale * min((ratio * edge**4) ** (1 / 7), np.cbrt(ratio), gate.outer)
        halo = (1 / scale, form.outward, top, core, edge, reach**2)
        if count + len(row) >= len(odds):
            found, odds = np.concatenate((found, found)), np.concatenate((odds, odds))
        leftmost, rightmost = _strip_at(x - reach, per_um, len(first) - 1), _strip_at(x + reach, per_um, len(first) - 1)
        for strip in range(leftmost, rightmost + 1):
            low, high = between(ys, first[strip], first[strip + 1], y - reach, y + reach)
            _add_odds(table, low, high, axis, halo)
            count = int(_admit(table, row, low, high, shower, np.float32(least), found, odds, count))
    return found[:count], odds[:count]


@kernel
def _add_odds(table: F32, low: int, high: int, axis: Line, halo: tuple[float, ...]) -> None:
    """In single precision and without branches, so that it compiles to vector instructions."""
    single = Line(np.float32(axis.x), np.float32(axis.y), np.float32(axis.z), np.float32(axis.tx), np.float32(axis.ty))
    per_width, outward, height = np.float32(halo[0]), np.float32(halo[1]), np.float32(halo[2])
    core, edge, limit = np.float32(halo[3]), np.float32(halo[4]), np.float32(halo[5])
    for k in range(np.uint64(low), np.uint64(high)):
        dx, dy, kx, ky, _ = relative(Line(table[X, k], table[Y, k], table[Z, k], table[TX, k], table[TY, k]), single)
        value = height * falloff(axis_distance2(dx, dy, kx, ky, per_width, outward), core, edge)
        table[_ODDS, k] = value if dx * dx + dy * dy < limit else np.float32(0)


@kernel
def _admit(
    table: F32, row: I32, low: int, high: int, shower: int, least: Real, found: I32, kept: F32, count: int
) -> Whole:
    at = np.uint64(count)
    for k in range(np.uint64(low), np.uint64(high)):
        odds = table[_ODDS, k]
        total = table[_TOTAL, k] = table[_TOTAL, k] + odds
        found[at, 0], found[at, 1], kept[at] = row[k], shower, odds
        at += np.uint64((odds * table[_FAVOUR, k] >= least) & (odds >= np.float32(LEAST_SHARE) * total))
    return np.int64(at)


@kernel
def _by_track(found: I32, odds: F32, total: F32, first: int, tracks: int) -> tuple[I32, I32, F32]:
    """Sort the pairs by track, without those that later showers have outdone."""
    free, kept, count = np.zeros(tracks + 1, np.int32), 0, 0
    for k in range(len(found)):
        i, still = found[k, 0], odds[k] >= LEAST_SHARE * total[found[k, 0]]
        found[count, 0], found[count, 1], odds[count] = i, found[k, 1], odds[k]
        free[i - first], count = free[i - first] + still, count + still
    for i in range(tracks):
        free[i], kept = kept, kept + free[i]
    track, shower, value = np.empty(kept, np.int32), np.empty(kept, np.int32), np.empty(kept, np.float32)
    for k in range(count):
        at = free[found[k, 0] - first]
        track[at], shower[at], value[at] = found[k, 0], found[k, 1], odds[k]
        free[found[k, 0] - first] += 1
    return track, shower, value


@kernel
def _against_local(
    tracks: BaseTracks,
    background: Background,
    film: int,
    pairs: tuple[I32, I32, F32],
    least: float,
    favour: U8,
    total: F32,
) -> tuple[I32, I32, F32]:
    """Divide the odds by the background at each track. In fog, a track needs `least` however near the axis it is."""
    (track, shower, odds), kept, last, density, scale = pairs, 0, -1, 0.0, np.float32(1)
    for k in range(len(track)):
        i = track[k]
        if i != last:
            density = density_at(background, film, tracks.x[i], tracks.y[i])
            scale = np.float32(background.typical / density)
            total[i], last = total[i] * scale, i
        if density < FOGGED * background.typical or odds[k] * scale * favour[i] >= least:
            track[kept], shower[kept], odds[kept] = i, shower[k], odds[k] * scale
            kept += 1
    return track[:kept], shower[:kept], odds[:kept]
