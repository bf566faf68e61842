"""Metrics: the only part of clustering that knows what a point's coordinates mean.

A metric is a named tuple of parameters with two methods, which kernels reach through `squared` and `floor`.
numba compiles a kernel once for each class of metric, so the methods are inlined and the result is cached.

`squared(p, i, j)` is the squared distance between columns i and j of `p`, which has one row per coordinate.
`floor(box, a, other, b)` is never more than `squared` between any point in box a and any in box b. A set of
boxes is a pair (low, high) of arrays laid out like `p`, so (p, p) makes every point a box. A floor repeats its
distance's arithmetic step by step, which keeps the promise true after rounding.
"""

import math
from typing import Any, NamedTuple, Protocol

import numba
import numpy as np
from numba.extending import overload

from emshower.data.arrays import F64
from emshower.physics.compute.kernels import INLINED, inline

Boxes = tuple[F64, F64]
Position = Any  # Kernels index with unsigned integers, which spares the test for a negative index.
X, Y, Z, TX, TY = range(5)  # The coordinates of a track.
UNIT = 3  # And the one after x, y and z of a scaled point.


class Metric(Protocol):
    def squared(self, p: F64, i: Position, j: Position) -> float: ...

    def floor(self, box: Boxes, a: Position, other: Boxes, b: Position) -> float: ...

    def stretch(self, points: F64) -> F64:
        """The rough worth of a unit step along each coordinate. It shapes the index, never the result."""


_CLASSES: dict[Any, type[Metric]] = {}  # by numba's type, which is all that an overload is told


def declare(metric: Metric) -> None:
    """Let kernels be compiled for this metric. `build_index` does it."""
    _CLASSES[numba.typeof(metric)] = type(metric)


def squared(metric: Metric, p: F64, i: Position, j: Position) -> float:
    return metric.squared(p, i, j)


def floor(metric: Metric, box: Boxes, a: Position, other: Boxes, b: Position) -> float:
    return metric.floor(box, a, other, b)


@overload(squared, jit_options=INLINED, strict=False)
def _compile_squared(metric: Any, p: Any, i: Any, j: Any) -> Any:
    return _CLASSES[metric].squared


@overload(floor, jit_options=INLINED, strict=False)
def _compile_floor(metric: Any, box: Any, a: Any, other: Any, b: Any) -> Any:
    return _CLASSES[metric].floor


@inline
def step(p: F64, axis: int, i: Position, j: Position) -> float:
    """The squared difference of two points along one coordinate."""
    difference = p[axis, j] - p[axis, i]
    return difference * difference


@inline
def larger(a: float, b: float) -> float:
    return a if a > b else b


@inline
def gap(box: Boxes, a: Position, other: Boxes, b: Position, axis: int) -> float:
    """The squared gap between two boxes along one coordinate."""
    width = larger(larger(other[0][axis, b] - box[1][axis, a], box[0][axis, a] - other[1][axis, b]), 0.0)
    return width * width


class Euclidean(NamedTuple):
    """Straight-line distance. Make it with `euclidean`.

    The length of a tuple is part of its type, so loops over `axes` are unrolled and the loops around them
    become vector instructions. It is None for more coordinates than are worth a kernel of their own.
    """

    axes: tuple[int, ...] | None

    def squared(self, p: F64, i: Position, j: Position) -> float:
        total = step(p, 0, i, j)
        for axis in range(1, _count(self.axes, p)):
            total += step(p, axis, i, j)
        return total

    def floor(self, box: Boxes, a: Position, other: Boxes, b: Position) -> float:
        total = gap(box, a, other, b, 0)
        for axis in range(1, _count(self.axes, box[0])):
            total += gap(box, a, other, b, axis)
        return total

    def stretch(self, points: F64) -> F64:
        return np.ones(points.shape[1])


@inline
def _count(axes: tuple[int, ...] | None, p: F64) -> int:
    if axes is None:
        return p.shape[0]
    return len(axes)


