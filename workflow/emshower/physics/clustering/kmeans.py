"""k-means: Lloyd's iteration from k-means++ seeds, with Hamerly's bounds to skip points that cannot move.

It is not scikit-learn's, whose import would take a reconstruction job longer than its work.
"""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.physics.compute.kernels import inline, kernel, spread

_MAX_STEPS = 300


def kmeans(points: F64, k: int, seed: int) -> I32:
    """Each point's nearest of at most `k` centres, each centre being the mean of its points."""
    count = len(points)
    labels = np.zeros(count, np.int32)
    if count == 0:
        return labels
    centres = _seeds(points, min(k, count), np.random.default_rng(seed))
    slack = np.full(count, -1.0)
    for _ in range(_MAX_STEPS):
        changes = sum(spread(_assign, count, points, centres, labels, slack))
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        sums = np.column_stack([np.bincount(labels, column, len(centres)) for column in points.T])
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
        shifts = np.linalg.norm(means - centres, axis=1)
        if not changes:
            break
        slack -= shifts[labels] + shifts.max()
        centres = means
    return labels


def _seeds(points: F64, k: int, random: np.random.Generator) -> F64:
    """Each next seed is the best of a few points drawn in proportion to their squared distance from the others."""
    chosen = [int(random.integers(len(points)))]
    nearest = _closer(points, chosen[0], np.full(len(points), np.inf))
    while len(chosen) < k and (cumulative := np.cumsum(nearest))[-1] > 0:
        draws = np.searchsorted(cumulative, random.random(2 + int(np.log(k))) * cumulative[-1], side="right")
        trials = ((int(row), _closer(points, int(row), nearest)) for row in draws)
        row, nearest = min(trials, key=lambda trial: trial[1].sum())
        chosen.append(row)
    return points[chosen]


@inline
def _squared(points: F64, row: int, others: F64, other: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        difference = points[row, axis] - others[other, axis]
        total += difference * difference
    return total


@kernel
def _closer(points: F64, seed: int, nearest: F64) -> F64:
    result = np.empty(len(points))
    for row in range(len(points)):
        result[row] = min(nearest[row], _squared(points, row, points, seed))
    return result


@kernel
def _assign(start: int, stop: int, points: F64, centres: F64, labels: I32, slack: F64) -> int:
    """Relabel the points whose `slack`, the lead of their nearest centre over the next, may be used up."""
    changes = 0
    for row in range(start, stop):
        if slack[row] <= 0:
            best, least, second = 0, np.inf, np.inf
            for centre in range(len(centres)):
                distance = _squared(points, row, centres, centre)
                if distance < least:
                    best, least, second = centre, distance, least
                elif distance < second:
                    second = distance
            changes += best != labels[row]
            labels[row], slack[row] = best, np.sqrt(second) - np.sqrt(least)
    return changes
