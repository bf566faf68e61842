"""The mean shower in closed form: how densely it puts tracks around its axis.

It only decides which tracks the trees see and what they are told, so a rough fit to the OPERA library serves
other stacks too. A track's "axis distance" is its scaled distance to the axis: see `axis_distance2`.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from emshower.data.arrays import F32, F64, I32, U8, Real
from emshower.data.background import Background
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import cell_of, density_at, phase_density
from emshower.physics.compute.kernels import INLINED, inline, kernel, spread
from emshower.physics.tracking.pairs import band

OUTWARD = 0.7  # a track's slope away from the axis, per unit of its distance over the halo's width
CORE, EDGE = 0.012, 0.35  # the density falls as axis distance^-3 between these, and as ^-7 beyond
INTEGRAL = 5.0
UPSTREAM = 3.0  # pitches before a start in which tracks are still considered
LEAST_SHARE = 0.03  # a shower with less of a track's odds does not compete for it
FAVOUR = 100  # how much lower the odds of a candidate may be
TAIL = 0.01  # odds are summed down to this fraction of those that make a pair
FOGGED = 5.0  # times the typical background
X, Y, Z, TX, TY = range(5)  # the columns of an array of starts


class Line(NamedTuple):
    """A base track, or a shower's axis: a point in um, and slopes."""

    x: Any  # single or double precision
    y: Any
    z: Any
    tx: Any
    ty: Any


class Axes(NamedTuple):
    """Showers in the local frame."""

    start: F64  # rows of x, y, z, tx, ty
    size: F64  # tracks, were the stack deep enough for all


class Gate(NamedTuple):
    """Tracks are paired within the axis distance `inner`, and out to `outer` if they have these odds."""

    odds: float
    inner: float
    outer: float = 1.6  # under 1 track in 1000 lies beyond


class Pairs(NamedTuple):
    """Tracks with the showers that they may belong to, sorted by track."""

    track: I32
    shower: I32
    odds: F32  # the shower's density over the background's, at the track
    total: F32  # per track of the input: the sum over all showers


@register_jitable(**INLINED)
def width(depth: Any) -> Any:
    """The halo's scale, at `depth` after the start; both are in pitches."""
    depth = np.maximum(np.abs(depth), 0.5)
    return 0.25 * np.sqrt(depth) + 0.113 * depth


@inline
def share_at(depth: float) -> float:
    """The share of a shower's tracks in the film at `depth` pitches."""
    age = depth / 25
    return 0.003 + 0.025 * (age * np.exp(1 - age)) ** 2 if depth >= 0 else 0.0003


@inline
def peak(depth: float, pitch: float) -> float:
    """The density at `depth` per track of the shower, per um^2 and slope squared, but for the factor `falloff`."""
    return share_at(depth) / (INTEGRAL * (width(depth) * pitch) ** 2)


@kernel
def visible(start: F64, geometry: Geometry) -> F64:
    """The share of each shower's tracks that falls on scanned films."""
    result = np.zeros(len(start))
    for shower in range(len(start)):
        for film, z in enumerate(geometry.film_z):
            result[shower] += geometry.scanned[film] * share_at((z - start[shower, Z]) / geometry.pitch)
    return result


@inline
def falloff(square: Real) -> Real:
    """Of the density, with the square of the axis distance."""
    inner, outer = square + np.float32(CORE**2), np.float32(1) + square * np.float32(EDGE**-2)
    return np.float32(1) / (inner * np.sqrt(inner) * outer * outer)


@inline
def line_of(tracks: BaseTracks, i: int) -> Line:
    return Line(tracks.x[i], tracks.y[i], tracks.z[i], tracks.tx[i], tracks.ty[i])


@inline
def axis_of(start: F64, shower: int) -> Line:
    return Line(start[shower, X], start[shower, Y], start[shower, Z], start[shower, TX], start[shower, TY])


@inline
def relative(track: Line, axis: Line) -> tuple[float, float, float, float, float]:
    """A track's position across the axis (um), its slopes relative to the axis, and its depth (um)."""
    depth = track.z - axis.z
    dx, dy = track.x - axis.x - axis.tx * depth, track.y - axis.y - axis.ty * depth
    return dx, dy, track.tx - axis.tx, track.ty - axis.ty, depth


@inline
def axis_distance2(dx: float, dy: float, kx: float, ky: float, per_width: Real) -> Real:
    """Distance from the axis and disagreement in direction, squared, in one number of the size of a slope."""
    ux, uy = dx * per_width, dy * per_width
    return ux * ux + uy * uy + (kx - np.float32(OUTWARD) * ux) ** 2 + (ky - np.float32(OUTWARD) * uy) ** 2


@inline
def locate(track: Line, axis: Line, pitch: float) -> tuple[float, float]:
    """A track's depth in pitches and its squared axis distance."""
    dx, dy, kx, ky, depth = relative(track, axis)
    return depth / pitch, float(axis_distance2(dx, dy, kx, ky, 1 / (width(depth / pitch) * pitch)))


