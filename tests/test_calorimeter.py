"""Calorimeter clustering: cells, metrics, the second step, evaluation and simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from emshower import config
from emshower.calorimeter import cluster_hits
from emshower.data.errors import InputError
from emshower.data.hits import Hits
from emshower.formats import store
from emshower.formats.hits.library import join_showers, read_showers, write_showers
from emshower.physics.calorimeter.evaluation import Particles
from emshower.physics.calorimeter.events import arrange
from emshower.physics.calorimeter.overlay import library_part, overlay, simulate_events
from emshower.physics.calorimeter.training import train_joiner
from emshower.physics.calorimeter.trees import grow_trees
from emshower.physics.clustering.groups import renumber
from emshower.physics.compute import kernels

DEFAULTS = config.load().calorimeter
LIBRARY = read_showers(config.RESOURCES / DEFAULTS.library)
SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
PLAIN = {"calorimeter.join.enabled": False}
XYZ = ["x", "y", "z"]


def simulated(**changes):
    settings = replace(DEFAULTS.simulate, **changes)
    hits, particle = simulate_events(LIBRARY, settings, np.random.default_rng(1))
    return pd.DataFrame({**hits._asdict(), "particle": particle})


def as_hits(table):
    return Hits(*(table[name].to_numpy() if name in table else None for name in Hits._fields))


def sizes(table, setting="auto"):
    events = arrange(as_hits(table), setting)
    return events.size[np.argsort(events.row)]


def f1(table, cluster):
    """Worked out apart from the package."""
    table = table.assign(cluster=cluster)
    common = table.groupby(["event", "particle", "cluster"]).energy.sum()
    found = table.groupby(["event", "cluster"]).energy.sum()
    return np.mean(
        [
            2 * own.max() / (own.sum() + found[event, own.idxmax()[2]])
            for (event, _), own in common.groupby(level=[0, 1])
        ]
    )


@pytest.fixture(scope="module")
def table():
    return simulated(events=40)


@pytest.fixture(scope="module")
def result(table):
    return cluster_hits(table)


def test_the_second_step_beats_the_plain_cut(table, result):
    assert f1(table, result.cluster) > 0.88 > 0.8 > f1(table, result.precluster)
    np.testing.assert_array_equal(cluster_hits(table, PLAIN).cluster, result.precluster)


def test_a_lone_particle_is_one_cluster():
    lone = simulated(events=60, min_particles=1, max_particles=1)
    assert f1(lone, cluster_hits(lone).cluster) > 0.97


def test_truth_row_order_and_threads_change_nothing(table, result, monkeypatch):
    shuffled = table.drop(columns="particle").sample(frac=1, random_state=1)
    monkeypatch.setattr(kernels, "_threads", 1 if kernels.threads() > 1 else 2)
    np.testing.assert_array_equal(cluster_hits(shuffled).cluster, result.cluster[shuffled.index])


def test_units_change_nothing(table, result):
    other = table.assign(x=table.x / 8, y=table.y / 8, z=table.z / 8, energy=table.energy * 1024)
    np.testing.assert_array_equal(cluster_hits(other).cluster, result.cluster)


@pytest.mark.parametrize("layers", [True, False])
@pytest.mark.parametrize("angles", [(0, 0, 0), (180, 0, 0), (0, 90, 0), (30, 40, 0)])
def test_the_flight_is_found_however_the_calorimeter_is_turned(table, result, angles, layers):
    turn, turned = Rotation.from_euler("xyz", angles, degrees=True), table.copy()
    turned[XYZ] = turn.apply(table[XYZ].to_numpy(copy=True))
    found = cluster_hits(turned if layers else turned.drop(columns="layer"))
    assert found.flight @ turn.apply([0, 0, 1]) > 0.995
    assert f1(table, found.cluster) > f1(table, result.cluster) - 0.03


def test_particles_from_the_origin_are_followed_outwards(table, result):
    around = table.assign(z=table.z + 3000)
    for event, turn in enumerate(Rotation.random(40, rng=2)):
        around.loc[table.event == event, XYZ] = turn.apply(around.loc[table.event == event, XYZ].to_numpy(copy=True))
    found = cluster_hits(around)
    assert not found.flight.any()
    assert f1(table, found.cluster) > f1(table, result.cluster) - 0.04


def test_cell_sizes_are_measured(table):
    true = LIBRARY.layer_cell[table.layer]
    restarting = table.assign(layer=table.layer % 28)
    for hits, share in ((table, 0.97), (table.drop(columns="layer"), 0.85), (restarting, 0.85)):
        assert np.mean(np.abs(sizes(hits) / true - 1) < 0.15) > share
    lone = table[table.event == 0]
    assert np.mean(np.abs(sizes(lone) / true[lone.index] - 1) < 0.15) > 0.8
    np.testing.assert_array_equal(sizes(table, ((28, 30), (0, 5))), true)
    with pytest.raises(InputError, match="add a size for layer 0"):
        sizes(table, ((28, 30),))


def in_cells(a, b):
    return np.sqrt(((a[:3] - b[:3]) ** 2).sum()) / ((a[5] + b[5]) / 2)


@pytest.mark.parametrize(("metric", "function"), [("cells", None), ("euclidean", None), ("cells", in_cells)])
def test_preclusters_are_single_linkage_at_a_bound_of_one_and_a_half_cells(table, metric, function):
    event = table[table.event == 3]
    size = LIBRARY.layer_cell[event.layer]
    unit = size.max() if metric == "euclidean" else (size[:, None] + size) / 2
    expected = connected_components(cdist(event[XYZ], event[XYZ]) / unit <= 1.5)[1]
    changes = {**PLAIN, "calorimeter.tree.metric": metric, "calorimeter.cell_size": [[0, 5], [28, 30]]}
    np.testing.assert_array_equal(renumber(cluster_hits(event, changes, function).cluster), renumber(expected))


def test_the_density_metric_reaches_further_between_energetic_hits():
    hits = {"event": [0] * 7, "x": [0, 18, 200, 218, 400, 600, 800], "y": [0] * 7, "z": [0] * 7}
    hits["energy"] = [100, 100, 1, 1, 1, 1, 1]
    for metric, expected in (("cells", [0, 1, 2, 3]), ("density", [0, 0, 1, 2])):
        found = cluster_hits(hits, {**PLAIN, "calorimeter.cell_size": 10, "calorimeter.tree.metric": metric})
        assert renumber(found.cluster)[:4].tolist() == expected


def test_the_table_of_clusters(table, result):
    rows = pd.DataFrame(result.clusters._asdict()).set_index(["event", "cluster"])
    assert rows.groupby("event").energy.is_monotonic_decreasing.all()
    groups = table.groupby([table.event, result.cluster])
    assert list(groups.groups) == list(rows.index)
    for key, hits in groups:
        row = rows.loc[key]
        assert (row.hits, row.energy) == (len(hits), pytest.approx(hits.energy.sum()))
        np.testing.assert_allclose(row[XYZ], np.average(hits[XYZ], axis=0, weights=hits.energy), atol=1e-6)
        axis = row[["axis_x", "axis_y", "axis_z"]].to_numpy()
        if len(hits) == 1:
            assert np.isnan(axis).all()
        else:
            spread = np.cov(hits[XYZ].T, aweights=hits.energy)
            assert axis[2] >= 0 and axis @ spread @ axis == pytest.approx(np.linalg.eigvalsh(spread)[2])


@pytest.mark.parametrize(
    ("x", "energy", "clusters"),
    [([0], [1], 1), ([0, 0], [1, 2], 1), ([0, 1], [0, 0], 1), ([0, 1, 2], [-1, 3, 0], 1), ([0] * 5000, [1] * 5000, 1)],
)
def test_odd_events(x, energy, clusters):
    found = cluster_hits({"event": [7] * len(x), "x": x, "y": [0] * len(x), "z": [0] * len(x), "energy": energy})
    assert found.clusters.event.tolist() == [7] * clusters
    assert (found.clusters.energy.sum(), found.clusters.hits.sum()) == (sum(energy), len(x))


def test_blobs_in_one_layer_stay_apart():
    rng = np.random.default_rng(3)
    blob = np.repeat(np.arange(64), 12)
    x, y = np.array(np.divmod(blob, 8)) * 50 + rng.normal(0, 3, (2, len(blob)))
    hits = pd.DataFrame({"x": x, "y": y, "layer": 0, "weight": 1.0})
    assert f1(hits.assign(event=0, energy=1.0, particle=blob), cluster_hits(hits).cluster) > 0.95


def test_limits_are_named(table):
    with pytest.raises(InputError, match=r"raise calorimeter\.tree\.reach"):
        cluster_hits(table[:50], {"calorimeter.cut.bound": 9})
    with pytest.raises(InputError, match="least_rate"):
        cluster_hits(table[:50], {"calorimeter.tree.max_unindexed": 10}, in_cells)


def test_evaluation_and_the_scan(table, result):
    events = arrange(as_hits(table), "auto")
    truth = Particles(events, table.particle.to_numpy()[events.row])
    assert truth.quality(result.cluster[events.row]).f1 == pytest.approx(f1(table, result.cluster))
    scan = truth.scan(grow_trees(events, DEFAULTS.tree), 10)
    assert scan[1.5].f1 == pytest.approx(f1(table, result.precluster))
    assert (np.diff([quality.efficiency for quality in scan.values()]) >= 0).all()
    assert scan[0.5].purity == pytest.approx(1) and scan[5].purity < 0.7


def test_overlay_keeps_energy_and_gives_a_cell_one_hit():
    hits, particle = overlay(LIBRARY, np.array([3, 3, 4]), 0, np.random.default_rng(4), LIBRARY.layer_cell)
    each = np.add.reduceat(LIBRARY.energy.astype(float), LIBRARY.offsets[:-1])
    assert hits.energy.sum() == pytest.approx(each[[3, 3, 4]].sum()) and set(particle) == {0, 1, 2}
    assert len(np.unique(np.c_[hits.x, hits.y, hits.z], axis=0)) == len(hits.x)
    assert not set(library_part(LIBRARY, True)) & set(library_part(LIBRARY, False))
    assert np.median(each / LIBRARY.particle_energy) == pytest.approx(1, abs=0.1)


def test_libraries_survive_storage_and_joining(tmp_path):
    write_showers(tmp_path / "twice.h5", join_showers([LIBRARY, LIBRARY]), None)
    twice = read_showers(tmp_path / "twice.h5")
    np.testing.assert_array_equal(np.diff(twice.offsets), np.tile(np.diff(LIBRARY.offsets), 2))
    for name in ("layer", "column", "row", "energy", "pdg"):
        np.testing.assert_array_equal(getattr(twice, name), np.tile(getattr(LIBRARY, name), 2))


def test_a_briefly_trained_network_already_beats_the_plain_cut(table, result, tmp_path):
    settings = replace(DEFAULTS.train, events=200)
    joiner = train_joiner(LIBRARY, settings, DEFAULTS.join, seed=1)
    store.save(tmp_path / "joiner.h5", "joiner", joiner)
    found = cluster_hits(table, {"calorimeter.model": str(tmp_path / "joiner.h5")})
    assert (found.cluster != result.cluster).any()
    assert f1(table, found.cluster) > f1(table, result.precluster) + 0.1


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the CLIC samples in ../shared are not here")
def test_clic_photons_are_one_cluster_each():
    tables = [pd.DataFrame(cluster_hits(path).clusters._asdict()) for path in SAMPLES.glob("edm4hep/clic_gamma_*")]
    leading = pd.concat(each.groupby("event").energy.agg(lambda e: e.max() / e.sum()) for each in tables)
    assert len(leading) == 13 and (leading >= 0.9).sum() >= 12
