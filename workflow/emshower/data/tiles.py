"""A large brick cut into tiles, and what each of them gives. Micrometres and slopes, in the input's frame."""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import Regions
from emshower.data.arrays import F32, F64, I32, I64, Ints, Mask
from emshower.data.results import Showers


class Window(NamedTuple):
    """A rectangle at depth `z`, drawn through the whole stack along a direction. Its edges may be infinite."""

    x_min: float
    x_max: float
    y_min: float
    y_max: float
    z: float
    tx: float
    ty: float

    def __str__(self) -> str:
        return "x {:.0f} to {:.0f}, y {:.0f} to {:.0f} um".format(*self[:4])

    def grown(self, margin: float) -> "Window":
        x_min, x_max, y_min, y_max, *direction = self
        return Window(x_min - margin, x_max + margin, y_min - margin, y_max + margin, *direction)

    def projected(self, x: Any, y: Any, z: Any) -> tuple[Any, Any]:
        """Where points lie in the rectangle's plane."""
        depth = z - self.z
        return x - self.tx * depth, y - self.ty * depth

    def holds(self, x: Any, y: Any, z: Any) -> Any:
        """A point on the edge between two windows is in one of them."""
        u, v = self.projected(x, y, z)
        return (u >= self.x_min) & (u < self.x_max) & (v >= self.y_min) & (v < self.y_max)

    def clearance(self, x: Any, y: Any, z: Any) -> Any:
        """How far inside points lie; negative outside."""
        u, v = self.projected(x, y, z)
        return np.minimum(np.minimum(u - self.x_min, self.x_max - u), np.minimum(v - self.y_min, self.y_max - v))


def square(x: float, y: float, z: float, tx: float, ty: float, half: float) -> Window:
    """The window around an axis."""
    return Window._make(map(float, (x, x, y, y, z, tx, ty))).grown(float(half))


class Tiling(NamedTuple):
    """Tiles share out the whole plane, so the outer ones have no outer edge. They lean along the beam."""

    boxes: F64  # a row of x_min, x_max, y_min and y_max for each
    z: float
    tx: float
    ty: float
    margin: float
    side: float  # of the largest window that memory allows
    sample: Window  # where the films, their coarse alignment and a model are measured
    extent: Window  # around the tracks, strays aside

    def tile(self, number: int) -> Window:
        x_min, x_max, y_min, y_max = self.boxes[number].tolist()
        return Window(x_min, x_max, y_min, y_max, self.z, self.tx, self.ty)

    def owner(self, x: float, y: float, z: float) -> int:
        """The tile that holds a point."""
        u, v = self.tile(0).projected(x, y, z)
        x_min, x_max, y_min, y_max = self.boxes.T
        return int(np.argmax((u >= x_min) & (u < x_max) & (v >= y_min) & (v < y_max)))


class Members(NamedTuple):
    """The tracks of some showers, by ascending row of the input. A track that two showers claim stands twice."""

    row: I64
    shower: I32
    score: F32

    @classmethod
    def none(cls) -> "Members":
        return cls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))


class RowScores(NamedTuple):
    row: Ints  # ascending; in 32 bits where the brick's allow
    score: F32


class TileSummary(NamedTuple):
    film_tracks: I64
    owned: Mask  # for each shower: its start lies in the tile
    refusal: str = ""
    showers: Showers | None = None  # those that start in the tile, or may; neighbours can report the same ones
    unaligned: Regions | None = None
    problems: tuple[str, ...] = ()
    detector: str = ""  # this and the next are of the model that was used
    library_energies: bool = False
    followed: int = 0  # showers that needed a window of their own


class TileResult(NamedTuple):
    summary: TileSummary
    scores: RowScores  # of the tile's own tracks, where not 0; NaN if it was refused
    members: Members
