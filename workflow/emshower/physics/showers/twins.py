"""Two seeds of one shower, as where it came from outside and its first tracks lie apart."""

import numpy as np

from emshower.data.arrays import F32, Mask
from emshower.physics.clustering.groups import equal_pairs
from emshower.physics.learning.forest import logistic
from emshower.physics.showers.claiming import Pairs
from emshower.physics.showers.seeds import Seeds
from emshower.physics.showers.sharing import CERTAIN

# A track's probabilities for two real showers add up to 1 at most, so their products stay below half the smaller
# shower's squares. Each of two twins takes the same tracks for its own.
SHARED = 0.6
FAINT = -3.0  # log-odds; a pair less likely than this adds nothing to those sums
NOTHING = 1e-3  # tracks


def without_twins(seeds: Seeds, pairs: Pairs, odds: F32) -> tuple[Seeds, F32, Mask]:
    """The seeds and the pairs' log-odds once the twins claim nothing, and which those are.

    Twins would share their tracks, and each would look like a piece of the other, so that both may be lost.
    """
    twin = twins(pairs, odds, seeds.dense > 0)
    axes = seeds.axes._replace(size=np.where(twin, NOTHING, seeds.axes.size))
    return seeds._replace(axes=axes), np.where(twin[pairs.shower], np.float32(-CERTAIN), odds), twin


def twins(pairs: Pairs, odds: F32, spared: Mask) -> Mask:
    """The seeds whose tracks are as surely those of a larger seed that is no twin itself. The `spared` are none."""
    rows, count = np.flatnonzero(odds > FAINT), len(spared)
    shower, probability = pairs.shower[rows], logistic(odds[rows])
    size = np.bincount(shower, probability**2, count)
    order = np.argsort(-size, kind="stable")
    rank, (a, b) = np.argsort(order)[shower], equal_pairs(pairs.track[rows])
    key, which = np.unique(np.maximum(rank[a], rank[b]) * count + np.minimum(rank[a], rank[b]), return_inverse=True)
    products = np.bincount(which, probability[a] * probability[b])
    small, large = order[key // count], order[key % count]
    alike, twin = (products > SHARED * size[small]) & ~spared[small], np.zeros(count, bool)
    for own, other in zip(small[alike], large[alike], strict=True):
        twin[own] |= not twin[other]
    return twin
