"""The mean shower in closed form: how densely it puts tracks around its axis.

Its numbers are a `Form`, which shape.py fits to the detector's library.
A track's "axis distance" is its scaled distance to the axis: see `axis_distance2`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from emshower.data.arrays import F64, I64, Real
from emshower.data.models import Form, Shape
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import INLINED, inline, kernel

FINEST = 0.003  # no core is narrower in axis distance, as slopes are measured no better
SPILL_POWER = 0.62  # of the stretched exponential in which the tracks thin out along x, in any absorber
SPILL_MEAN = math.gamma(1 + 1 / SPILL_POWER)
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
    age = np.log(np.maximum(np.abs(depth), 0.5) / form.peak)
    core, edge = form.core * np.exp(form.core_growth * age), form.edge * np.exp(form.edge_growth * age)
    return np.sqrt(core * core + FINEST**2), np.sqrt(edge * edge + FINEST**2)


@register_jitable(**INLINED)
def share_at(form: Form, depth: Any) -> Any:
    """The share of a shower's tracks in the film at `depth` pitches. The start is uncertain, so some lie before it."""
    age = np.maximum(depth / form.peak, 1e-30)
    return form.floor * (0.1 + 0.9 * (depth >= 0)) + form.height * np.exp(form.power * (np.log(age) + 1 - age))


@register_jitable(**INLINED)
def peak(form: Form, depth: Any, pitch: float) -> Any:
    """The density at `depth` per track of the shower, per um^2 and slope squared, but for the factor `falloff`."""
    core, edge = radii(form, depth)
    ratio = 1 + core / edge
    integral = np.pi**3 / 2 * edge / (ratio * ratio * np.sqrt(ratio))  # of `falloff` over four dimensions, to 4 %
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
def point_at(axis: Line, z: float) -> Line:
    """The same line, by its point at `z`."""
    return Line(axis.x + axis.tx * (z - axis.z), axis.y + axis.ty * (z - axis.z), np.float64(z), axis.tx, axis.ty)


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


@kernel
def side_by_side(start: F64, begin: int, stop: int) -> I64:
    """The rows `begin:stop`, in an order in which an axis finds the tracks of the one before still in the cache."""
    part = start[begin:stop]
    return begin + np.argsort(part[:, Y] - part[:, TY] * part[:, Z], kind="mergesort")