def pair_up(
    tracks: BaseTracks, geometry: Geometry, axes: Axes, background: Background, gate: Gate, favour: U8
) -> Pairs:
    """Every track and shower that pass `gate`, against the background at the track's film and place.

    In the gate, a track's odds count `favour` times: from 0, which bars it, to FAVOUR.
    """
    total = np.zeros(len(tracks.x), np.float32)
    typical = phase_density(geometry, background.typical)
    arguments = (tracks, geometry, background, axes._replace(size=axes.size / typical), gate, favour, total)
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
    return [_scan_film(tracks, geometry, background, film, axes, gate, favour, total) for film in range(start, stop)]


@kernel
def _scan_film(
    tracks: BaseTracks,
    geometry: Geometry,
    background: Background,
    film: int,
    axes: Axes,
    gate: Gate,
    favour: U8,
    total: F32,
) -> tuple[I32, I32, F32]:
    """The sizes of `axes` are in units of the typical background, which the odds are against until the last step."""
    first, pitch, count = tracks.first[film], geometry.pitch, 0
    odds = np.empty(tracks.first[film + 1] - first, np.float32)
    found, found_odds = np.empty((len(odds), 2), np.int32), np.empty(len(odds), np.float32)
    for shower in range(len(axes.start)):
        axis = axis_of(axes.start, shower)
        depth = (geometry.film_z[film] - axis.z) / pitch
        if depth < -UPSTREAM:
            continue
        scale, top = width(depth) * pitch, axes.size[shower] * peak(depth, pitch)
        x, y = axis.x + axis.tx * depth * pitch, axis.y + axis.ty * depth * pitch
        local = background.level[film] * background.place[cell_of(background.y, y), cell_of(background.x, x)]
        least = gate.odds * local / background.typical
        least = min(least, top * falloff(gate.inner**2)) if depth > 0 else least
        reach = scale * min((top * EDGE**4 / (TAIL * least)) ** (1 / 7), gate.outer)
        low, high = band(tracks, film, y, reach)
        _add_odds(tracks, low, high, axis, scale, top, reach, odds, total)
        if count + high - low > len(found):
            found, found_odds = np.concatenate((found, found)), np.concatenate((found_odds, found_odds))
        count = _admit(low, high, shower, odds, np.float32(least), favour, total, found, found_odds, count)
    pairs = _by_track(found[:count], found_odds, total, first, len(odds))
    return _against_local(tracks, background, film, pairs, gate.odds, favour, total)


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
    (track, shower, odds), kept, last = pairs, 0, -1
    for k in range(len(track)):
        i = track[k]
        density = density_at(background, film, tracks.x[i], tracks.y[i])
        scale = np.float32(background.typical / density)
        if i != last:
            total[i], last = total[i] * scale, i
        if density < FOGGED * background.typical or odds[k] * scale * favour[i] >= least:
            track[kept], shower[kept], odds[kept] = i, shower[k], odds[k] * scale
            kept += 1
    return track[:kept], shower[:kept], odds[:kept]


@kernel
def _add_odds(
    tracks: BaseTracks, low: int, high: int, axis: Line, scale: float, top: float, reach: float, odds: F32, total: F32
) -> None:
    """In single precision and without branches, so that it compiles to vector instructions."""
    x, y, z, tx, ty = tracks.x[low:], tracks.y[low:], tracks.z[low:], tracks.tx[low:], tracks.ty[low:]
    single = Line(np.float32(axis.x), np.float32(axis.y), np.float32(axis.z), np.float32(axis.tx), np.float32(axis.ty))
    per_width, height, limit, sums = np.float32(1 / scale), np.float32(top), np.float32(reach**2), total[low:]
    for k in range(high - low):
        dx, dy, kx, ky, _ = relative(Line(x[k], y[k], z[k], tx[k], ty[k]), single)
        value = height * falloff(axis_distance2(dx, dy, kx, ky, per_width))
        odds[k] = value if dx * dx + dy * dy < limit else np.float32(0)
    for k in range(high - low):
        sums[k] += odds[k]


@kernel
def _admit(
    low: int, high: int, shower: int, odds: F32, least: Real, favour: U8, total: F32, found: I32, kept: F32, count: int
) -> int:
    favours, totals = favour[low:], total[low:]
    for k in range(high - low):
        if (odds[k] * np.float32(favours[k]) >= least) & (odds[k] >= np.float32(LEAST_SHARE) * totals[k]):
            found[count, 0], found[count, 1], kept[count] = low + k, shower, odds[k]
            count += 1
    return count


@kernel
def _by_track(found: I32, odds: F32, total: F32, first: int, tracks: int) -> tuple[I32, I32, F32]:
    """Sort the pairs by track, without those that later showers have outdone."""
    free, kept = np.zeros(tracks + 1, np.int32), 0
    for k in range(len(found)):
        free[found[k, 0] - first] += odds[k] >= LEAST_SHARE * total[found[k, 0]]
    for i in range(tracks):
        free[i], kept = kept, kept + free[i]
    track, shower, value = np.empty(kept, np.int32), np.empty(kept, np.int32), np.empty(kept, np.float32)
    for k in range(len(found)):
        if odds[k] >= LEAST_SHARE * total[found[k, 0]]:
            at = free[found[k, 0] - first]
            track[at], shower[at], value[at] = found[k, 0], found[k, 1], odds[k]
            free[found[k, 0] - first] += 1
    return track, shower, value
