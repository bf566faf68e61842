"""Intervals and ranking figures. Every interval is the central 68.3 %.

They are not scipy's or scikit-learn's, whose import would take longer than a job that evaluates.
"""

import math
from collections.abc import Callable

import numpy as np

from emshower.data.arrays import Floats, Ints
from emshower.data.evaluation import ONE_SIGMA

Counts = Floats | Ints

RESAMPLES = 200


def binomial_interval(passed: int, total: int) -> tuple[float, float]:
    """Wilson's interval, which stays honest when none or all pass."""
    centre = (passed + 0.5) / (total + 1)
    half = math.sqrt(passed * (total - passed) / total + 0.25) / (total + 1)
    return centre - half, centre + half


def poisson_interval(count: int) -> tuple[float, float]:
    """Garwood's exact interval: the means at which so many or more, and so many or fewer, are just unlikely enough."""
    tail = ONE_SIGMA[0] / 100
    return _poisson_mean(count - 1, 1 - tail) if count else 0.0, _poisson_mean(count, tail)


def _poisson_mean(count: int, chance: float) -> float:
    """The mean that gives `count` or fewer with this `chance`, by Newton's method from the point of inflection."""
    counts, mean = np.arange(count + 1), max(count, 0.1)
    log_factorial = np.cumsum(np.log(np.maximum(counts, 1)))
    for _ in range(12):
        terms = np.exp(counts * math.log(mean) - mean - log_factorial)
        mean += float((terms.sum() - chance) / terms[-1])
    return mean


def bootstrap_error(statistic: Callable[[Ints], float], count: int) -> float:
    """The spread of `statistic(rows)` over resamplings of `count` rows; NaN for fewer than two."""
    rng = np.random.default_rng(0)
    values = np.array([statistic(rng.integers(count, size=count)) for _ in range(RESAMPLES if count > 1 else 0)])
    return float(np.nanstd(values)) if np.isfinite(values).any() else math.nan


def half_width(values: Floats) -> float:
    """Half the central 68 % range: the standard deviation of a Gaussian, but blind to outliers."""
    low, _, high = np.percentile(values, ONE_SIGMA)
    return float(high - low) / 2


def roc_auc(signal: Counts, background: Counts) -> float:
    """From the counts at each score, highest first. A tie counts half."""
    if not (signal.any() and background.any()):
        return math.nan
    return float(background @ (np.cumsum(signal) - signal / 2) / signal.sum() / background.sum())


def average_precision(signal: Counts, background: Counts) -> float:
    """From the counts at each score, highest first."""
    if not (signal.any() and background.any()):
        return math.nan
    kept = np.cumsum(signal)
    return float(signal @ (kept / np.maximum(kept + np.cumsum(background), 1)) / signal.sum())
