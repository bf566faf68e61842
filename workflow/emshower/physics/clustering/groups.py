"""Disjoint sets, the order of points, and the numbering of clusters."""

from typing import Any

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats, Ints, Mask
from emshower.physics.clustering.metrics import Position
from emshower.physics.compute.kernels import inline, kernel


@inline
def find(parent: I32, point: Position) -> Any:
    """The root of a point's set."""
    here = np.uint32(point)
    above = np.uint32(parent[here])
    while above != np.uint32(parent[above]):
        parent[here] = parent[above]
        here, above = above, np.uint32(parent[above])
    return np.int32(above)


@inline
def unite(parent: I32, root: int, other: int) -> int:
    """Join the sets of two roots, and return the root that is left."""
    kept = root if root < other else other
    parent[np.uint32(root)] = parent[np.uint32(other)] = kept
    return kept


@inline
def precedes(p: F64, i: int, j: int) -> bool:
    """Order points by their coordinates, to settle a tie without regard to their rows."""
    for axis in range(p.shape[0]):
        if p[axis, i] != p[axis, j]:
            return p[axis, i] < p[axis, j]
    return False


def renumber(labels: Ints, min_size: int = 1) -> I32:
    """Number the groups from 0 in order of their first row. Negative labels and smaller groups become -1."""
    labels = labels.astype(np.int32)
    return _renumber(labels, np.bincount(labels + 1, minlength=1)[1:] >= min_size)


def best_of_each(group: Ints, merit: Floats) -> I64:
    """For each group of 0 or more that occurs, in order, its row of the highest merit."""
    rows = np.flatnonzero(group >= 0)
    highest = np.full(int(group.max(initial=-1)) + 1, -np.inf, np.result_type(merit, np.float32))
    np.maximum.at(highest, group[rows], merit[rows])
    rows = rows[merit[rows] == highest[group[rows]]]
    return rows[np.unique(group[rows], return_index=True)[1]]


def equal_pairs(values: Ints) -> tuple[I64, I64]:
    """Every two places in the ascending `values` that hold the same one."""
    firsts = [np.flatnonzero(values[1:] == values[:-1])]
    while len(firsts[-1]):
        gap = len(firsts) + 1
        first = firsts[-1][firsts[-1] + gap < len(values)]
        firsts.append(first[values[first] == values[first + gap]])
    return np.concatenate(firsts), np.concatenate([first + gap for gap, first in enumerate(firsts, 1)])


def majority(label: Ints, true: Ints, count: int, weight: Floats | None = None) -> tuple[I32, F64, F64]:
    """For each label, its commonest value of `true` (from -1 up), with that one's rows or weight, and its share."""
    base, rows = int(true.max(initial=0)) + 2, label >= 0
    key, kind = np.unique(label[rows].astype(np.int64) * base + true[rows] + 1, return_inverse=True)
    votes = np.bincount(kind, None if weight is None else weight[rows])
    order = np.argsort(votes, kind="stable")
    winner, most = np.full(count, -1, np.int32), np.zeros(count)
    winner[key[order] // base], most[key[order] // base] = key[order] % base - 1, votes[order]
    return winner, most, most / np.maximum(np.bincount(key // base, votes, count), 1e-9)


@kernel
def _renumber(labels: I32, kept: Mask) -> I32:
    count, number = 0, np.zeros(len(kept), np.int32)
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            if kept[label] and number[label] == 0:
                count += 1
                number[label] = count
            labels[row] = number[label] - 1
    return labels


@kernel
def rows_by_label(label: I32, count: int) -> tuple[I32, I64]:
    """The rows with a label of 0 or more, by label, and where each label starts among them."""
    first = np.zeros(count + 2, np.int64)
    for value in label:
        if value >= 0:
            first[value + 2] += 1
    for value in range(count):
        first[value + 2] += first[value + 1]
    rows = np.empty(first[count + 1], np.int32)
    for i, value in enumerate(label):
        if value >= 0:
            rows[first[value + 1]] = i
            first[value + 1] += 1
    return rows, first[: count + 1]
