"""Simulated single particles and the stack they crossed."""

from typing import NamedTuple

from emshower.data.arrays import F32, I16, I32, I64


class Library(NamedTuple):
    """Particle `i` left the true base tracks `offsets[i]:offsets[i + 1]`.

    It starts at x = y = 0, `depth` micrometres upstream of the film that `layer` calls 0.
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


class Volume(NamedTuple):
    """A scanned volume, in micrometres. `film_z` has one entry per place in the stack, NaN where the film is lost."""

    film_z: F32
    x_min: float
    x_max: float
    y_min: float
    y_max: float
