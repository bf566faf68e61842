"""DBSCAN, and single linkage at a given bound, which is DBSCAN in which every point is a core."""

import numpy as np

from emshower.data.arrays import F64, I32, Mask
from emshower.physics.clustering.groups import find, precedes, unite
from emshower.physics.clustering.index import Index
from emshower.physics.clustering.metrics import Metric, squared, squared_bound
from emshower.physics.clustering.neighbours import Neighbourhood, search
from emshower.physics.compute.kernels import kernel


def dbscan(points: F64, metric: Metric, radius: float, min_points: int, nearest: bool) -> tuple[I32, Mask]:
    """Each point's cluster (-1 for noise), and whether it is a core: has `min_points` within `radius`, itself included.

    Clusters are numbered in order of their first core. A point that borders on several goes to its `nearest`
    core's, whatever the order of the rows, or else to the lowest-numbered one, as in scikit-learn.
    """
    return _cluster(points, metric, float(radius) * float(radius), min_points, nearest)


def single_linkage(points: F64, metric: Metric, bound: float) -> I32:
    """The pieces left when branches longer than `bound` are cut from the minimal spanning tree.

    The tree's short branches connect the same points as all short pairs do, so the tree itself is not built.
    """
    return _cluster(points, metric, squared_bound(float(bound)), 1, False)[0]


def _cluster(points: F64, metric: Metric, limit: float, min_points: int, nearest: bool) -> tuple[I32, Mask]:
    labels, core = np.full(len(points), -1, np.int32), np.zeros(len(points), np.bool_)
    if len(points) >= min_points:
        index, state = search(points, metric, limit, min_points - 1)
        _label_cores(index.order, state, labels, core, np.full(len(points), -1, np.int32))
        if min_points > 1:
            _label_borders(metric, index, state, labels, nearest)
    return labels, core


@kernel
def _label_cores(order: I32, state: Neighbourhood, labels: I32, core: Mask, number: I32) -> None:
    parent, found, first, _ = state
    wanted = first.shape[1] - 1
    # These pairs were met before both of their points were known to be cores.
    for i in range(len(order) if wanted else 0):
        if found[i] == wanted:
            root = find(parent, i)
            for k in range(wanted):
                j = np.uint32(first[i, k])
                if parent[j] != root and found[j] == wanted:
                    root = unite(parent, root, find(parent, j))
    for i in range(len(order)):
        if found[i] == wanted:
            labels[order[i]], core[order[i]] = find(parent, i), True
    count = 0
    for row in range(len(order)):
        if core[row]:
            own = np.uint32(labels[row])
            new = number[own] < 0
            labels[row] = number[own] = count if new else number[own]
            count += new


@kernel
def _label_borders(metric: Metric, index: Index, state: Neighbourhood, labels: I32, nearest: bool) -> None:
    p, order = index.points, index.order
    found, first = state.found, state.first
    wanted = first.shape[1] - 1
    for i in range(len(order)):
        if found[i] < wanted:
            best, least = -1, np.inf
            for k in range(found[i]):
                j = first[i, k]
                if found[j] == wanted:
                    cost = squared(metric, p, np.uint64(i), np.uint64(j)) if nearest else float(labels[order[j]])
                    if best < 0 or cost < least or (nearest and cost == least and precedes(p, j, best)):
                        best, least = j, cost
            if best >= 0:
                labels[order[i]] = labels[order[best]]
