"""Read the background map. Positions are um in the stack's frame."""

import numpy as np
from numba.extending import register_jitable

from emshower.data.arrays import F32, F64, I32, Floats, Ints, Mask, Real
from emshower.data.background import Axis, Background
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import INLINED, inline, kernel

FINEST_SLOPE, SLOPE_SPAN, SLOPE_BINS = 0.02, 4.6, 24  # bins that widen away from slope 0
SLOPE_EDGES = FINEST_SLOPE * np.sinh(np.linspace(-SLOPE_SPAN, SLOPE_SPAN, SLOPE_BINS + 1))
_STEPS = 2048  # per unit slope, in a table that spares every look-up a logarithm
_SLOPE_BIN = np.searchsorted(SLOPE_EDGES[1:-1], (np.arange(-_STEPS, _STEPS) + 0.5) / _STEPS).astype(np.uint8)
SCANNED = 0.7  # coverage from which a track counts as visible; a cell that an edge cuts mostly gets the doubt
WIDEST_RIM = 10  # cells, by which a scan's outline may leave its rectangle, as a tile's does that leans along a beam


@inline
def cell_of(axis: Axis, position: Real) -> int:
    return axis.cell[min(max(int((position - axis.edges[0]) * axis.per_step + 1), 0), len(axis.cell) - 1)]


@inline
def slope_bin(slope: Real) -> int:
    return _SLOPE_BIN[min(max(int((slope + 1) * _STEPS), 0), 2 * _STEPS - 1)]


@inline
def density_at(background: Background, film: int, x: Real, y: Real) -> float:
    """Unrelated tracks per mm^2 around a track, whose presence shows that the place was scanned."""
    row, column = cell_of(background.y, y), cell_of(background.x, x)
    return background.level[film] * background.place[row, column] + background.fog[film, row, column]


@inline
def coverage_at(background: Background, film: int, x: Real, y: Real) -> float:
    return background.coverage[film, cell_of(background.y, y), cell_of(background.x, x)]


@inline
def crowding_at(background: Background, tx: Real, ty: Real) -> float:
    return background.slopes[slope_bin(tx), slope_bin(ty)]


@register_jitable(**INLINED)
def phase_density(geometry: Geometry, density: float) -> float:
    """`density` tracks per mm^2, spread evenly over the accepted slopes: per um^2 and unit slope squared."""
    return density / 1e6 / (np.pi * geometry.acceptance**2)


def without_muons(background: Background, share: float) -> Background:
    """What is left once this share of the tracks is set aside."""
    left = max(1 - share, 0.01)
    return background._replace(place=background.place * np.float32(left), typical=background.typical * left)


def cells_of(axis: Axis, positions: Floats) -> I32:
    """`cell_of` for an array."""
    return axis.cell.take(((positions - axis.edges[0]) * axis.per_step + 1).astype(np.int64), mode="clip")


def coverage_of(background: Background, film: Ints, x: Floats, y: Floats) -> F32:
    return background.coverage[film, cells_of(background.y, y), cells_of(background.x, x)]


def place_of(background: Background, x: Floats, y: Floats) -> F32:
    """Tracks per mm^2 in a typical film, without fog."""
    return background.place[cells_of(background.y, y), cells_of(background.x, x)]


def scanned_box(background: Background, scanned: Mask) -> tuple[float, float, float, float]:
    """The least and the most x and y of a rectangle that is covered on all the `scanned` films. It may be empty."""
    covered = background.coverage.min(axis=0, where=scanned[:, None, None], initial=1) >= SCANNED
    x, y = background.x, background.y
    unbroken = min(x.cell[1:-1].min(), y.cell[1:-1].min()) >= 0
    for rim in range(min(WIDEST_RIM, min(covered.shape) // 2) * unbroken):
        if covered[rim : -1 - rim, rim : -1 - rim].all():
            return x.edges[rim], x.edges[-1 - rim], y.edges[rim], y.edges[-1 - rim]
    return 0.0, 0.0, 0.0, 0.0


def cell_area(background: Background) -> float:
    """In mm^2."""
    return 1e-6 / background.x.per_step / background.y.per_step


def centres(axis: Axis) -> F64:
    return axis.edges[:-1] + 0.5 / axis.per_step


@kernel
def crowding_of(background: Background, tracks: BaseTracks) -> F32:
    """How much denser the background is at each track's slopes than an even one; knock-ons crowd along a beam."""
    result = np.empty(len(tracks.x), np.float32)
    for i in range(len(result)):
        result[i] = crowding_at(background, tracks.tx[i], tracks.ty[i])
    return result
