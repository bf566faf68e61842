"""Two seeds of one shower, against sums over every pair of seeds."""

import numpy as np
import pytest
from scipy.special import expit, logit

from emshower.physics.showers.claiming import Pairs
from emshower.physics.showers.twins import FAINT, SHARED, twins


def found(table, spared=()):
    """`table` holds probabilities, with a row for each track and a column for each seed."""
    track, shower = (index.astype(np.int32) for index in np.nonzero(table))
    odds, total = logit(table[track, shower]).astype(np.float32), np.ones(len(table), np.float32)
    return twins(Pairs(track, shower, odds, total), odds, np.isin(np.arange(table.shape[1]), spared)).tolist()


def test_the_smaller_of_two_seeds_that_are_sure_of_the_same_tracks_is_a_twin():
    table = np.repeat([[0.9, 0.9, 0], [0, 0.9, 0.1], [0, 0.1, 0.9]], [60, 20, 50], axis=0)
    assert found(table) == [True, False, False]
    assert found(table, spared=[0]) == [False, False, False]


def test_real_showers_that_share_their_outer_tracks_are_no_twins():
    share = np.linspace(0.01, 0.99, 200)
    assert found(np.column_stack([share, 1 - share])) == [False, False]


@pytest.mark.parametrize("seed", range(5))
def test_twins_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    table = rng.uniform(0.01, 0.99, (300, 12)) * (abs(rng.random((300, 1)) - rng.random(12)) < rng.uniform(0, 0.2, 12))
    counted, kept = table * (table > expit(FAINT)), []
    for own in np.argsort(-(counted**2).sum(axis=0)):
        if all(counted[:, own] @ counted[:, other] <= SHARED * counted[:, own] @ counted[:, own] for other in kept):
            kept.append(own)
    assert len(kept) < 12
    assert found(table) == [own not in kept for own in range(12)]
