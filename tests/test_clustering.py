"""The clustering kernels against brute force, SciPy and scikit-learn."""

import numba
import numpy as np
import pytest
from msgspec.structs import replace
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import DBSCAN

from emshower.data.errors import InputError
from emshower.physics.clustering.custom import custom_metric
from emshower.physics.clustering.dbscan import dbscan, single_linkage
from emshower.physics.clustering.groups import renumber
from emshower.physics.clustering.kmeans import kmeans
from emshower.physics.clustering.metrics import Direction, Scaled, euclidean
from emshower.physics.clustering.nearest import nearest
from emshower.physics.clustering.spanning import boruvka, cut, prim
from emshower.physics.clustering.tracks import cluster_tracks
from emshower.physics.compute import kernels
from emshower.settings.reconstruction import ClusterSettings


def track_distances(p):
    step, slope = p[None] - p[:, None], (p[None, :, 3:] + p[:, None, 3:]) / 2
    offset = step[..., :2] - slope * step[..., 2:3]
    return np.sqrt((offset**2).sum(-1) + 16 * (step[..., 3:] ** 2).sum(-1) + (0.25 * step[..., 2]) ** 2)


def cloud(shape, count, rng):
    if shape == "blobs":
        return rng.uniform(0, 20, (6, 3))[rng.integers(6, size=count)] + rng.normal(0, 1.5, (count, 3))
    if shape == "lattice":  # Many ties and duplicates.
        return rng.integers(0, 11, (count, 3)).astype(float)
    if shape == "line":
        return rng.integers(0, count + 1, (count, 1)) * np.array([1.0, 0.5, 0.0])
    return np.full((count, 3), 2.5)


def case(name, shape, count, seed=0):
    """Points, the metric, and every distance worked out apart from the package."""
    rng = np.random.default_rng(seed)
    p = cloud(shape, count, rng)
    if name == "euclidean":
        return p, euclidean(3), cdist(p, p)
    if name == "scaled":
        unit = 2.0 ** rng.integers(-1, 2, count)
        return np.c_[p, unit], Scaled(), cdist(p, p) / ((unit[:, None] + unit) / 2)
    p = np.c_[p, rng.integers(-4, 5, (count, 2)) / 4]
    return p, Direction(4.0, 0.25), track_distances(p)


def scipy_clusters(distances, bound):
    return renumber(fcluster(linkage(squareform(distances, checks=False), "single"), bound, "distance"))


METRICS = ["euclidean", "scaled", "direction"]
SHAPES = ["blobs", "lattice", "line", "point"]


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_routes_give_scipys_tree_and_single_linkage(name, shape):
    points, metric, distances = case(name, shape, 400)
    tree = prim(points, metric, np.inf)
    # SciPy reads a zero as no branch; adding 1 to every length leaves the tree as it is.
    expected = minimum_spanning_tree(np.triu(distances + 1, 1)).data - 1
    np.testing.assert_allclose(tree.length, np.sort(expected), atol=1e-12)
    np.testing.assert_allclose(tree.length, distances[tree.a, tree.b], atol=1e-12)
    for reach in (np.inf, 2.0, 0.0):
        for route in (prim, boruvka):
            for ours, whole in zip(route(points, metric, reach), tree, strict=True):
                np.testing.assert_array_equal(ours, whole[tree.length <= reach])
    for bound in (0.0, 1.0, 1.45, 2.0):
        np.testing.assert_array_equal(cut(tree, len(points), bound), scipy_clusters(distances, bound))


@pytest.mark.parametrize("name", ["euclidean", "direction"])
@pytest.mark.parametrize("shape", SHAPES)
def test_linkage_without_a_tree_equals_its_cut_even_at_a_branchs_own_length(name, shape):
    points, metric, _ = case(name, shape, 500, seed=1)
    tree = prim(points, metric, np.inf)
    shuffle = np.random.default_rng(2).permutation(len(points))
    for bound in tree.length[::50]:
        labels = cut(tree, len(points), bound)
        np.testing.assert_array_equal(single_linkage(points, metric, bound), labels)
        np.testing.assert_array_equal(single_linkage(points[shuffle], metric, bound), renumber(labels[shuffle]))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_tiny_inputs(count):
    points, metric = np.arange(3.0 * count).reshape(count, 3), euclidean(3)
    for route in (prim, boruvka):
        tree = route(points, metric, np.inf)
        assert tree.length.tolist() == [np.sqrt(27)] * (count - 1)
        assert cut(tree, count, 6).tolist() == single_linkage(points, metric, 6).tolist() == [0] * count
        assert cut(tree, count, 5).tolist() == single_linkage(points, metric, 5).tolist() == list(range(count))
    assert dbscan(points, metric, 6, 3, True)[0].tolist() == [-1] * count


