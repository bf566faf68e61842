"""The networks: their graphs against brute force, their two backends against each other, and their training."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from workflow_helpers import tiny_bricks

from emshower import config
from emshower.data.errors import InputError
from emshower.data.models import TrackModel
from emshower.data.stack import BaseTracks, Geometry
from emshower.formats import store
from emshower.network import train_network
from emshower.physics.compute import kernels
from emshower.physics.learning import networks
from emshower.physics.learning.descent import BATCH, Schedule, batches_of, descend, jax_backend, untrained
from emshower.physics.learning.networks import Graph, corrected_odds, pass_messages, read_chains
from emshower.physics.showers.neighbourhood import BIRTH, EDGE, FINEST, STEPS, TYPICAL, WIDEST, neighbours_of
from emshower.physics.tracking.pairs import LEVER
from emshower.physics.tracking.recurrence import chain_batches, chain_graph
from emshower.steps import Products

PITCH, FILMS, LOST = 1300.0, 7, 3


@pytest.mark.parametrize(("count", "side"), [(0, 1), (25, 2000), (500, 1500), (500, 30)])
def test_neighbours_are_the_nearest_of_their_own_shower_across_a_lost_film(count, side):
    rng, scanned = np.random.default_rng(count + side), np.arange(FILMS) != LOST
    shower, film, y = rng.integers(2, size=count), rng.choice(np.flatnonzero(scanned), count), rng.random(count) * side
    order = np.lexsort([y, film, shower])
    shower, film = shower[order], film[order]
    x, y, z, tx, ty = np.float32([rng.random(count) * side, y[order], film * PITCH, *rng.normal(0, 0.2, (2, count))])
    first = np.searchsorted(shower * FILMS + film, np.arange(2 * FILMS + 1))
    tracks, handicap = BaseTracks(x, y, z, tx, ty, x[:0], np.int32(order), first), np.float32(1 + 3 * rng.random(count))
    film_z, unused = np.float32(np.arange(FILMS) * PITCH), (1.0,) * 5
    geometry = Geometry(np.zeros(3), film_z, np.ones(FILMS, int), scanned, PITCH, *unused, False)

    rows, edges = neighbours_of(tracks, handicap, geometry)
    place, position, slope = np.cumsum(scanned)[film], x + 1j * y, tx + 1j * ty
    for i, (slot, step) in itertools.product(range(0, count, 3), enumerate(STEPS)):
        plates, middle = np.maximum(abs(film - film[i]), 1), (z + z[i]) / 2 - BIRTH * PITCH * (step == 0)
        offset = abs(position + slope * (middle - z) - position[i] - slope[i] * (middle - z[i]))
        scatter = np.hypot(abs(slope - slope[i]), offset / (LEVER * PITCH * plates)) / np.sqrt(plates)
        cost = scatter * np.sqrt(handicap)
        allowed = (shower == shower[i]) & (place == place[i] + step) & (np.arange(count) != i) & (cost < WIDEST)
        nearest = [*np.flatnonzero(allowed)[np.argsort(cost[allowed])], i, i, i][slot - STEPS.index(step)]
        assert rows[slot, i] == nearest
        expected = np.log((scatter[nearest] + FINEST) / TYPICAL) if nearest != i else 0
        assert edges[slot, i, EDGE.index("scatter")] == pytest.approx(expected, abs=1e-3)
    assert np.isfinite(edges).all()


def ring(count, seed):
    """Each node's label is the sign of its next neighbour's first feature, of which its own features say nothing."""
    values = np.random.default_rng(seed).standard_normal((count, 2), np.float32)
    members = np.arange(count)[:, None] + np.arange(-2, 3)
    members = np.where((members >= 0) & (members < count), members, -1).astype(np.int32)
    return chain_graph(values, ["a", "b"], members, np.zeros(count, np.float32)), np.roll(values[:, 0], -1) > 0


def shapes_of(forward, graph):
    return networks.passing_shapes(graph, 8, 1) if forward is pass_messages else networks.reading_shapes(graph, 8)


@pytest.mark.slow
@pytest.mark.parametrize("forward", [pass_messages, read_chains])
def test_a_network_learns_from_its_neighbours_and_numpy_agrees_with_jax_on_any_threads(forward, monkeypatch):
    train, validation = (list(batches_of(*ring(2 * BATCH, seed))) for seed in (0, 1))
    start = untrained(shapes_of(forward, train[0].graph), train, 0)
    network = descend(forward, start, train, validation, Schedule(60, 0.05), 0)
    (curves,), (graph, label) = network.curves, ring(3 * networks.BLOCK + 7, 2)
    assert curves.validation[0] == pytest.approx(np.log(2), abs=1e-3) and curves.validation.min() < 0.2
    assert curves.kept == curves.step[curves.validation.argmin()]
    odds = corrected_odds(forward, network, graph)
    assert ((odds > 0) == label).mean() > 0.95

    import jax

    backend = jax_backend()
    inputs = networks.standardised(network, graph), graph.neighbours, graph.edges
    assert np.allclose(jax.jit(forward, static_argnums=0)(backend, network.weights, *inputs), odds, atol=1e-3)
    for threads in (1, 3):
        monkeypatch.setattr(kernels, "_threads", threads)
        assert np.array_equal(corrected_odds(forward, network, graph), odds)
    swapped = Graph(graph.values[:, ::-1], graph.names[::-1], *graph[2:])
    assert np.array_equal(corrected_odds(forward, network, swapped), odds)

    misleading = [batch._replace(label=~batch.label) for batch in train]
    adapted = descend(forward, network, misleading, validation, Schedule(300, 0.05, 2.0), 0)
    np.testing.assert_equal(adapted.weights, network.weights)
    assert adapted.curves[1].kept == 0 and adapted.curves[1].step[-1] < 300


def test_shuffled_batches_keep_each_chain_whole_and_count_only_the_wanted():
    count = 3 * BATCH
    members = np.full((count, 5), -1, np.int32)
    members[:, 2], members[: count // 2, 3] = np.arange(count), np.arange(count // 2, count)
    graph = chain_graph(np.zeros((count, 1), np.float32), ["a"], members, np.arange(count, dtype=np.float32))
    batches = chain_batches(graph, np.zeros(count, bool), np.arange(count) < count // 2, 9, 0)
    for batch in batches:
        row = batch.graph.odds
        assert np.array_equal(row[batch.graph.neighbours[3]][batch.counted], row[batch.counted] + count // 2)
    assert sum(batch.counted.sum() for batch in batches) == count // 2


@pytest.mark.slow
def test_the_recurrent_classifier_learns_from_one_brick_and_is_stored_whole(tmp_path):
    settings = config.load({"model.kind": "recurrent", "model.steps": 40})
    taught, unseen = (
        Products(settings, brick=brick, truth=brick.truth)
        for role in ("train", "test")
        for brick in tiny_bricks(role, role, showers=8, fakes=5)
    )
    model = Products(settings, train=[taught], validation=[])["track_model"]
    store.save(tmp_path / "tracks.h5", "track_model", model)
    unseen["track_model"] = store.load(tmp_path / "tracks.h5", "track_model", TrackModel)
    np.testing.assert_equal(unseen["track_model"], model)
    assert model.forest.leaf.size == 1
    assert roc_auc_score(unseen["truth"].shower[unseen["features"].row] >= 0, unseen["scores"].probability) > 0.9


@pytest.mark.slow
def test_new_weights_are_trained_on_a_mix():
    mix = {"small": {"changes": {"simulate.scenario": "tiny", "simulate.showers": 6}}}
    network = train_network(config.load({"network": {"mix": mix, "steps": 20, "rounds": 1, "width": 8}}), Path(), print)
    assert network.weights["send"].shape == (1, 8, 8) and network.curves[0].step[-1] == 20
    with pytest.raises(InputError, match=r"network\.mix is empty"):
        train_network(config.load())
