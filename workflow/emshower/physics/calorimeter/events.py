"""Put hits in an order of their own, and give each the size of its cell."""

import itertools

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.data.hits import Events, Hits
from emshower.physics.calorimeter.cells import cell_sizes, listed_sizes


def arrange(hits: Hits, cell_size: str | float | tuple[tuple[int, float], ...]) -> Events:
    """`cell_size` is "auto", one size, or pairs of a first layer and a size. Without z, layers are a cell apart."""
    layer = np.full(len(hits.x), -1) if hits.layer is None else hits.layer
    z = layer.astype(np.float64) if hits.z is None else hits.z
    row = np.lexsort((layer, hits.energy, hits.x, hits.y, z, hits.event))
    event, layer, position = hits.event[row], layer[row], np.column_stack([hits.x[row], hits.y[row], z[row]])
    starts = np.ones(len(row), bool)
    starts[1:] = event[1:] != event[:-1]
    number, offsets = event[starts], np.append(np.flatnonzero(starts), len(row))

    if isinstance(cell_size, tuple):
        if hits.layer is None:
            raise InputError("calorimeter.cell_size lists layers, but the hits have none; give one size, or auto")
        size = listed_sizes(layer, cell_size)
    elif cell_size != "auto" or not len(row):
        size = np.full(len(row), cell_size if len(row) else 0, np.float64)
    else:
        if hits.z is None:  # Distances between layers mean nothing yet, so each is measured alone.
            starts[1:] |= layer[1:] != layer[:-1]
        size = cell_sizes(position, np.append(np.flatnonzero(starts), len(row)), None if hits.layer is None else layer)
    if hits.z is None and len(row):
        position[:, 2] *= size.min()
    return Events(number, offsets, row, position, hits.energy[row], layer, size)


def batches(events: Events, hits: int = 16384) -> list[range]:
    """Runs of whole events with about this many hits: the work that is handed to one thread."""
    count = len(events.number)
    edges = np.unique(np.append(np.searchsorted(events.offsets, np.arange(0, events.offsets[-1], hits)), count))
    return [range(*pair) for pair in itertools.pairwise(edges)]


def event_of_hits(events: Events) -> I64:
    """Each hit's event, as an index into `events.number`."""
    return np.repeat(np.arange(len(events.number)), np.diff(events.offsets))


def weights(events: Events) -> F64:
    """Energies in units of the median hit's, so that any unit will do. A hit of no energy weighs next to nothing."""
    positive = events.energy[events.energy > 0]
    return np.maximum(events.energy / (np.median(positive) if len(positive) else 1), 1e-3)
