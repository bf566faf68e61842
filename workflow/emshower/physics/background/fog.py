"""Tell fog from showers, in cells that hold far more tracks than the smooth background gives them.

A shower's tracks run side by side, and it waxes and wanes over tens of films. Fog fills the acceptance, or is gone
a few films on.
"""

import numpy as np

from emshower.data.arrays import F32, Mask
from emshower.data.background import Axis
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import cell_of
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import band

FACTOR, FEWEST = 4.0, 20.0  # fog has this many times the expected tracks, and so many more, to measure their slopes
WIDE = 0.7  # of the variance of slopes that fill the acceptance; a shower's is about a third
SHOWER_FILMS, FADED = 6, 0.05  # no shower fades to this share within so many films on both sides
PARTS = 8  # along a cell's side, to measure the density within a spot or scratch that is smaller than the cell


def find_fog(tracks: BaseTracks, geometry: Geometry, x: Axis, y: Axis, counts: F32, expected: F32, stride: int) -> F32:
    """The fog in each cell. Like `counts` and `expected`, it counts every `stride`th track."""
    fog = np.zeros_like(counts)
    _fill(tracks, geometry, x, y, counts, expected, stride, counts > FACTOR * expected + FEWEST, fog)
    return fog


@kernel
def _fill(
    tracks: BaseTracks,
    geometry: Geometry,
    x: Axis,
    y: Axis,
    counts: F32,
    expected: F32,
    stride: int,
    crowded: Mask,
    fog: F32,
) -> None:
    _, rows, columns = counts.shape
    for cell in np.flatnonzero(crowded):
        film, row, column = cell // (rows * columns), cell // columns % rows, cell % columns
        tx, ty, variance, _ = _describe(tracks, x, y, film, row, column)
        # The smooth background in the cell may itself fill the acceptance.
        usual = expected[film, row, column] / counts[film, row, column]
        if variance < (usual + WIDE * (1 - usual)) * geometry.acceptance**2 / 2:
            limit = FADED * (counts[film, row, column] - expected[film, row, column])
            at = (x.edges[column] + 0.5 / x.per_step, y.edges[row] + 0.5 / y.per_step, tx, ty)
            if not _fades(geometry, x, y, counts, expected, film, at, limit):
                continue
        for r in range(max(row - 1, 0), min(row + 2, rows)):
            for c in range(max(column - 1, 0), min(column + 2, columns)):
                smooth = expected[film, r, c]
                if fog[film, r, c] == 0 and counts[film, r, c] > smooth + 3 * np.sqrt(smooth) + 3:
                    felt = max(_describe(tracks, x, y, film, r, c)[3] / stride, counts[film, r, c])
                    fog[film, r, c] = felt - smooth


@kernel
def _describe(
    tracks: BaseTracks, x: Axis, y: Axis, film: int, row: int, column: int
) -> tuple[float, float, float, float]:
    """A cell's mean slopes, their variance, and the count that it would have at the density its tracks lie in."""
    parts, count, pairs = np.zeros((PARTS, PARTS), np.int64), 1e-9, 0
    tx = ty = square = 0.0
    low, high = band(tracks, film, y.edges[row] + 0.5 / y.per_step, 0.5 / y.per_step)
    for i in range(low, high):
        across = (tracks.x[i] - x.edges[column]) * x.per_step
        if 0 <= across < 1:
            part = min(max(int((tracks.y[i] - y.edges[row]) * y.per_step * PARTS), 0), PARTS - 1), int(across * PARTS)
            pairs += 2 * parts[part]
            parts[part] += 1
            count, tx, ty = count + 1, tx + tracks.tx[i], ty + tracks.ty[i]
            square += tracks.tx[i] ** 2 + tracks.ty[i] ** 2
    tx, ty = tx / count, ty / count
    return tx, ty, square / count - tx * tx - ty * ty, PARTS**2 * pairs / count


@kernel
def _fades(
    geometry: Geometry, x: Axis, y: Axis, counts: F32, expected: F32, film: int, line: tuple[float, ...], limit: float
) -> bool:
    """Whether the excess along `line` (x, y, tx, ty) is surely below `limit` both upstream and downstream."""
    films, rows, columns = counts.shape
    at_x, at_y, tx, ty = line
    for step in (-SHOWER_FILMS, SHOWER_FILMS):
        other = film + step
        if other < 0:
            continue
        if other >= films:
            return False
        depth = geometry.film_z[other] - geometry.film_z[film]
        row, column = cell_of(y, at_y + ty * depth), cell_of(x, at_x + tx * depth)
        if min(row, column) < 0 or expected[other, row, column] == 0:
            return False
        for r in range(max(row - 1, 0), min(row + 2, rows)):
            for c in range(max(column - 1, 0), min(column + 2, columns)):
                if counts[other, r, c] - expected[other, r, c] > limit:
                    return False
        if limit < 3 * np.sqrt(expected[other, row, column]):
            return False
    return True
