"""The background of a brick, by film, place and slope, and what it says about the scan."""

from typing import NamedTuple

from emshower.data.arrays import F32, F64, I32


class Axis(NamedTuple):
    """The cells along x or y, in um. Stretches that hold no track have none, so far-apart areas cost no memory."""

    per_step: float  # steps in one um
    cell: I32  # per step from one before `edges[0]`: its cell, or -1
    edges: F64  # where each cell begins, and where the last one ends


class Background(NamedTuple):
    """Unrelated tracks per mm^2 are `coverage` x (`level` x `place` + `fog`), and `slopes` spreads them in slope.

    Maps are indexed by film, y cell and x cell. The last cell along each axis, -1, stands for everywhere else.
    """

    x: Axis
    y: Axis
    level: F32  # per film, relative to a typical one
    place: F32  # per mm^2 in a typical film; `typical` where nothing was scanned
    fog: F32  # per mm^2, as a track in the fog sees it
    coverage: F32  # the share of the cell that was scanned
    slopes: F32  # per bin of tx and ty: the density over that of an even disc of slopes
    typical: float  # per mm^2 per film


class FogSpot(NamedTuple):
    """A patch with far more unrelated tracks than its surroundings. Films count from 0, as in `Geometry.film_z`."""

    first_film: int
    last_film: int
    x: float  # its centre, in um in the input's frame
    y: float
    area: float  # mm^2, on the film where it is largest
    factor: float  # its density over the usual one


class Scan(NamedTuple):
    """What was scanned. A brick with no background shows no outline, and gets the box around its tracks."""

    area: float  # mm^2, on a typical film
    areas: int  # separate ones
    fog: list[FogSpot]
