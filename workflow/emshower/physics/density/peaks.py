"""Places where many base tracks of neighbouring films point at one spot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F64, I32, Mask, Real
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.tracking.pairs import project

HALF_WINDOW = 3  # films on either side; over more, the error of a slope moves a track out of its cell
CELL = 30.0  # um; a peak is two cells square, the size of a core of tens of GeV
RING = 4  # cells from a peak to the edge of the square in which its own background is counted
SIGMAS = 3.7  # chance passes this in one cell of 10,000; the fit of an axis weeds those out
MOST_CELLS = 4  # per track of the window; a sparser grid is folded onto itself, which adds little to its counts
Counts = NDArray[np.uint16]


class Peaks(NamedTuple):
    x: F64  # um, on `film`
    y: F64
    film: I32


def find_peaks(tracks: BaseTracks, geometry: Geometry, muon: Mask, fewest: int) -> Peaks:
    """Peaks of `fewest` tracks or more, in windows that overlap by half. Tracks that are a `muon`'s do not count."""
    films = np.flatnonzero(geometry.scanned).astype(np.int32)
    windows = len(range(0, len(films), HALF_WINDOW + 1))
    grain = 1 + 2**17 * windows // (len(muon) + 1)
    found = spread(_scan_windows, windows, tracks, geometry, muon, films, fewest, grain=grain)
    x, y, film = np.concatenate(found).T.copy()
    return Peaks(x, y, film.astype(np.int32))


@inline
def significance(count: float, expected: float) -> float:
    """Of an excess, from the likelihood ratio of Poisson counts. Half a track is added for an unlucky estimate."""
    expected += 0.5
    return np.sqrt(2 * max(count * np.log(max(count, expected) / expected) - count + expected, 0)) * (count > expected)


@inline
def _cell(x: Real, y: Real, columns: int, mask: int) -> int:
    """Rows of cells follow one another round a ring. The shift makes truncation round down."""
    return (int(y * np.float32(1 / CELL) + 2**12) * columns + int(x * np.float32(1 / CELL) + 2**12)) & mask


@inline
def _square(counts: Counts, corner: int, columns: int) -> int:
    mask = len(counts) - 1
    below = counts[corner & mask] + counts[(corner + 1) & mask]
    return int(np.int64(below + counts[(corner + columns) & mask] + counts[(corner + columns + 1) & mask]))


@kernel
def _scan_windows(
    start: int, stop: int, tracks: BaseTracks, geometry: Geometry, muon: Mask, films: I32, fewest: int
) -> F64:
    columns, found = int(geometry.width / CELL) + 2 * RING + 2, [(0.0, 0.0, 0.0) for _ in range(0)]
    cells = columns * (int(geometry.height / CELL) + 2 * RING + 2)
    # The cells lie still in the input's frame, so that a tile finds the same peaks as the whole brick.
    phase = np.float32(geometry.origin[0] % CELL), np.float32(geometry.origin[1] % CELL)
    for window in range(start, stop):
        middle = min(window * (HALF_WINDOW + 1) + 1, len(films) - 1)
        low, high = films[max(middle - HALF_WINDOW, 0)], films[min(middle + HALF_WINDOW, len(films) - 1)]
        first, last, size = tracks.first[low], tracks.first[high + 1], 2**12
        while size < min(cells, MOST_CELLS * (last - first)):
            size *= 2
        counts, z = np.zeros(size, np.uint16), geometry.film_z[films[middle]]
        # Only the fullest cell of a square that may be a peak is worth a look.
        mean = (last - first - muon[first:last].sum()) / min(cells, size)
        trigger = int(mean + max(fewest / 3, (SIGMAS / 2 + 0.5) * np.sqrt(mean)))
        for i in _count(tracks, muon, first, last, z, phase, columns, trigger, counts):
            at_x, at_y = project(tracks, i, z)
            x, y = at_x + phase[0], at_y + phase[1]
            left, down, is_peak = _peak_at(counts, _cell(x, y, columns, size - 1), columns, fewest)
            if is_peak:
                x, y = (np.floor(x / CELL) + 1 - left) * CELL, (np.floor(y / CELL) + 1 - down) * CELL
                found.append((np.float64(x - phase[0]), np.float64(y - phase[1]), np.float64(films[middle])))
    return np.array(found).reshape(-1, 3) if len(found) else np.empty((0, 3))


@kernel
def _count(
    tracks: BaseTracks,
    muon: Mask,
    first: int,
    last: int,
    z: Real,
    phase: tuple[Real, Real],
    columns: int,
    trigger: int,
    counts: Counts,
) -> I32:
    """Fill the cells, and give for each cell that reaches `trigger` the track that made it so."""
    crowded, found, mask = np.empty((last - first) // trigger + 1, np.int32), 0, len(counts) - 1
    for i in range(first, last):
        x, y = project(tracks, np.uint64(i), z)  # type: ignore[arg-type]
        cell = np.uint64(_cell(x + phase[0], y + phase[1], columns, mask))
        before = counts[cell]
        counts[cell] = before + ((not muon[np.uint64(i)]) & (before < 2**16 - 1))
        if counts[cell] == trigger and before != trigger:
            crowded[found] = i
            found += 1
    return crowded[:found]


@kernel
def _peak_at(counts: Counts, cell: int, columns: int, fewest: int) -> tuple[int, int, bool]:
    """The fullest square around a cell that tops its neighbours: how far its corner lies back, and if it is a peak."""
    mask, own = len(counts) - 1, counts[cell]
    for row in range(-1, 2):
        for column in range(-1, 2):
            other = counts[(cell + row * columns + column) & mask]
            if other > own or (other == own and row * columns + column < 0):
                return 0, 0, False
    most, left, down = 0, 0, 0
    for row in range(2):
        for column in range(2):
            inside = _square(counts, cell - row * columns - column, columns)
            if inside > most:
                most, left, down = inside, column, row
    if most < fewest:
        return 0, 0, False
    around, corner = 0, cell - down * columns - left
    for step in range(-RING, RING, 2):
        for offset in (RING * columns - step, step * columns + RING):
            around += _square(counts, corner + offset, columns) + _square(counts, corner - offset, columns)
    expected = around / (4 * RING)
    return left, down, most - expected >= fewest and significance(most, expected) >= SIGMAS
