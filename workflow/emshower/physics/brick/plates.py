"""The input's own number of each film."""

from itertools import pairwise

import numpy as np

from emshower.data.arrays import I64
from emshower.data.stack import Stack
from emshower.data.tracks import Plates

UNKNOWN = -1


def film_plates(stack: Stack, plates: Plates) -> I64:
    """A lost film has a number too, if the numbers count on evenly through the gap."""
    geometry, numbers = stack.geometry, np.array(list(plates))
    z = stack.beam * np.array(list(plates.values())) - geometry.origin[2]
    distance = abs(geometry.film_z[:, None] - z)
    nearest = distance.argmin(axis=1)
    own = (distance.argmin(axis=0)[nearest] == np.arange(len(nearest))) & (geometry.film_tracks > 0)
    plate, known = np.where(own, numbers[nearest], UNKNOWN), np.flatnonzero(own)
    for before, after in pairwise(known):
        if abs(plate[after] - plate[before]) == after - before:
            plate[before:after] = np.linspace(plate[before], plate[after], after - before + 1)[:-1].round()
    return plate
