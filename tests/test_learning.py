import itertools

import numpy as np
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score

from emshower.data.conditions import span, unsuited
from emshower.data.errors import InputError
from emshower.data.links import Conditions, Links
from emshower.data.models import TrackModel
from emshower.physics.learning.boosting import fit_calibration, fit_forest, fit_linear, thin
from emshower.physics.learning.field import agree
from emshower.physics.learning.folds import hold_out
from emshower.physics.learning.forest import log_odds, logistic
from emshower.physics.tracking.scoring import RECALL_WEIGHT, best_cut


def examples(seed, count=3001):
    rng = np.random.default_rng(seed)
    values = np.round(rng.normal(size=(count, 4)), 1).astype(np.float32)  # many values equal a threshold
    return values, rng.random(count) < logistic(2 * values[:, 0] - values[:, 1] + values[:, 2] * values[:, 3])


@pytest.mark.parametrize(
    ("rounds", "options"),
    [
        (20, {"max_depth": 5}),
        (9, {"max_depth": 2}),
        (9, {"max_depth": 1}),
        (1, {"max_depth": 8, "num_parallel_tree": 5}),
    ],
)
def test_trees_give_what_xgboost_gives(rounds, options):
    values, label = examples(0)
    forest = fit_forest(values, label, None, "abcd", rounds, options)
    unseen = examples(1)[0]
    unseen[np.random.default_rng(2).random(unseen.shape) < 0.1] = np.nan
    booster = xgboost.Booster(model_file=bytearray(forest.booster))
    difference = log_odds(forest, unseen, "abcd") - booster.predict(xgboost.DMatrix(unseen), output_margin=True)
    np.testing.assert_array_equal(log_odds(forest, unseen[:50], "abcd"), log_odds(forest, unseen, "abcd")[:50])
    assert np.ptp(difference) < 1e-4  # the constant that training started from
    assert logistic(log_odds(forest, values, "abcd")).mean() == pytest.approx(label.mean(), abs=0.02)


def test_nan_is_refused_in_training_and_in_a_linear_term():
    values, label = examples(0)
    forest = fit_forest(values, label, None, "abcd", 2, {"max_depth": 2}, np.float32([1, 0, 0, 0]))
    values[5, 0] = np.nan
    with pytest.raises(InputError, match="NaN"):
        fit_forest(values, label, None, "abcd", 2, {"max_depth": 2})
    with pytest.raises(InputError, match="NaN"):
        log_odds(forest, values, "abcd")


def test_a_forest_finds_its_features_by_name():
    values, label = examples(0)
    forest = fit_forest(values, label, None, "abcd", 10, {"max_depth": 4}, np.float32([1, -0.5, 0.1, 0]))
    a, b, c, d = values.T
    mixed = np.column_stack([d, a + b, b, a, c])
    assert np.array_equal(log_odds(forest, mixed, "dxbac"), log_odds(forest, values, "abcd"))
    with pytest.raises(InputError, match="the feature c,"):
        log_odds(forest, mixed, "dxbay")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"density": 25.0, "muons": 0.005, "films": 40, "pitch": 1350.0}, ""),
        ({"density": 0.1, "area": 50.0, "muons": 0.04}, ""),
        ({"has_chi2": False}, "chi2 column"),
        ({"pitch": 1600.0}, "pitch"),
        ({"density": 100.0}, "tracks per mm"),
        ({"muons": 0.05}, "muons"),
        ({"films": 15}, "15 films"),
        ({"films": 200}, "200 films"),
    ],
)
def test_a_model_is_refused_only_for_a_brick_far_from_its_training(change, cause):
    trained = Conditions(1300.0, 57, 1000.0, 10.0, 0.0, True)
    forest = fit_forest(np.zeros((1, 2)), np.ones(1, bool), None, ["slope", "next_chi2"], 1, {})
    model = TrackModel(forest, None, 0.5, *span([trained, trained._replace(density=4.0)]))
    answer = unsuited(model, trained._replace(**change))
    assert (cause in answer and "retrain" in answer) if cause else not answer


def test_one_class_gives_a_confident_constant():
    values = examples(0, 200)[0]
    assert (
        logistic(log_odds(fit_forest(values, np.ones(200, bool), None, "abcd", 5, {}), values, "abcd")) > 0.99
    ).all()


def test_calibration_and_linear_weights_match_logistic_regression():
    values, label = examples(2, 30_000)
    line = LogisticRegression(C=1e6).fit(values[:, :1], label)
    assert fit_calibration(values[:, 0], label) == pytest.approx((line.coef_[0, 0], line.intercept_[0]), abs=0.01)
    plane = LogisticRegression(C=1e6).fit(values[:, :2], label)
    assert fit_linear(values, label, [1, -1, 0, 0]) == pytest.approx([*plane.coef_[0], 0, 0], abs=0.01)
    assert fit_linear(values, label, [1, 1, 0, 0])[1] == 0


def test_the_cut_has_the_best_f_measure():
    rng = np.random.default_rng(3)
    probability = rng.random(150).astype(np.float32) ** 2
    label = rng.random(150) < probability
    best = max(probability, key=lambda cut: fbeta_score(label, probability >= cut, beta=RECALL_WEIGHT))
    assert best_cut(probability, label) == best


def test_thinning_keeps_each_class_weight():
    label = np.arange(100_000) < 500
    keep, weight = thin(label, np.random.default_rng(0), 2000)
    assert keep[:500].all()
    assert weight[500:].sum() == pytest.approx(99_500, rel=0.08)


def test_held_out_bricks_are_not_trained_on():
    assert hold_out(list(range(7)), [True] * 7) == ([0, 2, 3, 4, 5], [1, 6])
    assert hold_out([0], [True]) == ([0], [])
    assert hold_out([0, 1], [False, True]) == ([0, 1], [])
    assert hold_out([0, 1, 2], [True, True, False]) == ([0, 2], [1])


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_field_gives_the_exact_marginals_of_a_chain(seed):
    odds, coupling = np.random.default_rng(seed).normal(0, 2, 7).astype(np.float32), 0.4
    index = np.arange(7, dtype=np.int32)
    links = Links(None, index, np.where(index < 6, index + 1, -1).astype(np.int32), index - 1, None, None)
    states = np.array(list(itertools.product((0, 1), repeat=7)))
    weight = np.exp(states @ odds + coupling * (states[:, 1:] == states[:, :-1]).sum(axis=1))
    exact = weight @ states / weight.sum()
    found = logistic(agree(odds, np.arange(8), np.zeros(7, np.int32), links, coupling))
    assert abs(found - exact).max() < 0.015 < abs(logistic(odds) - exact).max()
