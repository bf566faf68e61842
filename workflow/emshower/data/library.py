"""Simulated particles and events, and the stack they crossed."""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I16, I32, I64, Mask

TRACK_COLUMNS = ("layer", "x", "y", "tx", "ty")
ENTRY_COLUMNS: dict[str, Any] = {
    "pdg": np.int32,
    **dict.fromkeys(("energy", "depth", "primary_tx", "primary_ty", "weight"), np.float32),
    "follows": bool,
    **dict.fromkeys(("start_x", "start_y"), np.float32),
    "vertex_tracks": np.int32,
}


class Library(NamedTuple):
    """Entry `i` holds the true base tracks `offsets[i]:offsets[i + 1]`.

    An event is a run of entries. The first has its kind as `pdg`, its energy and its direction, and starts at
    x = y = 0, `depth` micrometres upstream of the film that `layer` calls 0. In a shower library, that is all. Else it
    holds the tracks outside cascades, and each cascade `follows` with its own start and with its cause as `pdg`.
    """

    pitch: float
    films: int
    offsets: I64
    layer: I16
    x: F32
    y: F32
    tx: F32
    ty: F32
    pdg: I32
    energy: F32
    depth: F32
    primary_tx: F32
    primary_ty: F32
    weight: F32  # how common the event is; 0 in the tail, which only extends the range of energies
    follows: Mask
    start_x: F32
    start_y: F32
    vertex_tracks: I32


class Libraries(NamedTuple):
    """What a brick is made from. One that it does not need may be left out."""

    showers: Library
    muons: Library | None = None
    events: Library | None = None


def unrelated(count: int) -> dict[str, Any]:
    """The last five columns of a library of equally common particles, which no cascade follows."""
    blank = {name: np.zeros(count, ENTRY_COLUMNS[name]) for name in ("follows", "start_x", "start_y", "vertex_tracks")}
    return {"weight": np.ones(count, np.float32), **blank}


def first_entries(library: Library, count: int) -> Library:
    tracks = {name: getattr(library, name)[: library.offsets[count]] for name in TRACK_COLUMNS}
    entries = {name: getattr(library, name)[:count] for name in ENTRY_COLUMNS}
    return library._replace(offsets=library.offsets[: count + 1], **tracks, **entries)


def bulk(library: Library) -> Library:
    """The library without its tail."""
    return first_entries(library, int(np.count_nonzero(library.weight)))


class Interactions(NamedTuple):
    """Neutrino event `i` made the particles `offsets[i]:offsets[i + 1]`. GeV, and micrometres from its vertex."""

    kind: I32
    energy: F64
    tx: F64
    ty: F64
    weight: F64
    offsets: I64
    pdg: I32
    mother: I32  # a number that the products of one decay share
    kinetic_energy: F64
    momentum: F64  # rows of x, y and z
    start: F64


class Volume(NamedTuple):
    """A scanned volume, in micrometres. `film_z` has one entry per place in the stack, NaN where the film is lost."""

    film_z: F32
    x_min: float
    x_max: float
    y_min: float
    y_max: float
