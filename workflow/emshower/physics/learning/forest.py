"""Evaluate trained trees. Doing so here spares every job XGBoost's start-up, which takes longer than a brick."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import F32, U32, Floats, Ints
from emshower.data.errors import InputError
from emshower.data.models import Calibration, Forest
from emshower.physics.compute.kernels import kernel, spread

SURE = 1e-6  # no probability is nearer to 0 or 1
SHALLOW = range(4, 65)  # leaves of a tree for which it is quicker to ask every question, of many rows at once
BLOCK = 256  # so many


def columns_of(wanted: Sequence[str], names: Sequence[str]) -> U32:
    """Where each of a model's features stands among a table's `names`."""
    place = {name: column for column, name in enumerate(names)}
    if missing := [name for name in wanted if name not in place]:
        raise InputError(f"the model needs the feature {missing[0]}, which this brick lacks; train it again")
    return np.array([place[name] for name in wanted], np.uint32)


def log_odds(forest: Forest, values: F32, names: Sequence[str]) -> F32:
    """One per row of `values`, whose columns have `names`. Those that the forest does not know are ignored."""
    values, columns = np.ascontiguousarray(values, np.float32), columns_of(forest.names, names)
    result = linear_term(forest.linear, values, columns)
    walk = _weigh_all if forest.leaf.shape[1] in SHALLOW and len(values) >= BLOCK else _descend
    spread(walk, len(values), columns[forest.feature], forest.threshold, forest.leaf, values, result, grain=512)
    return result


def linear_term(weights: F32, values: F32, columns: Ints) -> F32:
    # Not a matrix product, whose rounding would depend on the number of threads.
    terms = (weights[k] * values[:, columns[k]] for k in np.flatnonzero(weights))
    total = sum(terms, np.zeros(len(values), np.float32))
    refuse_nan(total)
    return total


def refuse_nan(values: F32) -> None:
    if np.isnan(values.min(initial=0)):
        raise InputError("a feature is NaN; check that every column of the tracks is finite")


def logistic(odds: Floats) -> F32:
    """This and `logit` are not scipy's, whose import would slow every job."""
    return (1 / (1 + np.exp(-np.clip(odds, -30, 30)))).astype(np.float32, copy=False)


def logit(probability: Floats) -> F32:
    clipped = np.clip(probability, SURE, 1 - SURE)
    return np.log(clipped / (1 - clipped)).astype(np.float32, copy=False)


def calibrated(odds: Floats, calibration: Calibration) -> F32:
    return calibration.slope * odds + calibration.offset  # type: ignore[return-value]


@kernel
def _descend(start: int, stop: int, feature: U32, threshold: F32, leaf: F32, values: F32, out: F32) -> None:
    """Four rows go down each tree together, so that their memory reads overlap.

    NaN goes right, as it does in XGBoost's trees when they have met none in training.
    """
    leaves, two = np.uint64(leaf.shape[1]), np.uint64(2)
    for first in range(start, stop, 4):
        a, b, c, d = first, min(first + 1, stop - 1), min(first + 2, stop - 1), min(first + 3, stop - 1)
        row_a, row_b, row_c, row_d = values[a], values[b], values[c], values[d]
        sum_a, sum_b, sum_c, sum_d = out[a], out[b], out[c], out[d]
        for tree in range(len(leaf)):
            columns, cuts, ends = feature[tree], threshold[tree], leaf[tree]
            i = j = k = m = level = np.uint64(1)
            while level < leaves:
                i = two * i + np.uint64(not row_a[columns[i]] < cuts[i])
                j = two * j + np.uint64(not row_b[columns[j]] < cuts[j])
                k = two * k + np.uint64(not row_c[columns[k]] < cuts[k])
                m = two * m + np.uint64(not row_d[columns[m]] < cuts[m])
                level *= two
            sum_a, sum_b = sum_a + ends[i - leaves], sum_b + ends[j - leaves]
            sum_c, sum_d = sum_c + ends[k - leaves], sum_d + ends[m - leaves]
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


@kernel
def _weigh_all(start: int, stop: int, feature: U32, threshold: F32, leaf: F32, values: F32, out: F32) -> None:
    """The same sums in vector instructions: from the leaves up, each node picks one of its children's values."""
    leaves, row = leaf.shape[1], BLOCK + 16  # rows that are a power of two apart would compete for the cache
    block, picked = np.zeros((values.shape[1], row), np.float32), np.empty((leaves, row), np.float32)
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        for k in range(count):
            for column in range(values.shape[1]):
                block[column, k] = values[np.uint64(first + k), column]
            picked[0, k] = out[first + k]
        for tree in range(len(leaf)):
            for node in range(leaves // 4, leaves // 2):
                own, left, right = feature[tree, node], feature[tree, 2 * node], feature[tree, 2 * node + 1]
                cut, left_cut, right_cut = (
                    threshold[tree, node],
                    threshold[tree, 2 * node],
                    threshold[tree, 2 * node + 1],
                )
                end = 4 * node - leaves
                a, b, c, d = leaf[tree, end], leaf[tree, end + 1], leaf[tree, end + 2], leaf[tree, end + 3]
                for k in range(BLOCK):
                    low, high = a if block[left, k] < left_cut else b, c if block[right, k] < right_cut else d
                    picked[node, k] = low if block[own, k] < cut else high
            for node in range(leaves // 4 - 1, 0, -1):
                own, cut = feature[tree, node], threshold[tree, node]
                for k in range(BLOCK):
                    low, high = picked[2 * node, k], picked[2 * node + 1, k]
                    picked[node, k] = low if block[own, k] < cut else high
            for k in range(BLOCK):
                picked[0, k] += picked[1, k]
        out[first : first + count] = picked[0, :count]
