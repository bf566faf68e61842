"""Two seeds of one shower, as where it came from outside and its first tracks lie apart."""

import numpy as np
from scipy import sparse

from emshower.data.arrays import F32, Mask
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
    rows = np.flatnonzero(odds > FAINT)
    table = sparse.csr_array(
        (logistic(odds[rows]), (pairs.track[rows], pairs.shower[rows])), (len(pairs.total), len(spared))
    )
    products = (table.T @ table).tocoo()
    size, (small, large) = products.diagonal(), products.coords
    alike = ((size[large] > size[small]) | ((size[large] == size[small]) & (large < small))) & ~spared[small]
    alike = np.flatnonzero(alike & (products.data > SHARED * size[small]))
    twin = np.zeros(len(spared), bool)
    for k in alike[np.argsort(-size[small[alike]], kind="stable")]:
        twin[small[k]] |= not twin[large[k]]
    return twin
