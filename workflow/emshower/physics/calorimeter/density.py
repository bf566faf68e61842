"""The energy density around each hit."""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.physics.clustering.metrics import Scaled
from emshower.physics.clustering.nearest import nearest

_NEIGHBOURS = 10


def surroundings(position: F64, size: F64, weight: F64) -> tuple[I32, F64, F64]:
    """For one event: each hit's nearest hits, their distances in cells, and its energy with a share of theirs."""
    rows, distances = nearest(np.column_stack([position, size]), Scaled(), _NEIGHBOURS)
    return rows, distances, weight + (weight[rows] * np.exp(-(distances**2))).sum(axis=1)


def density_units(position: F64, size: F64, weight: F64, power: float) -> F64:
    """Points for the energy-density-aware metric: cells count as larger where the event is denser than its median."""
    density = surroundings(position, size, weight)[2]
    return np.column_stack([position, size * np.clip((density / np.median(density)) ** power, 0.5, 2)])
