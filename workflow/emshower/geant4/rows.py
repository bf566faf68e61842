"""What goes into Geant4 and what comes out. Lengths are in mm, times in ns, and energies are kinetic, in GeV."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]

SHOT = np.dtype([("pdg", float), ("energy", float), ("start", float, 3), ("direction", float, 3)])
PARTICLE = np.dtype([*SHOT.descr, ("end", float, 3), ("end_energy", float), ("parent", float), ("from_decay", float)])
HIT = np.dtype(
    [*((name, float) for name in ("particle", "slab", "energy", "time")), ("at", float, 3), ("direction", float, 3)]
)


class Event(NamedTuple):
    """The fired particles come first, with the parent -1. Every other comes after its parent, whose row it names."""

    particles: Rows
    hits: Rows
