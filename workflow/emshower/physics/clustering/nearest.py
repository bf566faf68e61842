"""Each point's nearest points outside its own group. Of two at one distance, the earlier row is the nearer."""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.physics.clustering.index import Index, build_index
from emshower.physics.clustering.metrics import Metric, floor, squared
from emshower.physics.compute.kernels import kernel


def nearest(points: F64, metric: Metric, k: int, group: I32 | None = None) -> tuple[I32, F64]:
    """The rows of each point's `k` nearest and their distances, nearest first; -1 and infinity where none is left.

    Groups are numbered from 0. Without them, every point is a group of its own.
    """
    count = len(points)
    index = build_index(points, metric)
    groups = np.arange(count, dtype=np.int32) if group is None else group[index.order]
    found, squares = np.full((count, k), -1, np.int32), np.full((count, k), -1.0)
    find_nearest(metric, index, groups, np.full(count, np.inf), False, found, squares)
    rows, distances = np.empty_like(found), np.empty_like(squares)
    rows[index.order] = np.where(found < 0, -1, index.order[found])
    distances[index.order] = np.sqrt(squares)
    return rows, distances


@kernel
def find_nearest(
    metric: Metric, index: Index, group: I32, limit: F64, best_only: bool, found: I32, squares: F64
) -> None:
    """Fill `found` and `squares`, in the index's order, with points within each group's squared `limit`.

    With `best_only`, limits shrink to the best find of each group so far. What an earlier call left behind, when
    groups were smaller, spares a search: a find that is still outside the group stands, and no find gets nearer.
    """
    p, order, start, stop, child, low, high = index
    only_group, first_row = np.empty(len(child), np.int32), np.empty(len(child), np.int32)
    nodes, floors = np.empty(len(child) + 1, np.int32), np.empty(len(child) + 1)  # the stack of nodes still to visit
    boxes, dots = (low, high), (p, p)
    last = found.shape[1] - 1
    for node in range(len(child) - 1, -1, -1):
        left = child[node]
        if left:
            only_group[node] = only_group[left] if only_group[left] == only_group[left + 1] else -1
            first_row[node] = min(first_row[left], first_row[left + 1])
        else:
            only_group[node], first_row[node] = group[start[node]], order[start[node]]  # A leaf keeps the rows' order.
            for j in range(start[node], stop[node]):
                if group[j] != only_group[node]:
                    only_group[node] = -1
    for i in range(len(order)):
        if found[i, 0] >= 0 and group[found[i, 0]] != group[i]:
            limit[group[i]] = min(limit[group[i]], squares[i, 0])
        else:
            found[i, 0] = -1

    for i in range(np.uint64(len(order))):
        own = group[i]
        worst, worst_row = limit[own], len(order)
        if found[i, 0] >= 0 or squares[i, 0] > worst:
            continue
        for rank in range(last + 1):
            squares[i, rank] = worst
        nodes[0], floors[0] = 0, 0.0
        top, filled = 1, 0
        while top:
            top -= 1
            node = nodes[top]
            if only_group[node] == own or floors[top] > worst or (floors[top] == worst and first_row[node] > worst_row):
                continue
            left = child[node]
            if left:
                to_left = floor(metric, dots, i, boxes, np.uint32(left))
                to_right = floor(metric, dots, i, boxes, np.uint32(left + 1))
                ahead = 1 if to_left <= to_right else 0
                nodes[top + ahead], floors[top + ahead] = left, to_left
                nodes[top + 1 - ahead], floors[top + 1 - ahead] = left + 1, to_right
                top += 2
                continue
            for j in range(np.uint64(start[node]), np.uint64(stop[node])):
                square = squared(metric, p, i, j)
                if square > worst or group[j] == own or (square == worst and order[j] > worst_row):
                    continue
                rank = min(filled, last)
                while rank and (
                    squares[i, rank - 1] > square
                    or (squares[i, rank - 1] == square and order[found[i, rank - 1]] > order[j])
                ):
                    found[i, rank], squares[i, rank] = found[i, rank - 1], squares[i, rank - 1]
                    rank -= 1
                found[i, rank], squares[i, rank] = j, square
                filled += 1
                if filled > last:
                    worst, worst_row = squares[i, last], order[found[i, last]]
        if best_only:
            limit[own] = worst