def euclidean(coordinates: int) -> Euclidean:
    return Euclidean(tuple(range(coordinates)) if 2 <= coordinates <= 6 else None)


class Direction(NamedTuple):
    """For tracks (x, y, z, tx, ty): their offset in the plane midway between them, their kink and their depths.

    `angle_scale` is the length that a unit difference of slope counts as; `depth_scale` weighs the step in z.
    """

    angle_scale: float
    depth_scale: float

    def squared(self, p: F64, i: Position, j: Position) -> float:
        dz = p[Z, j] - p[Z, i]
        dx = (p[X, j] - p[X, i]) - (p[TX, i] + p[TX, j]) * dz * 0.5
        dy = (p[Y, j] - p[Y, i]) - (p[TY, i] + p[TY, j]) * dz * 0.5
        kink = step(p, TX, i, j) + step(p, TY, i, j)
        return dx * dx + dy * dy + self.angle_scale**2 * kink + self.depth_scale**2 * (dz * dz)

    def floor(self, box: Boxes, a: Position, other: Boxes, b: Position) -> float:
        offset = _midplane_gap(box, a, other, b, X) + _midplane_gap(box, a, other, b, Y)
        kink = gap(box, a, other, b, TX) + gap(box, a, other, b, TY)
        return offset + self.angle_scale**2 * kink + self.depth_scale**2 * gap(box, a, other, b, Z)

    def stretch(self, points: F64) -> F64:
        # A box that is deep in z is also wide at the midplane, and its floor is loose, so z is split early.
        depth = self.depth_scale + 10 * np.abs(points[::16, TX:]).mean()
        return np.array([1, 1, depth, self.angle_scale / 2, self.angle_scale / 2])


@inline
def _midplane_gap(box: Boxes, a: Position, other: Boxes, b: Position, axis: int) -> float:
    """The least squared midplane offset along X or Y, by interval arithmetic."""
    near, far = other[0][Z, b] - box[1][Z, a], other[1][Z, b] - box[0][Z, a]
    least, most = box[0][axis + TX, a] + other[0][axis + TX, b], box[1][axis + TX, a] + other[1][axis + TX, b]
    forward = larger(larger(least * near, least * far), larger(most * near, most * far)) * 0.5
    backward = larger(larger(-least * near, -least * far), larger(-most * near, -most * far)) * 0.5
    above = (other[0][axis, b] - box[1][axis, a]) - forward
    below = (box[0][axis, a] - other[1][axis, b]) - backward
    width = larger(larger(above, below), 0.0)
    return width * width


class Scaled(NamedTuple):
    """For points (x, y, z, unit): straight-line distance divided by the mean of the two points' own units.

    With a hit's cell size as its unit this is the cell-scaled metric. The energy-density-aware metric gives
    hits in dense surroundings a longer unit.
    """

    def squared(self, p: F64, i: Position, j: Position) -> float:
        unit = (p[UNIT, i] + p[UNIT, j]) * 0.5
        return (step(p, X, i, j) + step(p, Y, i, j) + step(p, Z, i, j)) / (unit * unit)

    def floor(self, box: Boxes, a: Position, other: Boxes, b: Position) -> float:
        unit = (box[1][UNIT, a] + other[1][UNIT, b]) * 0.5
        return (gap(box, a, other, b, X) + gap(box, a, other, b, Y) + gap(box, a, other, b, Z)) / (unit * unit)

    def stretch(self, points: F64) -> F64:
        return np.array([1.0, 1.0, 1.0, 2.0])


def squared_bound(bound: float) -> float:
    """The largest number whose square root is within `bound`, so that squares and lengths agree on every tie."""
    limit = bound * bound
    if 1e-300 < limit < 1e300:
        while math.sqrt(above := math.nextafter(limit, math.inf)) <= bound:
            limit = above
    return float(limit)
