"""A brick laid out for reconstruction: film by film, in a local frame whose corner is near zero."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Mask


class BaseTracks(NamedTuple):
    """Tracks sorted by film, then by y. Film `f` holds `first[f]:first[f + 1]`; a lost film holds none.

    `chi2` is empty where the input has none. `row` is each track's place in its brick's input order.
    """

    x: F32
    y: F32
    z: F32
    tx: F32
    ty: F32
    chi2: F32
    row: I32
    first: I64

    def film(self) -> I32:
        """Each track's film."""
        return np.repeat(np.arange(len(self.first) - 1, dtype=np.int32), np.diff(self.first))


class Geometry(NamedTuple):
    """The films, and the box around the tracks. Lengths are micrometres in the local frame."""

    origin: F64  # add these x, y and z to reach the input's frame
    film_z: F32  # one per place in the stack; interpolated where the film is lost
    film_tracks: I64
    scanned: Mask  # False where the film is lost, or holds only strays
    pitch: float
    width: float  # tracks lie in 0 <= x <= width, strays aside
    height: float
    acceptance: float  # largest slope, strays aside
    density: float  # tracks per mm^2 per film, in a typical part of what was scanned
    background: float  # the same in its quiet parts, so without the showers
    has_chi2: bool


class Stack(NamedTuple):
    base_tracks: BaseTracks
    geometry: Geometry
    rows: int  # input rows, duplicates and strays included
    duplicates: I32  # shape (n, 2): an input row that was left out, and the row that stands for the same base track
    beam: int = 1  # -1 if the beam runs towards -z in the input, which is then mirrored here
    detector: str = ""  # the preset that the input's format belongs to, if any
    plate: I64 | None = None  # the input's number of each film, if it has any; -1 where that cannot be told
    cores_only: bool = False  # the input's format lists nothing else of a shower
