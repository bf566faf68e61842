"""How each film lies in its brick, and the formulas that take that out.

The formulas are plain numpy, and hold for arrays as for one track. So kernels compile them, and reports call them
without importing numba. Positions are x + iy in micrometres, in the local frame of the stack as it was read.
"""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64, Mask
from emshower.data.stack import BaseTracks, Geometry

RIGID = ("dx", "dy", "rotation", "dtx", "dty")
AFFINE = ("scale_x", "scale_y", "shear", "shrinkage", "dz")
FILM_MAP = np.dtype([(name, np.float64) for name in (*RIGID, *AFFINE)])
LINEAR_MAP = np.dtype(
    [*((name, np.complex128) for name in ("shift", "direct", "mirrored", "slope_shift", "tilt")), ("dz", np.float64)]
)
FILM_COLUMNS = (*RIGID, "matches", *AFFINE, "local_shift", "aligned_to", "broken")


class Distortion(NamedTuple):
    """What is left of each film's displacement after its affine map, in um, on a square grid from x = y = 0."""

    dx: F32  # by film, row and column
    dy: F32
    spacing: float


class Regions(NamedTuple):
    """Rectangles in which a film is not aligned although the rest of it is: um, in the frame of the results."""

    film: I64
    x_min: F64
    x_max: F64
    y_min: F64
    y_max: F64


class Alignment(NamedTuple):
    """Each film's measured residuals: micrometres, radians about the film's centre, and slopes."""

    dx: F64
    dy: F64
    rotation: F64
    dtx: F64
    dty: F64
    scale_x: F64  # the share by which lengths along x are too long
    scale_y: F64
    shear: F64
    shrinkage: F64  # the share by which slopes are too steep
    dz: F64  # how far the film lies behind its stated z
    local_shift: F64  # r.m.s. of `distortion` where the film's stiff tracks are
    matches: I64  # stiff tracks that align the film to `aligned_to`
    aligned_to: I64  # the film before, or an earlier one if that fails; -1 if there is none
    broken: Mask  # not aligned to an earlier film, although stiff tracks cross the films nearby
    efficiency: F64  # NaN where too few tracks cross the film
    distortion: Distortion
    regions: Regions
    applied: bool
    verdict: str

    def maps(self) -> Any:
        """A FILM_MAP record for each film."""
        return np.rec.fromarrays([getattr(self, name) for name in (*RIGID, *AFFINE)], dtype=FILM_MAP)


def no_distortion(films: int) -> Distortion:
    return Distortion(np.zeros((films, 2, 2), np.float32), np.zeros((films, 2, 2), np.float32), 1.0)


def unmeasured(films: int, verdict: str) -> Alignment:
    """The alignment of a brick of which nothing can be said."""
    return Alignment(
        **{name: np.zeros(films) for name in (*RIGID, *AFFINE)},
        local_shift=np.zeros(films),
        matches=np.zeros(films, np.int64),
        aligned_to=np.full(films, -1),
        broken=np.zeros(films, bool),
        efficiency=np.full(films, np.nan),
        distortion=no_distortion(films),
        regions=Regions(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0)),
        applied=False,
        verdict=verdict,
    )


def film_centre(geometry: Geometry) -> complex:
    return complex(geometry.width, geometry.height) / 2


def linear_maps(maps: Any, centre: complex) -> Any:
    """For each FILM_MAP record, the LINEAR_MAP that takes it out: shift back, turn back, then unstretch."""
    turn, start = np.exp(-1j * maps["rotation"]), centre + maps["dx"] + 1j * maps["dy"]
    result = np.empty(len(maps), LINEAR_MAP)
    result["direct"] = turn * (1 - (maps["scale_x"] + maps["scale_y"]) / 2)
    result["mirrored"] = turn.conj() * ((maps["scale_y"] - maps["scale_x"]) / 2 - 1j * maps["shear"])
    result["shift"] = centre - result["direct"] * start - result["mirrored"] * start.conj()
    result["tilt"] = turn / (1 + maps["shrinkage"])
    result["slope_shift"] = -result["tilt"] * (maps["dtx"] + 1j * maps["dty"])
    result["dz"] = maps["dz"]
    return result


def mapped(position: Any, z: Any, slope: Any, film: Any) -> tuple[Any, Any, Any]:
    """Position, z and slope after a film's LINEAR_MAP."""
    slope = film["slope_shift"] + film["tilt"] * slope
    position = film["shift"] + film["direct"] * position + film["mirrored"] * position.conjugate()
    return position, z + film["dz"], slope


def grid_cell(position: Any, spacing: float, rows: int, columns: int) -> tuple[Any, Any, Any, Any]:
    """The row and column of a position's cell, and how far up and across it lies there. Edges extend outwards."""
    y = np.minimum(np.maximum(position.imag / spacing, 0.0), rows - 1.000001)
    x = np.minimum(np.maximum(position.real / spacing, 0.0), columns - 1.000001)
    row, column = np.int64(y), np.int64(x)
    return row, column, y - row, x - column


def interpolated(nodes: Any, film: Any, cell: tuple[Any, Any, Any, Any]) -> Any:
    """A film's value within a `grid_cell`, from those at the four corners."""
    row, column, up, across = cell
    below = (1 - across) * nodes[film, row, column] + across * nodes[film, row, column + 1]
    above = (1 - across) * nodes[film, row + 1, column] + across * nodes[film, row + 1, column + 1]
    return (1 - up) * below + up * above


def corrected(tracks: BaseTracks, geometry: Geometry, alignment: Alignment) -> BaseTracks:
    """Some tracks of the stack with that `geometry`, where reconstruction sees them, in the same order and frame."""
    if not alignment.applied:
        return tracks
    film, (dx, dy, spacing) = tracks.film(), alignment.distortion
    maps = linear_maps(alignment.maps(), film_centre(geometry))[film]
    position, slope = tracks.x + 1j * tracks.y, tracks.tx + 1j * tracks.ty
    position, z, slope = mapped(position, tracks.z, slope, maps)
    cell = grid_cell(position, spacing, *dx.shape[1:])
    position -= interpolated(dx + 1j * dy, film, cell)
    return tracks._replace(x=position.real, y=position.imag, z=z, tx=slope.real, ty=slope.imag)
