"""The hits that single particles leave in a sampling calorimeter."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import geant4_pybind as g4
import numpy as np

from emshower.data.hits import ShowerLibrary
from emshower.geant4.driver import Shot, Simulator, Slab, particle_rng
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
    deposits: dict[tuple[int, int, int], float] = defaultdict(float)

    def on_step(step: Any) -> None:
        deposit = step.GetTotalEnergyDeposit()
        if deposit and (start := step.GetPreStepPoint()).GetGlobalTime() < settings.time_window * g4.ns:
            layer = start.GetTouchable().GetCopyNumber() // 2
            # A neutral particle deposits where its step ends, a charged one all along it.
            end = step.GetPostStepPoint().GetPosition()
            at = (start.GetPosition() + end) / 2 if start.GetCharge() else end
            cell = layers[layer].cell
            deposits[layer, math.floor(at.x / cell), math.floor(at.y / cell)] += deposit / g4.GeV

    simulator = Simulator(slabs, settings.half_width, settings.stop_below, on_step)
    primaries, hits, offsets = [], [], [0]
    for index in indices:
        rng = particle_rng(seed, index)
        energy = settings.min_energy * (settings.max_energy / settings.min_energy) ** rng.random()
        tx, ty = rng.normal(0, settings.slope_spread, 2)
        x, y = rng.random(2) * layers[0].cell
        deposits.clear()
        particle = settings.particles[index % len(settings.particles)]
        pdg = simulator.fire(Shot(particle, energy, (x, y, -1.0), (tx, ty, 1.0)), rng)
        for (layer, column, row), deposit in sorted(deposits.items()):
            if deposit >= layers[layer].threshold:
                hits.append((layer, column, row, deposit * layers[layer].weight))
        if len(hits) > offsets[-1]:
            primaries.append((pdg, energy))
            offsets.append(len(hits))
    codes, energies = np.reshape(primaries, (-1, 2)).T
    hit_layer, hit_column, hit_row, hit_energy = np.reshape(hits, (-1, 4)).T
    return ShowerLibrary(
        layer_z=np.array([slab.front + slab.thickness / 2 for slab in slabs if slab.sensitive]),
        layer_cell=np.array([section.cell for section in layers]),
        pdg=codes.astype(np.int32),
        particle_energy=energies.astype(np.float32),
        offsets=np.array(offsets),
        layer=hit_layer.astype(np.int16),
        column=hit_column.astype(np.int16),
        row=hit_row.astype(np.int16),
        energy=hit_energy.astype(np.float32),
    )