@pytest.mark.parametrize("name", ["euclidean", "direction"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("min_points", [1, 2, 5, 40])
def test_dbscan_equals_scikit_learns(name, shape, min_points):
    points, metric, distances = case(name, shape, 700, seed=min_points)
    for radius in (1.0, 2.0, 4.0):
        expected = DBSCAN(eps=radius, min_samples=min_points, metric="precomputed").fit(distances)
        labels, core = dbscan(points, metric, radius, min_points, False)
        np.testing.assert_array_equal(labels, expected.labels_)
        np.testing.assert_array_equal(np.flatnonzero(core), expected.core_sample_indices_)


def test_borders_go_to_the_nearest_core_in_any_row_order():
    points, metric, distances = case("euclidean", "lattice", 700)
    labels, core = dbscan(points, metric, 1.5, 13, True)
    assert (labels != dbscan(points, metric, 1.5, 13, False)[0]).any()
    for row in np.flatnonzero(~core & (labels >= 0)):
        assert distances[row, core & (labels == labels[row])].min() == distances[row, core].min()
    shuffle = np.random.default_rng(3).permutation(len(points))
    shuffled = dbscan(points[shuffle], metric, 1.5, 13, True)[0]
    np.testing.assert_array_equal(renumber(shuffled), renumber(labels[shuffle]))


def test_threads_change_nothing(monkeypatch):
    points = cloud("blobs", 30_000, np.random.default_rng(4))
    expected = DBSCAN(eps=0.3, min_samples=6).fit_predict(points)
    for threads in (1, 3):
        monkeypatch.setattr(kernels, "_threads", threads)
        np.testing.assert_array_equal(dbscan(points, euclidean(3), 0.3, 6, False)[0], expected)


def test_a_heap_of_duplicates_and_a_far_outlier_are_no_trouble():
    points = np.zeros((200_001, 3))
    points[-1] = 1e100
    assert np.bincount(single_linkage(points, euclidean(3), 1)).tolist() == [200_000, 1]
    assert boruvka(points, euclidean(3), 1).length.tolist() == [0] * 199_999


@pytest.mark.parametrize("shape", SHAPES)
def test_nearest_equals_a_stable_sort(shape):
    points, metric, distances = case("euclidean", shape, 300)
    group = np.random.default_rng(5).integers(3, size=300, dtype=np.int32)
    for labels, same in ((None, np.eye(300, dtype=bool)), (group, group[:, None] == group)):
        rows, lengths = nearest(points, metric, 7, labels)
        np.testing.assert_array_equal(rows, np.argsort(np.where(same, np.inf, distances), kind="stable")[:, :7])
        np.testing.assert_allclose(lengths, np.take_along_axis(distances, rows, 1))
    rows, lengths = nearest(points[:2], metric, 2)
    assert rows.tolist() == [[1, -1], [0, -1]] and np.isinf(lengths[:, 1]).all()


@numba.njit
def city_blocks(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


@pytest.mark.parametrize("least_rate", [0, 1])
def test_a_users_metric_with_and_without_the_index(least_rate):
    points = cloud("lattice", 300, np.random.default_rng(6))
    expected = scipy_clusters(cdist(points, points, "cityblock"), 1)
    with custom_metric(city_blocks, least_rate) as metric:
        np.testing.assert_array_equal(single_linkage(points, metric, 1), expected)
        for route in (prim, boruvka):
            np.testing.assert_array_equal(cut(route(points, metric, 3), 300, 1), expected)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda a, b: a[9], "raised an error"), (lambda a, b: -1.0, "negative"), (lambda a: 1.0, "cannot compile")],
)
def test_a_faulty_metric_is_named(function, message):
    with pytest.raises(InputError, match=message), custom_metric(function, 0) as metric:
        prim(np.eye(3), metric, np.inf)


def test_kmeans_ends_where_every_point_is_nearest_to_its_own_mean():
    points = cloud("blobs", 3000, np.random.default_rng(7))
    labels = kmeans(points, 9, seed=1)
    means = np.array([points[labels == label].mean(0) for label in range(9)])
    np.testing.assert_array_equal(labels, cdist(points, means).argmin(1))
    assert set(kmeans(np.ones((5, 3)), 3, seed=1)) == {0}


SETTINGS = ClusterSettings("dbscan", "direction", 300.0, 5, 4000.0, 0.04, "auto")


def crossing_bundles():
    """Two narrow bundles of 200 tracks that cross in the middle of 20 films, and one stray track."""
    rng = np.random.default_rng(8)
    z, bundle = np.r_[np.tile(np.arange(-10, 10) * 1300.0, 20), 0], np.r_[np.repeat([0, 1], 200), -1]
    tx, ty = np.array([0.1, -0.1, 0.8])[bundle] + rng.normal(0, 0.002, 401), rng.normal(0, 0.002, 401)
    return (tx * z, ty * z + 9000 * (bundle < 0), z, tx, ty), bundle


@pytest.mark.parametrize("method", ["dbscan", "mst"])
def test_only_the_direction_aware_metric_parts_crossing_showers(method):
    tracks, bundle = crossing_bundles()
    settings = replace(SETTINGS, method=method)
    np.testing.assert_array_equal(cluster_tracks(*tracks, settings, 1), bundle)
    np.testing.assert_array_equal(cluster_tracks(*tracks, replace(settings, metric="euclidean"), 1), bundle.clip(max=0))


@pytest.mark.parametrize(("k", "clusters"), [("auto", 2), (3, 3)])
def test_kmeans_of_tracks_takes_k_from_dbscan_unless_told(k, clusters):
    tracks = [column[:-1] for column in crossing_bundles()[0]]
    assert set(cluster_tracks(*tracks, replace(SETTINGS, method="kmeans", k=k), 1)) == set(range(clusters))


@pytest.mark.parametrize("method", ["dbscan", "mst", "kmeans"])
@pytest.mark.parametrize("count", [0, 1, 4])
def test_too_few_tracks_are_noise(method, count):
    labels = cluster_tracks(*np.zeros((5, count), np.float32), replace(SETTINGS, method=method), 1)
    assert labels.dtype == np.int32 and labels.tolist() == [-1] * count
