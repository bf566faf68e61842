"""Evaluate trained trees. Doing so here spares every job XGBoost's start-up, which takes longer than a brick."""

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F32, Floats
from emshower.data.models import Calibration, Forest
from emshower.physics.kernels import kernel, spread

BLOCK = 64  # rows that descend a tree together, so that their memory reads overlap
SURE = 1e-6  # no probability is nearer to 0 or 1


def log_odds(forest: Forest, values: F32) -> F32:
    """One per row of `values`, whose first columns are the forest's features."""
    values = np.ascontiguousarray(values, np.float32)
    result = linear_term(forest.linear, values)
    spread(_descend, len(values), forest.feature, forest.threshold, forest.leaf, values, result, grain=512)
    return result


def linear_term(weights: F32, values: F32) -> F32:
    # Not a matrix product, whose rounding would depend on the number of threads.
    return sum((weights[k] * values[:, k] for k in np.flatnonzero(weights)), np.zeros(len(values), np.float32))


def logistic(odds: Floats) -> F32:
    return (1 / (1 + np.exp(-np.clip(odds, -30, 30)))).astype(np.float32, copy=False)


def logit(probability: Floats) -> F32:
    clipped = np.clip(probability, SURE, 1 - SURE)
    return np.log(clipped / (1 - clipped)).astype(np.float32, copy=False)


def calibrated(odds: Floats, calibration: Calibration) -> F32:
    return calibration.slope * odds + calibration.offset  # type: ignore[return-value]


@kernel
def _descend(
    start: int, stop: int, feature: NDArray[np.uint32], threshold: F32, leaf: F32, values: F32, out: F32
) -> None:
    leaves, width, flat = leaf.shape[1], np.uint32(values.shape[1]), values.ravel()
    node = np.empty(BLOCK, np.uint32)
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        rows, total = flat[first * width :], out[first:]
        for tree in range(len(leaf)):
            columns, cuts, ends, level = feature[tree], threshold[tree], leaf[tree], 1
            node[:] = 1
            while level < leaves:
                for r in range(count):
                    at = node[r]
                    node[r] = 2 * at + (rows[np.uint32(r * width + columns[at])] >= cuts[at])
                level *= 2
            for r in range(count):
                total[r] += ends[np.uint32(node[r] - leaves)]
