"""The truth about a simulated brick."""

from typing import NamedTuple

from emshower.data.arrays import F64, Mask


class TrueFilms(NamedTuple):
    """The truth about a simulated brick's films: micrometres, radians about the film's centre, and slopes."""

    z: F64
    lost: Mask
    dx: F64
    dy: F64
    rotation: F64
    dtx: F64
    dty: F64
