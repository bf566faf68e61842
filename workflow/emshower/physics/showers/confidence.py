"""Learn whether a seed that has been given its tracks is a shower of its own."""

import numpy as np

from emshower.data.arrays import F32, Mask
from emshower.data.models import Forest
from emshower.physics.learning.boosting import fit_small
from emshower.physics.showers.growing import YIELD
from emshower.physics.showers.seeds import FEATURES

SIGNS = FEATURES | dict.fromkeys(YIELD, 1)
NEIGHBOURHOOD = ("own_share", "parent_axis_distance", "parent_density", "parent_depth", "muon_distance")
SMALL = 20  # base tracks; the simulation counts a cascade as a shower from this size, and a knock-on seldom reaches it


def fit_confidence(values: F32, own: Mask, seed: int) -> Forest:
    """`values` are the SIGNS of seeds, and `own` marks the true showers.

    Most false seeds are pieces of a shower, so a model could take any lone seed for true, such as a knock-on electron.
    Hence the small ones, if below every true shower too, are also shown to it in a true shower's neighbourhood.
    """
    names = list(SIGNS)
    size, columns = values[:, names.index("tracks")], [names.index(name) for name in NEIGHBOURHOOD]
    lone = values[(size < size[own].min(initial=np.log1p(SMALL))) & own.any()]
    if len(lone):
        lone[:, columns] = np.median(values[own][:, columns], axis=0)
    return fit_small(np.concatenate([values, lone]), np.append(own, np.zeros(len(lone), bool)), SIGNS, seed)
