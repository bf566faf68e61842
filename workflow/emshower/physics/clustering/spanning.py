"""The minimal spanning tree under any metric, and its cut (arXiv:physics/0409039).

Branches are ordered by length and then by their points' rows. No two tie in that order, so the tree is unique
and both routes to it give the same branches.
"""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.hits import Tree
from emshower.physics.clustering.groups import find, renumber, unite
from emshower.physics.clustering.index import build_index
from emshower.physics.clustering.metrics import Metric, Position, declare, squared, squared_bound
from emshower.physics.clustering.nearest import find_nearest
from emshower.physics.compute.kernels import inline, kernel

_SMALL = 1500  # Up to this many points, trying every pair is quicker than the index.


def spanning_tree(points: F64, metric: Metric, reach: float) -> Tree:
    """The tree without its branches longer than `reach`, by the quicker route."""
    indexed = len(points) > _SMALL and metric.stretch(points).any()
    return (boruvka if indexed else prim)(points, metric, reach)


def cut(tree: Tree, count: int, bound: float) -> I32:
    """The piece of each of `count` points once branches longer than `bound` are gone, numbered by first row."""
    kept = tree.length <= bound
    parent = np.arange(count, dtype=np.int32)
    _connect(tree.a[kept], tree.b[kept], parent)
    return renumber(parent)


def prim(points: F64, metric: Metric, reach: float) -> Tree:
    """Grow the tree from the first point: time goes as the square of the count, and memory as the count."""
    count = len(points)
    rows, partner, squares = np.arange(count, dtype=np.int32), np.zeros(count, np.int32), np.full(count, np.inf)
    if count > 1:
        declare(metric)
        _prim(metric, np.array(points.T, order="C"), rows, partner, squares, np.empty(count))
    short = (squares <= squared_bound(reach)) & (squares < np.inf)
    return _sorted(rows[short], partner[short], squares[short])


def boruvka(points: F64, metric: Metric, reach: float) -> Tree:
    """Join every piece to its nearest, found in the index, until none is within reach: about n log n in time."""
    count = len(points)
    a, b, lengths = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
    done = 0
    if count > 1:
        index = build_index(points, metric)
        group = np.arange(count, dtype=np.int32)
        found, squares = np.full((count, 1), -1, np.int32), np.full((count, 1), -1.0)
        limit = min(squared_bound(reach), np.finfo(float).max)
        before = -1
        while before < done < count - 1:
            find_nearest(metric, index, group, np.full(count, limit), True, found, squares)
            before, done = done, _join(index.order, group, found.ravel(), squares.ravel(), a, b, lengths, done)
    return _sorted(a[:done], b[:done], lengths[:done])


def _sorted(a: I32, b: I32, squares: F64) -> Tree:
    a, b = np.minimum(a, b), np.maximum(a, b)
    order = np.lexsort((b, a, squares))
    return Tree(a[order], b[order], np.sqrt(squares[order]))


@inline
def _shorter(square: float, a: Position, b: Position, other: float, c: Position, d: Position) -> bool:
    """Whether the branch between rows a and b comes before that between c and d."""
    if square != other:
        return square < other
    return min(a, b) < min(c, d) or (min(a, b) == min(c, d) and max(a, b) < max(c, d))


@kernel
def _prim(metric: Metric, p: F64, rows: I32, partner: I32, squares: F64, fresh: F64) -> None:
    """Points outside the tree are kept at the front of every array, each with its shortest branch into the tree."""
    best: Position = np.uint64(0)
    for left in range(len(rows) - 1, -1, -1):
        new = np.uint64(left)
        for axis in range(p.shape[0]):
            p[axis, best], p[axis, new] = p[axis, new], p[axis, best]
        rows[best], rows[new] = rows[new], rows[best]
        partner[best], partner[new] = partner[new], partner[best]
        squares[best], squares[new] = squares[new], squares[best]
        for j in range(new):
            fresh[j] = squared(metric, p, new, j)
        row = rows[new]
        for j in range(new):
            better = (fresh[j] < squares[j]) | ((fresh[j] == squares[j]) & (row < partner[j]))
            squares[j], partner[j] = (fresh[j] if better else squares[j]), (row if better else partner[j])
        best, least = np.uint64(0), squares[0]
        for j in range(new):
            if squares[j] <= least and _shorter(squares[j], rows[j], partner[j], least, rows[best], partner[best]):
                best, least = j, squares[j]


@kernel
def _join(order: I32, group: I32, found: I32, squares: F64, a: I32, b: I32, lengths: F64, done: int) -> int:
    """Add each group's shortest outgoing branch, and relabel the groups. Returns the number of branches."""
    best = np.full(len(order), -1)
    for i in range(len(order)):
        j, k = found[i], best[group[i]]
        if j >= 0 and (k < 0 or _shorter(squares[i], order[i], order[j], squares[k], order[k], order[found[k]])):
            best[group[i]] = i
    for i in best:
        if i >= 0:
            root, other = find(group, i), find(group, found[i])
            if root != other:
                unite(group, root, other)
                a[done], b[done], lengths[done] = order[i], order[found[i]], squares[i]
                done += 1
    for i in range(len(order)):
        group[i] = find(group, i)
    return done


@kernel
def _connect(a: I32, b: I32, parent: I32) -> None:
    for branch in range(len(a)):
        unite(parent, find(parent, a[branch]), find(parent, b[branch]))
    for point in range(len(parent)):
        parent[point] = find(parent, point)
