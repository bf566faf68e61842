"""The spatial index: a k-d tree whose nodes know the box around their points."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.physics.clustering.metrics import Metric, declare
from emshower.physics.compute.kernels import kernel

LEAF = 32  # The points of a leaf are the bits of one word.
LANES = 8  # Loops over a leaf run to a multiple of this, so that they need no scalar tail.
_LOW, _HIGH = 0, 1  # The corners of a cell.


class Index(NamedTuple):
    """Node 0 is the root. A node holds the points from `start` to `stop`, in the index's own order."""

    points: F64  # One row per coordinate, padded with LANES copies of the last point.
    order: I32  # The input row of each point.
    start: I32
    stop: I32
    child: I32  # The first of two adjacent children, which come after their parent; 0 in a leaf.
    low: F64  # One row per coordinate, one column per node.
    high: F64


def build_index(points: F64, metric: Metric) -> Index:
    """Index `points`, a C-ordered array with one finite point per row and at least one row."""
    declare(metric)
    count, axes = points.shape
    order = np.arange(count, dtype=np.int32)
    start, stop, child = np.empty((3, 2 * count), np.int32)
    nodes = _split(points, metric.stretch(points), order, start, stop, child)
    low, high = np.empty((2, axes, nodes))
    index = Index(np.empty((axes, count + LANES)), order, start[:nodes], stop[:nodes], child[:nodes], low, high)
    _fill(points, index)
    index.points[:, count:] = index.points[:, count - 1 : count]
    return index


@kernel
def _split(points: F64, stretch: F64, order: I32, start: I32, stop: I32, child: I32) -> int:
    """Halve cells across their longest side until they are leaves. Returns the number of nodes."""
    count, axes = points.shape
    cells, waiting, spare = np.empty((34, 2, axes)), np.empty(34, np.int32), np.empty_like(order)
    for axis in range(axes):
        low = high = points[0, axis]
        for row in range(count):
            value = points[row, axis]
            low, high = (value if value < low else low), (value if value > high else high)
        cells[0, _LOW, axis], cells[0, _HIGH, axis] = low, high
    waiting[0], start[0], stop[0] = 0, 0, count
    top, nodes = 0, 1
    while top >= 0:
        node = waiting[top]
        first, last = start[node], stop[node]
        if last - first <= LEAF:
            child[node] = 0
            top -= 1
            continue
        axis, longest = 0, 0.0
        for candidate in range(axes):
            side = (cells[top, _HIGH, candidate] - cells[top, _LOW, candidate]) * stretch[candidate]
            if side > longest:
                axis, longest = candidate, side
        low, high = cells[top, _LOW, axis], cells[top, _HIGH, axis]
        cut = 0.5 * low + 0.5 * high
        cut = cut if low <= cut < high else low
        middle = (first + last) // 2  # Stands if the points coincide.
        if longest > 0:
            # Each point is written to both sides and kept on one: a branch here would be mispredicted half the time.
            left, right = np.uint64(first), np.uint64(0)
            low, high = np.inf, -np.inf
            for slot in range(np.uint64(first), np.uint64(last)):
                row = order[slot]
                value = points[np.uint32(row), np.uint64(axis)]
                order[left], spare[right] = row, row
                left += np.uint64(value <= cut)
                right += np.uint64(value > cut)
                low, high = (value if value < low else low), (value if value > high else high)
            for slot in range(right):
                order[left + slot] = spare[slot]
            cells[top, _LOW, axis], cells[top, _HIGH, axis] = low, high
            middle = np.int64(left)
            if not first < middle < last:
                continue
        child[node] = nodes
        start[nodes], stop[nodes], start[nodes + 1], stop[nodes + 1] = first, middle, middle, last
        for other in range(axes):
            for corner in (_LOW, _HIGH):
                cells[top + 1, corner, other] = cells[top, corner, other]
        # The smaller child goes first, which keeps the stack within log2(count).
        lower = 1 if middle - first < last - middle else 0
        waiting[top + lower], waiting[top + 1 - lower] = nodes, nodes + 1
        cells[top + lower, _HIGH, axis], cells[top + 1 - lower, _LOW, axis] = cut, cut
        top, nodes = top + 1, nodes + 2
    return nodes


@kernel
def _fill(points: F64, index: Index) -> None:
    """Copy the points in the index's order, and find every node's box."""
    columns, order, start, stop, child, low, high = index
    for node in range(len(child) - 1, -1, -1):
        left = child[node]
        for axis in range(points.shape[1]):
            if left:
                least, most = min(low[axis, left], low[axis, left + 1]), max(high[axis, left], high[axis, left + 1])
            else:
                least, most = np.inf, -np.inf
                for slot in range(np.uint64(start[node]), np.uint64(stop[node])):
                    value = columns[axis, slot] = points[np.uint32(order[slot]), axis]
                    least, most = (value if value < least else least), (value if value > most else most)
            low[axis, node], high[axis, node] = least, most
