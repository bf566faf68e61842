"""A batch of simulated events: its collections as columns, and the true shower of each point."""

from typing import Any

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.tracks import BACKGROUND, ELECTRON, PHOTON, UNNAMED, Origins
from emshower.formats.tables.table import Columns
from emshower.formats.tracks.units import MICROMETRES

START, MOMENTUM = ("fStartX", "fStartY", "fStartZ"), ("fPx", "fPy", "fPz")
PARTICLE = (*START, *MOMENTUM, "fMotherId", "fPdgCode")
CM = MICROMETRES["cm"]


def flat(batch: dict[str, Any], prefix: str, names: tuple[str, ...]) -> tuple[Columns, I64]:
    """One collection's columns, and the event of each of their rows."""
    import awkward as ak

    counts = ak.to_numpy(ak.num(batch[prefix + names[0]]))
    columns = {name: ak.to_numpy(ak.flatten(batch[prefix + name])) for name in names}
    return columns, np.repeat(np.arange(len(counts)), counts)


def slopes(columns: Columns) -> tuple[F64, F64, F64]:
    """tx, ty and the momentum."""
    px, py, pz = (columns[name].astype(np.float64) for name in MOMENTUM)
    with np.errstate(all="ignore"):
        return px / pz, py / pz, np.sqrt(px**2 + py**2 + pz**2)


def _cascades(particles: Columns, event: I64, min_energy: float) -> tuple[I64, Columns]:
    """Each particle's cascade or BACKGROUND, and the cascades' origins: electrons and photons that no other made."""
    cascading = np.isin(np.abs(particles["fPdgCode"]), (ELECTRON, PHOTON))
    own = np.arange(len(event))
    mother = np.where(particles["fMotherId"] >= 0, np.searchsorted(event, event) + particles["fMotherId"], own)
    top = np.where(cascading & cascading[mother], mother, own)
    for _ in range(len(top).bit_length()):  # each round doubles the generations climbed
        top = top[top]
    tx, ty, energy = slopes(particles)
    starts = np.flatnonzero(cascading & (top == own) & (energy >= min_energy) & np.isfinite(tx + ty))
    cascade = np.full(len(event), BACKGROUND)
    cascade[starts] = np.arange(len(starts))
    x, y, z = (particles[name].astype(np.float64) * CM for name in START)
    origins = Origins(x, y, z, tx, ty, energy, particles["fPdgCode"].astype(np.int32))
    return cascade[top], {name: values[starts] for name, values in origins._asdict().items()} | {"event": event[starts]}


def point_showers(points: Columns, event: I64, batch: dict[str, Any], min_energy: float) -> tuple[I64, Columns]:
    particles, particle_event = flat(batch, "MCTrack.", PARTICLE)
    cascade, origins = _cascades(particles, particle_event, min_energy)
    # Soft particles are not stored, so their points have a shower only if their event has just one.
    first, last = (np.searchsorted(origins["event"], event, side) for side in ("left", "right"))
    shower = np.select([last == first, last == first + 1], [BACKGROUND, first], UNNAMED)
    stored = points["fTrackID"] >= 0
    shower[stored] = cascade[np.searchsorted(particle_event, event[stored]) + points["fTrackID"][stored]]
    del origins["event"]
    return shower, origins
