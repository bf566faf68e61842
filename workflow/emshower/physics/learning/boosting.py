"""Fit trees with XGBoost, and calibrate what they give."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emshower.data.arrays import F32, F64, Floats, Mask
from emshower.data.models import Calibration, Forest
from emshower.physics.compute.kernels import threads
from emshower.physics.learning.forest import linear_term, logistic, refuse_nan

BINS = 128
MOST_ROWS = 200_000  # of each class; more make training slower, and no better


def thin(label: Mask, rng: np.random.Generator, most: int = MOST_ROWS) -> tuple[Mask, F32]:
    """Rows to keep so that each class has about `most` at most, and weights for them that undo the thinning."""
    share = np.minimum(most / np.maximum(np.bincount(label, minlength=2), 1), 1)[label.astype(np.int8)]
    keep = rng.random(len(label)) < share
    return keep, (1 / share[keep]).astype(np.float32)


def constant_forest(label: Mask, weight: F32 | None, names: Sequence[str]) -> Forest:
    """One leaf, with the log-odds of the two classes."""
    negative, positive = np.bincount(label, weight, minlength=2)
    split, leaf = np.zeros((1, 1), np.uint32), np.full((1, 1), np.log((positive + 0.5) / (negative + 0.5)), np.float32)
    none = np.zeros(len(names), np.float32)
    return Forest(split, split.astype(np.float32), leaf, none, list(names), np.zeros(len(names)), np.empty(0, np.uint8))


def fit_forest(
    values: F32,
    label: Mask,
    weight: F32 | None,
    names: Sequence[str],
    rounds: int,
    options: Mapping[str, Any],
    linear: F32 | None = None,
    prior: F32 | float = 0.0,
) -> Forest:
    """Boost with XGBoost's `options`, from `linear` weights or from `prior` log-odds, which the caller adds.

    With one class or none, the forest gives a constant.
    """
    positive, negative = np.bincount(label, weight, minlength=2)[::-1]
    if not (positive and negative):
        return constant_forest(label, weight, names)

    import xgboost
    from scipy.optimize import brentq

    refuse_nan(values)  # or each split would learn a side for it, which a Forest does not keep
    linear = np.zeros(len(names), np.float32) if linear is None else linear
    margin = linear_term(linear, values, np.arange(len(names))) + prior
    # A random forest takes a single step, which is its trees' vote only if it starts from even odds.
    offset = 0.0
    if rounds > 1:
        share, widest = positive / (positive + negative), np.abs(margin).max() + 30
        offset = brentq(
            lambda shift: np.average(logistic(margin + shift), weights=weight) - share, -widest, widest, xtol=1e-3
        )
    shared: dict[str, Any] = {"max_bin": BINS, "nthread": threads()}
    data = xgboost.QuantileDMatrix(values, label, weight=weight, base_margin=margin + offset, **shared)
    trained = xgboost.train({"objective": "binary:logistic", "base_score": 0.5, **shared, **options}, data, rounds)
    trees = json.loads(trained.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    feature, threshold, leaf = _fill_out(trees, options["max_depth"])
    leaf[0] += offset
    scores = trained.get_score(importance_type="total_gain")
    gain = np.array([scores.get(f"f{column}", 0) for column in range(len(names))], np.float64)
    saved = np.frombuffer(trained.save_raw("ubj"), np.uint8)
    return Forest(feature, threshold, leaf, linear, list(names), gain / (gain.sum() or 1), saved)


def fit_linear(values: F32, label: Mask, signs: Sequence[int], weight: F32 | None = None) -> F32:
    """Logistic regression whose weights have the given signs (0: unused), which scikit-learn cannot ask for.

    Trees cut hard against the last example they saw; with few examples, a line through the gap does better.
    """
    from scipy.optimize import minimize

    if label.all() or not label.any():
        return np.zeros(len(signs), np.float32)
    scale = np.array(signs) / (values.std(axis=0, dtype=np.float64) + 0.1)
    design = np.column_stack([(values - values.mean(axis=0)) * scale, np.ones(len(label))])
    penalty, counts = np.r_[np.ones(len(signs)), 0.01], 1 if weight is None else weight

    def loss(weights: F64) -> tuple[float, F64]:
        odds = np.einsum("ij,j", design, weights)
        value = (counts * np.logaddexp(0, np.where(label, -odds, odds))).sum() + (penalty * weights**2).sum() / 2
        return value, np.einsum("ij,i", design, counts * (logistic(odds) - label)) + penalty * weights

    best = minimize(loss, np.zeros(len(penalty)), jac=True, bounds=[(0, None)] * len(signs) + [(None, None)])
    return (best.x[:-1] * scale).astype(np.float32)


def fit_small(values: F32, label: Mask, signs: dict[str, int], seed: int, weight: F32 | None = None) -> Forest:
    """A line and shallow trees, both held to the physics' signs, since they may have only a dozen showers to go by."""
    options = {"max_depth": 3, "eta": 0.1, "min_child_weight": 0.5, "lambda": 3, "colsample_bytree": 0.5, "seed": seed}
    held = {"monotone_constraints": tuple(signs.values())}
    linear = fit_linear(values, label, list(signs.values()), weight)
    return fit_forest(values, label, weight, list(signs), 50, {**options, **held}, linear)


def _fill_out(trees: list[dict[str, Any]], depth: int) -> tuple[Any, F32, F32]:
    """XGBoost's trees as full ones: below a leaf, both sides lead to its value."""
    feature = np.zeros((len(trees), 2**depth), np.uint32)
    threshold, leaf = np.zeros((2, *feature.shape), np.float32)
    for number, tree in enumerate(trees):
        children = np.column_stack([tree["left_children"], tree["right_children"]])
        children = np.where(children < 0, np.arange(len(children))[:, None], children)
        # A leaf keeps its value where a split keeps its threshold.
        column, value, nodes = np.array(tree["split_indices"]), np.array(tree["split_conditions"]), np.zeros(1, int)
        for _ in range(depth):
            level = slice(len(nodes), 2 * len(nodes))
            feature[number, level], threshold[number, level] = column[nodes], value[nodes]
            nodes = children[nodes].ravel()
        leaf[number] = value[nodes]
    return feature, threshold, leaf


def fit_calibration(odds: Floats, label: Mask, weight: Floats | float = 1.0) -> Calibration:
    """Platt's scaling, held near to no change where a class has few rows; scikit-learn's has no such prior."""
    design = np.column_stack([odds, np.ones(len(odds))]).astype(np.float64)
    unchanged = np.array([1.0, 0.0])
    best, pull = unchanged.copy(), np.diag([4.0, 1.0])
    for _ in range(40):
        probability = logistic((design * best).sum(axis=1)).astype(np.float64)
        gradient = np.einsum("ij,i", design, weight * (probability - label)) + pull @ (best - unchanged)
        curvature = np.einsum("ij,ik", design, design * (weight * probability * (1 - probability))[:, None]) + pull
        step = np.linalg.solve(curvature, gradient)
        best -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return Calibration(max(float(best[0]), 0.05), float(best[1]))
