"""What reconstruction reports, in the input's frame and row order."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Mask

CAUSES = ("electron", "photon", "hadron", "muon")
CALLED = 0.5  # a probability from which a shower counts as of that kind


class Showers(NamedTuple):
    x: F64  # start point, um
    y: F64
    z: F64
    tx: F64
    ty: F64
    energy: F64  # GeV
    energy_error: F64
    tracks: I32
    confidence: F64  # probability that this is a shower of its own: not noise, a fragment or hadrons' tracks
    electron_probability: F64  # that an electron which no muon or collision made started it; these four add up to 1
    photon_probability: F64
    hadron_probability: F64
    muon_probability: F64
    vertex_tracks: I32  # other charged particles that leave its start
    contained: Mask
    incoming: Mask  # it began before the first film or outside the scanned area
    muon_start: Mask  # a muon is its likely cause
    beyond_library: Mask  # its energy lies outside the range of the library, and is extrapolated


class Reconstruction(NamedTuple):
    score: F32  # probability of belonging to a shower
    shower: I32  # row in `showers`, or -1
    showers: Showers
    verdict: str = ""  # that the brick is clean, or each of its problems with the remedy

    def __repr__(self) -> str:
        showers, members = self.showers, np.count_nonzero(self.shower >= 0)
        lines = [f"Reconstruction: {len(showers.x):,} shower(s), with {members:,} of the {len(self.score):,} tracks"]
        if len(known := showers.energy[np.isfinite(showers.energy)]):
            electrons = candidates(showers._asdict()).sum()
            lines.append(f"{known.min():,.1f} to {known.max():,.1f} GeV; {electrons:,} electron candidate(s)")
        lines += [self.verdict, "Fields: score, shower, showers, verdict. See shower_table and track_table."]
        return "\n  ".join(filter(None, lines))


def no_showers(tracks: int) -> Reconstruction:
    showers = Showers._make(np.empty(0) for _ in Showers._fields)
    return Reconstruction(np.zeros(tracks, np.float32), np.full(tracks, -1, np.int32), showers)


def rescaled(showers: Showers, scale: float) -> Showers:
    return showers._replace(energy=scale * showers.energy, energy_error=scale * showers.energy_error)


def candidates(showers: Mapping[str, Any]) -> Mask:
    """Which rows of a table of showers are likely electrons that began inside the scanned volume."""
    return np.asarray((showers["electron_probability"] >= CALLED) & ~showers["incoming"].astype(bool))


def likeliest_cause(showers: Mapping[str, Any]) -> I64:
    """Each row's place in CAUSES."""
    return np.asarray(np.nan_to_num([showers[f"{cause}_probability"] for cause in CAUSES]).argmax(axis=0))


def ranked(showers: Mapping[str, Any]) -> I64:
    """The rows in the order that users read them: electron candidates by their probability, then all by energy."""
    return np.lexsort((-showers["energy"], -np.round(showers["electron_probability"], 2) * candidates(showers)))
