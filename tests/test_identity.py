"""What is seen around a start, and the classifiers that judge it."""

import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, line, muons, noise, stacked

from emshower import config
from emshower.data.models import Identity
from emshower.data.results import candidates, ranked
from emshower.formats import store
from emshower.physics.clustering.groups import best_of_each, majority
from emshower.physics.identity import causes, cores, neighbours, starts
from emshower.physics.identity.causes import NAMES as CAUSE_NAMES
from emshower.physics.identity.labelling import COLLISIONS, LabelledShowers, with_muon_collisions
from emshower.physics.showers.forerunners import from_forerunners
from emshower.physics.tracking.chains import build_chains
from emshower.physics.tracking.links import find_links

FILMS, SIDE, FIRST = range(40), 10_000, 20
X, Y, Z = 5000, 4000, (FIRST - 0.5) * PITCH


def leaving(rng, tx, ty, z=Z, films=range(FIRST, 40)):
    return line(rng, films, X - tx * z, Y - ty * z, tx, ty, error=0.5)


def described(rng, *parts):
    """The features of a start at X, Y and Z along z, by name."""
    rows = [noise(rng, 40_000, FILMS, SIDE), muons(rng, 60, FILMS, SIDE, 0.003), leaving(rng, 0, 0), *parts]
    stack = stacked(np.vstack(rows))
    around = starts.surroundings_of(stack, build_chains(find_links(stack, SETTINGS.neighbours), SETTINGS.chains))
    start = np.array([[X, Y, Z, 0, 0]]) - np.r_[stack.geometry.origin, 0, 0]
    return dict(zip(starts.NAMES, starts.describe_starts(around, start)[0], strict=True))


def test_a_lone_start_has_no_vertex_and_nothing_arrives():
    found = described(np.random.default_rng(0))
    assert found["vertex_tracks"] == found["on_axis_hits"] == found["near_arriving"] == 0
    assert found["tube_4um_film_2"] * found["efficiency"] == pytest.approx(1, abs=0.01)
    assert found["tube_4um_film_-6"] == pytest.approx(0, abs=0.01)


def test_the_tracks_of_a_vertex_are_counted_and_one_that_passes_by_is_not():
    rng = np.random.default_rng(1)
    own = [leaving(rng, tx, ty) for tx, ty in ((0.05, 0), (0.1, 0.08), (0.02, -0.15))]
    found = described(rng, *own, leaving(rng, -0.04, 0.05, films=range(5, 35)))
    assert (found["vertex_tracks"], found["vertex_penetrating"]) == (3, 3)
    assert abs(found["vertex_depth"]) < 0.1


def test_a_photon_points_back_to_its_vertex():
    rng = np.random.default_rng(2)
    found = described(rng, *(leaving(rng, tx, 0.05, Z - 6 * PITCH, range(FIRST - 6, 40)) for tx in (-0.1, 0.03, 0.1)))
    assert (found["vertex_tracks"], found["earlier_vertex_tracks"]) == (0, 3)
    assert found["earlier_vertex_depth"] == pytest.approx(-6, abs=0.2)


@pytest.mark.parametrize("distance", [0, 15])
def test_an_arriving_muon_is_measured_against_the_start(distance):
    rng = np.random.default_rng(3)
    found = described(rng, line(rng, FILMS, X + distance, Y, error=0.5))
    assert found["near_nearest_distance"] == pytest.approx(distance, abs=2.5)
    assert found["near_nearest_hits"] > 10
    assert (found["on_axis_hits"] > 10) == (distance == 0)


def test_neighbours_agree_with_brute_force():
    rng = np.random.default_rng(4)
    start = np.column_stack([rng.uniform(0, 1000, (60, 2)), rng.uniform(0, 30_000, 60), rng.normal(0, 0.01, (60, 2))])
    size = rng.lognormal(3, 1, 60)
    found = dict(zip(neighbours.NAMES, neighbours.describe_neighbours(start, size, PITCH).T, strict=True))
    depth = start[:, None, 2] - start[:, 2]  # of each row's start, along each column's axis
    off = np.linalg.norm(start[:, None, :2] - start[:, :2] - start[:, 3:] * depth[..., None], axis=2)
    density = size / (off**2 + neighbours.CORE**2) * (depth > -PITCH) * ~np.eye(60, dtype=bool)
    parent = np.where(density.any(axis=1), np.log(size[density.argmax(axis=1)] / size), neighbours.NONE)
    assert found["parent_size"] == pytest.approx(parent, abs=1e-5)
    pointing = np.where(depth > 0, off.T, off) < neighbours.POINTING[0] + neighbours.POINTING[1] * abs(depth)
    siblings = (pointing & (abs(depth) < neighbours.FLIGHT * PITCH)).sum(axis=1) - 1
    assert siblings.any()
    assert found["siblings"].tolist() == siblings.tolist()


