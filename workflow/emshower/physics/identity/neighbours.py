"""Showers among one another: the one that a start lies in, and those that come from the same vertex."""

import numpy as np

from emshower.data.arrays import F32, F64, I64
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers.halo import X, axis_of, relative
from emshower.physics.tracking.pairs import norm

REACH = 8000.0  # um in x between two starts, beyond which neither says anything of the other
CORE = 30.0  # um; nearer to an axis than this, a shower is hardly denser
FLIGHT = 15  # pitches from a vertex to where its photons have converted
POINTING = (10.0, 0.004)  # um and slope; how well an axis points back to a vertex
NAMES = ("parent_distance", "parent_depth", "parent_size", "parent_angle", "siblings", "sibling_size")
NONE = -5.0  # the logarithm of the relative size of a shower that is not there


def describe_neighbours(start: F64, size: F64, pitch: float) -> F32:
    """NAMES for each row of `start`. `size` is any measure of the showers; sizes are logarithms of ratios."""
    values, order = np.empty((len(start), len(NAMES)), np.float32), np.argsort(start[:, X], kind="stable")
    spread(_describe, len(start), np.ascontiguousarray(start), size, order, start[order, X], pitch, values, grain=64)
    return values


@kernel
def _describe(begin: int, stop: int, start: F64, size: F64, order: I64, xs: F64, pitch: float, out: F32) -> None:
    for a in range(begin, stop):
        own, densest, siblings, largest = axis_of(start, a), 0.0, 0, NONE
        out[a, :4] = np.array([np.log(REACH), 0.0, NONE, 1.0])
        for b in order[np.searchsorted(xs, own.x - REACH) : np.searchsorted(xs, own.x + REACH)]:
            if b == a:
                continue
            other, ratio = axis_of(start, b), np.log(size[b] / size[a])
            dx, dy, kx, ky, depth = relative(own, other)
            density = size[b] / (dx * dx + dy * dy + CORE**2)
            if depth > -pitch and density > densest:
                densest = density
                out[a, :4] = np.array([np.log(norm(dx, dy) + 1), depth / pitch, ratio, norm(kx, ky)])
            if depth > 0:  # the later of the two must point at the earlier one's start
                dx, dy, _, _, _ = relative(other, own)
            if abs(depth) < FLIGHT * pitch and norm(dx, dy) < POINTING[0] + POINTING[1] * abs(depth):
                siblings, largest = siblings + 1, max(largest, ratio)
        out[a, 4], out[a, 5] = siblings, largest
