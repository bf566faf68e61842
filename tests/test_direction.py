import numpy as np
import pytest
from physics_helpers import SETTINGS, line, muons, noise, tracks
from simulation_helpers import brick_of

from emshower.data.tracks import Brick, mirrored
from emshower.physics.brick import direction
from emshower.physics.brick.direction import BACKWARDS, backwards_significance
from emshower.physics.tracking.chains import build_chains
from emshower.steps import Products


def chains_of(tracks, sign=1):
    links = Products(SETTINGS, brick=Brick(mirrored(tracks, sign)))["links"]
    return build_chains(links, SETTINGS.chains)


@pytest.mark.parametrize("detector", ["opera", "snd"])
@pytest.mark.parametrize("name", "abc")
def test_three_showers_among_fakes_and_muons_tell_the_direction(detector, name):
    brick = brick_of(name=name, detector=detector, fakes=5, muons=1, muon_showers=False, lost_films=3)
    assert backwards_significance(chains_of(brick.tracks)) < 0
    assert backwards_significance(chains_of(brick.tracks, -1)) > BACKWARDS


def test_unrelated_tracks_give_a_standard_normal_significance():
    found = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = muons(rng, 800, range(8), side=10_000)
        rows = rows[(abs(rows[:, :2] - 5000) < 2500).all(axis=1)]  # where as many come in as go out
        found.append(backwards_significance(chains_of(tracks(rows))))
    assert abs(np.mean(found)) < 0.6
    assert 0.7 < np.std(found) < 1.3


@pytest.mark.parametrize("count", [1, 500])
def test_a_brick_without_linked_tracks_says_nothing(count):
    assert backwards_significance(chains_of(tracks(noise(np.random.default_rng(0), count, 5)))) == 0


def test_the_votes_equal_those_of_all_pairs():
    rng = np.random.default_rng(1)
    bundle = [line(rng, range(6, 12), *rng.normal(0, 100, 2), *rng.normal(0, 0.03, 2)) for _ in range(12)]
    chains = chains_of(tracks(np.vstack([*bundle, noise(rng, 300, 18)])))  # it starts inside, so it is no muon beam
    found, number, reach = chains.links.tracks, chains.linked.number, 300.0
    at, slope = (np.subtract.outer(z, z) for z in (found.x + 1j * found.y, found.tx + 1j * found.ty))
    near = np.equal.outer(found.z, found.z) & (abs(at) < reach) & (abs(slope) > direction.LEAST_ANGLE)
    rank = chains.linked.length[number] * len(number) + number
    near &= np.less.outer(rank, rank) & (abs(slope) < direction.WIDEST_ANGLE)
    expected = np.bincount(number, (near * np.cos(np.angle(at) - np.angle(slope)) ** 3).sum(axis=1))
    assert expected.any()
    assert direction._opening(found, number, chains.linked.length, reach) == pytest.approx(expected, abs=1e-3)
