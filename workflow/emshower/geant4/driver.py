"""Fire particles into a stack of slabs. Lengths here are Geant4's own, millimetres."""

import atexit
import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.errors import InputError
from emshower.geant4.engine import engine

Rows = NDArray[np.void]

# The rows that engine.cc reads and writes. Energies are kinetic, in GeV, and times in ns.
SHOT = np.dtype([("pdg", float), ("energy", float), ("start", float, 3), ("direction", float, 3)])
PARTICLE = np.dtype([*SHOT.descr, ("end", float, 3), ("end_energy", float), ("parent", float), ("from_decay", float)])
HIT = np.dtype(
    [*((name, float) for name in ("particle", "slab", "energy", "time")), ("at", float, 3), ("direction", float, 3)]
)


class Slab(NamedTuple):
    """A plate across the z axis. Hits in a sensitive one are reported, with the slab's index in the list."""

    material: str  # a name in Geant4's NIST table
    density: float | None  # g/cm^3; None for the table's
    front: float
    thickness: float
    sensitive: bool


class Event(NamedTuple):
    """The fired particles come first, with the parent -1. Every other comes after its parent, whose row it names."""

    particles: Rows
    hits: Rows


def _rows(function: Any, dtype: np.dtype[np.void]) -> Rows:
    count = ctypes.c_long()
    address = function(count)
    return np.frombuffer(ctypes.string_at(address, count.value * dtype.itemsize), dtype)


class Simulator:
    """Geant4 with FTFP_BERT in a stack of slabs. Geant4 allows one to a process.

    A hit is a charged particle as it enters a sensitive slab or, with `deposits`, the energy that a step leaves there.
    Particles stop once their kinetic energy is below `stop_below` GeV.
    """

    def __init__(self, slabs: Sequence[Slab], half_width: float, stop_below: float, *, deposits: bool) -> None:
        self._engine = engine()
        for material, density, *place in slabs:
            if not self._engine.add_slab(material.encode(), density or 0, *place):
                raise InputError(f"Geant4 has no material {material!r}: use a NIST name, such as G4_Pb")
        self._engine.start(half_width, stop_below, deposits)
        atexit.register(self._engine.stop)

    def shot(self, particle: str, energy: float, start: Sequence[float], direction: Sequence[float]) -> Rows:
        """One row of SHOT, for a particle that is given by Geant4's name."""
        if not (pdg := self._engine.code_of(particle.encode())):
            raise InputError(f"Geant4 has no particle {particle!r}: use its names, such as e-, gamma or mu+")
        return np.array([(pdg, energy, start, direction)], SHOT)

    def fire(self, shots: Rows, seed: int, least_loss: float = -np.inf) -> Event | None:
        """Follow particles and all that they make. None, which is quick, if one loses less than `least_loss` GeV."""
        if not self._engine.fire(shots.ctypes.data, len(shots), seed, least_loss):
            return None
        return Event(_rows(self._engine.event_particles, PARTICLE), _rows(self._engine.event_hits, HIT))
