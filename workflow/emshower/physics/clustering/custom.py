"""A user's own metric.

Kernels call it through a C pointer, so that one cached kernel serves every such metric and only the user's few
lines are compiled.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.errors import InputError
from emshower.physics.clustering.groups import precedes
from emshower.physics.clustering.metrics import Boxes, Position, gap

Distance = Callable[[F64, F64], float]


class Custom(NamedTuple):
    """Make it with `custom_metric`."""

    pointer: Any
    least_rate: float
    faults: I32

    def squared(self, p: F64, i: Position, j: Position) -> float:
        distance = self.pointer(p.ctypes, p.shape[0], p.shape[1], i, j)
        if not distance >= 0:
            self.faults[0] = 1
            return np.inf
        return distance * distance

    def floor(self, box: Boxes, a: Position, other: Boxes, b: Position) -> float:
        total = 0.0
        for axis in range(min(3, box[0].shape[0])):
            total += gap(box, a, other, b, axis)
        return total * self.least_rate**2 * (1 - 1e-9)  # The user's rounding is not ours.

    def stretch(self, points: F64) -> F64:
        return np.where(np.arange(points.shape[1]) < 3, self.least_rate, 0.0)


@contextlib.contextmanager
def custom_metric(function: Distance, least_rate: float) -> Iterator[Custom]:
    """The metric `function(a, b)` of two points' coordinates. The block fails if it ever gave no valid distance.

    A `least_rate` above 0 promises that the metric is at least that many times the straight-line distance in the
    first three coordinates, which lets the spatial index serve it.
    """
    metric = Custom(_compiled(function).ctypes, float(least_rate), np.zeros(1, np.int32))
    yield metric
    if metric.faults[0]:
        raise InputError(
            f"the metric {function.__name__} raised an error or gave a negative number or NaN for some pair of "
            "points; make it return a distance of 0 or more (infinity for never joined)"
        )


@functools.cache
def _compiled(function: Distance) -> Any:
    point = numba.float64[:]
    try:
        distance = numba.njit(numba.float64(point, point), boundscheck=True)(getattr(function, "py_func", function))
    except (numba.NumbaError, TypeError) as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Failed in")]
        raise InputError(
            f"numba cannot compile the metric {getattr(function, '__name__', function)} ({lines[0][:160]}); "
            "write it as a function of two arrays that returns a number"
        ) from error

    @numba.cfunc("float64(CPointer(float64), int64, int64, uint64, uint64)")
    def call(address: Any, axes: int, count: int, i: int, j: int) -> float:
        p = numba.carray(address, (axes, count))
        # One fixed order of the arguments keeps even a lopsided function from depending on the order of the rows.
        if precedes(p, j, i):
            i, j = j, i
        elif not precedes(p, i, j):
            return 0.0
        try:
            return distance(p[:, i], p[:, j])
        except Exception:
            return np.nan

    return call
