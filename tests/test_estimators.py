"""The scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from sklearn.utils.estimator_checks import parametrize_with_checks

from emshower.data.errors import InputError
from emshower.estimators import DBSCAN, SpanningTree
from emshower.physics.clustering.groups import renumber

POINTS = np.random.default_rng(0).normal(size=(500, 3))


@parametrize_with_checks([SpanningTree(), DBSCAN()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("points", [POINTS, pd.DataFrame(POINTS), POINTS[::2, ::-1], np.tile(POINTS, 3) / 3**0.5])
def test_labels_equal_scikit_learns(points):
    ours, theirs = DBSCAN(0.45, min_samples=4).fit(points), sklearn.cluster.DBSCAN(0.45, min_samples=4).fit(points)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    single = sklearn.cluster.AgglomerativeClustering(None, linkage="single", distance_threshold=0.45)
    np.testing.assert_array_equal(SpanningTree(0.45).fit_predict(points), renumber(single.fit_predict(points)))


def test_a_stored_tree_is_cut_again():
    many = np.random.default_rng(1).normal(size=(4000, 3))
    fitted = SpanningTree(0.1, reach=0.3, min_cluster_size=3).fit(many)
    for bound, labels in ((0.1, fitted.labels_), (0.3, fitted.cut(0.3))):
        np.testing.assert_array_equal(labels, SpanningTree(bound, min_cluster_size=3).fit_predict(many))
    assert np.bincount(fitted.labels_[fitted.labels_ >= 0]).min() == 3
    with pytest.raises(InputError, match="does not reach"):
        fitted.cut(0.4)


def test_other_metrics():
    expected = SpanningTree(0.4).fit_predict(POINTS)
    ones, zeros = np.ones((500, 1)), np.zeros((500, 2))
    for estimator, points in (
        (SpanningTree(0.2, metric="cells"), np.c_[POINTS, 2 * ones]),
        (SpanningTree(0.4, metric="density", metric_params={"density_power": 0}), np.c_[POINTS, ones, ones]),
        (SpanningTree(0.4, metric="direction", metric_params={"depth_scale": 1}), np.c_[POINTS, zeros]),
        (DBSCAN(0.16, min_samples=1, metric=lambda a, b: ((a - b) ** 2).sum()), POINTS),
    ):
        np.testing.assert_array_equal(estimator.fit_predict(points), expected)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SpanningTree(-1), "bound is -1"),
        (SpanningTree(2, reach=1), "reach is 1"),
        (DBSCAN(min_samples=2.5), "whole number"),
        (DBSCAN(metric="cosine"), "give a function"),
        (DBSCAN(metric="direction"), "needs x, y, z, tx, ty"),
        (DBSCAN(metric_params={"p": 1}), "takes none"),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(POINTS)
