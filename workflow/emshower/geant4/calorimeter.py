"""The hits that single particles leave in a sampling calorimeter."""

from collections.abc import Iterable

import numpy as np

from emshower.data.hits import ShowerLibrary
from emshower.geant4.driver import Simulator, Slab
from emshower.geant4.spectra import next_seed, particle_rng
from emshower.settings.calorimeter import CalorimeterGeant4


def _slabs(settings: CalorimeterGeant4) -> list[Slab]:
    """Each layer's absorber, then its sensor. The front face is at z = 0."""
    slabs, front = [], 0.0
    for section in settings.sections:
        for _ in range(section.layers):
            slabs.append(Slab(section.absorber, None, front, section.absorber_thickness, sensitive=False))
            front += section.absorber_thickness
            slabs.append(Slab(section.sensor, None, front, section.sensor_thickness, sensitive=True))
            front += section.sensor_thickness + section.gap
    return slabs


def simulate_showers(settings: CalorimeterGeant4, indices: Iterable[int], seed: int) -> ShowerLibrary:
    """Fire the particles `indices` at the middle of the front face, and keep those that leave a hit."""
    slabs = _slabs(settings)
    layers = [section for section in settings.sections for _ in range(section.layers)]
    cell, threshold, weight = np.array([(layer.cell, layer.threshold, layer.weight) for layer in layers]).T
    simulator = Simulator(slabs, settings.half_width, settings.stop_below, deposits=True, ancestry=False)
    primaries, hits = [], []
    for index in indices:
        rng = particle_rng(seed, index)
        energy = settings.min_energy * (settings.max_energy / settings.min_energy) ** rng.random()
        tx, ty = rng.normal(0, settings.slope_spread, 2)
        x, y = rng.random(2) * cell[0]
        shot = simulator.shot(settings.particles[index % len(settings.particles)], energy, (x, y, -1), (tx, ty, 1))
        event = simulator.fire(shot, next_seed(rng))
        assert event is not None
        steps = event.hits[event.hits["time"] < settings.time_window]
        layer = steps["slab"].astype(np.int64) // 2
        places = np.column_stack([layer, np.floor(steps["at"][:, :2] / cell[layer, None])]).astype(np.int64)
        places, which = np.unique(places, axis=0, return_inverse=True)
        deposit, layer = np.bincount(which, steps["energy"]), places[:, 0]
        if (seen := deposit >= threshold[layer]).any():
            primaries.append((shot[0]["pdg"], energy))
            hits.append(np.column_stack([places, deposit * weight[layer]])[seen])
    codes, energies = np.reshape(primaries, (-1, 2)).T
    hit_layer, hit_column, hit_row, hit_energy = np.concatenate([np.empty((0, 4)), *hits]).T
    return ShowerLibrary(
        layer_z=np.array([slab.front + slab.thickness / 2 for slab in slabs if slab.sensitive]),
        layer_cell=cell,
        pdg=codes.astype(np.int32),
        particle_energy=energies.astype(np.float32),
        offsets=np.cumsum([0, *map(len, hits)]),
        layer=hit_layer.astype(np.int16),
        column=hit_column.astype(np.int16),
        row=hit_row.astype(np.int16),
        energy=hit_energy.astype(np.float32),
    )
