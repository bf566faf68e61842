"""Events made by laying library particles over each other."""

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.data.hits import Hits, ShowerLibrary
from emshower.settings.calorimeter import OverlaySettings

_HELD_OUT = 5  # Every fifth particle is kept for simulated samples, and the joining network never sees it.


def library_part(library: ShowerLibrary, training: bool) -> I64:
    return np.flatnonzero((np.arange(len(library.pdg)) % _HELD_OUT > 0) == training)


def overlay(
    library: ShowerLibrary, particles: I64, spread: float, rng: np.random.Generator, cell: F64
) -> tuple[Hits, I64]:
    """One event, read out in cells of size `cell` by layer, and each hit's particle: the one that gave it most.

    Each particle is turned or mirrored at random, and enters anywhere in a square of side `spread`.
    """
    counts = np.diff(library.offsets)[particles]
    rows = np.concatenate([np.arange(*library.offsets[k : k + 2]) for k in particles])
    owner = np.repeat(np.arange(len(particles)), counts)
    layer, energy = library.layer[rows].astype(np.int64), library.energy[rows].astype(np.float64)
    xy = (np.column_stack([library.column[rows], library.row[rows]]) + 0.5) * library.layer_cell[layer, None]
    xy = np.where(rng.integers(2, size=(len(particles), 1))[owner], xy, xy[:, ::-1])
    coarsest = library.layer_cell.max()  # Whole steps of it keep a shower's sections in line.
    shift = coarsest * np.rint(rng.uniform(-spread / 2, spread / 2, (len(particles), 2)) / coarsest)
    xy = xy * rng.choice([-1, 1], (len(particles), 2))[owner] + shift[owner]
    column, row = np.floor(xy / cell[layer, None]).T
    order = np.lexsort((-energy, column, row, layer))
    starts = np.flatnonzero(np.diff(np.array([layer, row, column])[:, order], prepend=-1).any(axis=0))
    first = order[starts]
    layer, size = layer[first], cell[layer[first]]
    x, y, total = (column[first] + 0.5) * size, (row[first] + 0.5) * size, np.add.reduceat(energy[order], starts)
    return Hits(np.zeros(len(first), np.int64), x, y, library.layer_z[layer], total, layer), owner[first]


def simulate_events(library: ShowerLibrary, settings: OverlaySettings, rng: np.random.Generator) -> tuple[Hits, I64]:
    pool = library_part(library, training=False)
    energy = library.particle_energy[pool]
    pool = pool[(energy >= settings.min_energy) & (energy <= settings.max_energy)]
    pool = pool if settings.pdg is None else pool[np.isin(library.pdg[pool], settings.pdg)]
    if settings.min_particles > settings.max_particles:
        raise InputError("calorimeter.simulate: min_particles is above max_particles; lower it")
    if len(pool) < settings.max_particles:
        raise InputError(
            f"calorimeter.simulate: the library has {len(pool)} particles of these kinds and energies, and an event "
            f"may need {settings.max_particles}; widen pdg, min_energy or max_energy"
        )
    events = []
    for number in range(settings.events):
        particles = rng.choice(pool, rng.integers(settings.min_particles, settings.max_particles + 1), replace=False)
        hits, owner = overlay(library, particles, settings.spread, rng, library.layer_cell)
        events.append((*hits._replace(event=hits.event + number), owner))
    *columns, owner = map(np.concatenate, zip(*events, strict=True))
    return Hits(*columns), owner