def test_the_best_and_the_commonest_of_each_group_agree_with_brute_force():
    rng = np.random.default_rng(5)
    group, true, weight = rng.integers(-1, 6, 300), rng.integers(-1, 3, 300), rng.random(300)
    assert best_of_each(group, weight).tolist() == [int(np.argmax(weight * (group == k))) for k in range(6)]
    votes = np.array([[weight[(group == k) & (true == kind)].sum() for kind in range(-1, 3)] for k in range(6)])
    winner, _, share = majority(group, true, 6, weight)
    assert winner.tolist() == (votes.argmax(axis=1) - 1).tolist()
    assert share == pytest.approx(votes.max(axis=1) / votes.sum(axis=1))


@pytest.fixture(scope="module")
def bundled():
    return store.load(config.RESOURCES / "identity.h5", "identity", Identity)


def test_the_bundled_classifiers_know_todays_features(bundled):
    assert [forest.names for forest in bundled.cores] == [list(cores.GUESS_NAMES), list(cores.CORE_NAMES)]
    assert all(forest.names == list(causes.NAMES) for forest in bundled.causes)


def test_causes_add_up_and_an_incoming_shower_is_no_photon(bundled):
    rng = np.random.default_rng(6)
    values, developed = rng.lognormal(0, 2, (500, len(causes.NAMES))).astype(np.float32), rng.random(500) < 0.5
    found = causes.causes_of(values, developed, bundled.causes)
    assert sum(found[:4]) == pytest.approx(1)
    assert found.incoming[developed].all()
    assert (found.photon < found.electron)[found.incoming].all()
    assert (found.photon > found.electron).any()


@pytest.mark.parametrize(("aside", "tx", "film"), [(0, 0, FIRST - 5), (80, 0, FIRST), (0, 0.05, FIRST)])
def test_a_start_moves_to_a_lone_base_track_only_if_that_lies_on_its_axis(aside, tx, film):
    rng, z = np.random.default_rng(8), (FIRST - 5) * PITCH
    stack = stacked(np.vstack([noise(rng, 40_000, FILMS, SIDE), leaving(rng, 0, 0), [X + aside, Y, z, tx, 0]]))
    around = starts.surroundings_of(stack, build_chains(find_links(stack, SETTINGS.neighbours), SETTINGS.chains))
    start = np.array([[X, Y, Z, 0, 0]]) - np.r_[stack.geometry.origin, 0, 0]
    assert from_forerunners(around.scene, start, 12)[0, 2] == pytest.approx((film - 0.5) * PITCH)


def test_candidates_lead_the_list_and_an_incoming_shower_is_none():
    table = {
        "electron_probability": np.array([0.1, 0.6, 0.9, 0.99, 0.2]),
        "incoming": np.array([False, False, False, True, False]),
        "energy": np.array([900, 80, 60, 500, np.nan]),
    }
    assert candidates(table).tolist() == [False, True, True, False, False]
    assert ranked(table).tolist() == [2, 1, 0, 3, 4]


def test_a_vertex_with_a_muon_arriving_is_added_as_the_muons():
    distance, vertex = map(CAUSE_NAMES.index, ("near_nearest_distance", "vertex_tracks"))
    values = np.zeros((4, len(CAUSE_NAMES)), np.float32)
    values[:, distance], values[:, vertex] = [1, 20, 30, 30], [0, 0, 9, 0]
    showers = LabelledShowers(values, np.array([13, 13, 11, 11]), np.zeros(4, bool), np.ones(4))
    more = with_muon_collisions(showers, np.random.default_rng(0))
    assert more.cause.tolist() == [13, 13, 11, 11, 13]
    assert more.values[-1, [distance, vertex]].tolist() == [1, 9]
    assert more.weight[-1] == pytest.approx(2 * COLLISIONS)
