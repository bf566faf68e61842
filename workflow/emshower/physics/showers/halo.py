"""The mean shower in closed form: how densely it puts tracks around its axis.

Its numbers are a `Form`, which shape.py fits to the detector's library.
A track's "axis distance" is its scaled distance to the axis: see `axis_distance2`.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from emshower.data.arrays import F32, F64, I32, U8, Real
from emshower.data.background import Background
from emshower.data.models import Form, Shape
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import cell_of, density_at, phase_density
from emshower.physics.compute.kernels import INLINED, inline, kernel, spread
from emshower.physics.tracking.pairs import band

FINEST = 0.003  # no core is narrower in axis distance, as slopes are measured no better
SPILL_POWER = 0.62  # of the stretched exponential in which the tracks thin out along x, in any absorber
SPILL_MEAN = math.gamma(1 + 1 / SPILL_POWER)
RIM = 2.5  # edges; about 1 track in 30 lies beyond
ALIVE = 1.5  # tracks a film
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
    forms: F64  # rows of the fields of `Form`


class Gate(NamedTuple):
    """Tracks are paired within the axis distance `inner` or the rim, and out to `outer` if they have these odds."""

    odds: float
    inner: float
    outer: float = 1.6  # under 1 track in 1000 lies beyond


class Pairs(NamedTuple):
    """Tracks with the showers that they may belong to, sorted by track."""

    track: I32
    shower: I32
    odds: F32  # the shower's density over the background's, at the track
    total: F32  # per track of the input: the sum over all showers


def axes_of(shape: Shape, start: F64, size: F64) -> Axes:
    """Showers with the form that their sizes and slopes give. An inclined one crosses more absorber per film."""
    forms = np.column_stack([np.interp(np.log(size), np.log(shape.size), column) for column in shape.forms.T])
    path = np.hypot(1, np.hypot(start[:, TX], start[:, TY]))
    for name, power in (("floor", 1), ("height", 1), ("peak", -1)):
        forms[:, Form._fields.index(name)] *= path**power
    return Axes(start, size, forms)


@inline
def form_of(forms: F64, shower: int) -> Form:
    f, i = forms, shower
    return Form(
        f[i, 0], f[i, 1], f[i, 2], f[i, 3], f[i, 4], f[i, 5], f[i, 6], f[i, 7], f[i, 8], f[i, 9], f[i, 10], f[i, 11]
    )


@register_jitable(**INLINED)
def width(form: Form, depth: Any) -> Any:
    """The halo's scale, at `depth` after the start; both are in pitches."""
    depth = np.maximum(np.abs(depth), 0.5)
    return form.root * np.sqrt(depth) + form.linear * depth


@register_jitable(**INLINED)
def radii(form: Form, depth: Any) -> tuple[Any, Any]:
    """The axis distances of the core and of the edge, at `depth` pitches."""
    age = np.maximum(np.abs(depth), 0.5) / form.peak
    return np.hypot(form.core * age**form.core_growth, FINEST), np.hypot(form.edge * age**form.edge_growth, FINEST)


@register_jitable(**INLINED)
def share_at(form: Form, depth: Any) -> Any:
    """The share of a shower's tracks in the film at `depth` pitches. The start is uncertain, so some lie before it."""
    age = np.maximum(depth, 0) / form.peak
    return form.floor * (0.1 + 0.9 * (depth >= 0)) + form.height * (age * np.exp(1 - age)) ** form.power


@register_jitable(**INLINED)
def peak(form: Form, depth: Any, pitch: float) -> Any:
    """The density at `depth` per track of the shower, per um^2 and slope squared, but for the factor `falloff`."""
    core, edge = radii(form, depth)
    integral = np.pi**3 / 2 * edge / (1 + core / edge) ** 2.5  # of `falloff` over four dimensions, to 4 %
    return share_at(form, depth) / (integral * (width(form, depth) * pitch) ** 2)


@register_jitable(**INLINED)
def falloff(square: Any, core: Any, edge: Any) -> Any:
    """Of the density, with the square of the axis distance."""
    inner, outer = square + core * core, np.float32(1) + square * (np.float32(1) / (edge * edge))
    return np.float32(1) / (inner * np.sqrt(inner) * outer * outer)


@kernel
def visible(axes: Axes, geometry: Geometry) -> F64:
    """The share of each shower's tracks that falls on scanned films."""
    result = np.zeros(len(axes.size))
    for shower in range(len(result)):
        form, front = form_of(axes.forms, shower), axes.start[shower, Z]
        for film, z in enumerate(geometry.film_z):
            result[shower] += geometry.scanned[film] * share_at(form, (z - front) / geometry.pitch)
    return result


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


@register_jitable(**INLINED)
def axis_distance2(dx: Any, dy: Any, kx: Any, ky: Any, per_width: Any, outward: Real) -> Any:
    """Distance from the axis and disagreement in direction, squared, in one number of the size of a slope."""
    ux, uy = dx * per_width, dy * per_width
    return ux * ux + uy * uy + (kx - outward * ux) ** 2 + (ky - outward * uy) ** 2


@inline
def locate(track: Line, axis: Line, form: Form, pitch: float) -> tuple[float, float]:
    """A track's depth in pitches and its squared axis distance."""
    dx, dy, kx, ky, depth = relative(track, axis)
    return depth / pitch, float(axis_distance2(dx, dy, kx, ky, 1 / (width(form, depth / pitch) * pitch), form.outward))


@inline
def density_of(form: Form, depth: float, square: float, pitch: float) -> float:
    """Per track of the shower, um^2 and slope squared, at what `locate` gives."""
    core, edge = radii(form, depth)
    return float(peak(form, depth, pitch) * falloff(square, core, edge))


def pair_up(
    tracks: BaseTracks, geometry: Geometry, axes: Axes, background: Background, gate: Gate, favour: U8
) -> Pairs:
    """Every track and shower that pass `gate`, against the background at the track's film and place.

    In the gate, a track's odds count `favour` times: from 0, which bars it, to FAVOUR.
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
    """The odds are against the typical background until the last step."""
    first, pitch, count = tracks.first[film], geometry.pitch, 0
    typical = phase_density(geometry, background.typical)
    odds = np.empty(tracks.first[film + 1] - first, np.float32)
    found, found_odds = np.empty((len(odds), 2), np.int32), np.empty(len(odds), np.float32)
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
        reach = scale * min((top * edge**4 / (TAIL * least)) ** (1 / 7), gate.outer)
        low, high = band(tracks, film, y, reach)
        _add_odds(tracks, low, high, axis, (1 / scale, form.outward, top, core, edge, reach**2), odds, total)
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
    tracks: BaseTracks, low: int, high: int, axis: Line, halo: tuple[float, ...], odds: F32, total: F32
) -> None:
    """In single precision and without branches, so that it compiles to vector instructions."""
    x, y, z, tx, ty = tracks.x[low:], tracks.y[low:], tracks.z[low:], tracks.tx[low:], tracks.ty[low:]
    single = Line(np.float32(axis.x), np.float32(axis.y), np.float32(axis.z), np.float32(axis.tx), np.float32(axis.ty))
    per_width, outward, height = np.float32(halo[0]), np.float32(halo[1]), np.float32(halo[2])
    core, edge, limit, sums = np.float32(halo[3]), np.float32(halo[4]), np.float32(halo[5]), total[low:]
    for k in range(high - low):
        dx, dy, kx, ky, _ = relative(Line(x[k], y[k], z[k], tx[k], ty[k]), single)
        value = height * falloff(axis_distance2(dx, dy, kx, ky, per_width, outward), core, edge)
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
