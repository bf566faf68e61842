"""Which of a film's tracks take part: those of a patch, and none of a dense clump."""

import numpy as np

from emshower.data.arrays import F32, I32, I64, Floats
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import band

CLUMP = 50.0  # um; the side of the squares in which tracks are counted
STRIPS = 16  # of such squares, which tell a film's usual count
COLUMNS = 2**12  # of a strip; wider films wrap round


def cell_of(x: Floats, y: Floats, geometry: Geometry, shape: tuple[int, int]) -> I64:
    """Each point's cell, of the rows and columns that `shape` cuts the stack's rectangle into."""
    row, column = y * (shape[0] / geometry.height), x * (shape[1] / geometry.width)
    return np.ravel_multi_index((row.astype(np.int64), column.astype(np.int64)), shape, mode="clip")


def scanned_area(stack: Stack) -> float:
    """In um^2, whatever the outline: the cells of a coarse grid that hold a track of a sample."""
    tracks, geometry = stack.base_tracks, stack.geometry
    step, side = len(tracks.x) // 20_000 + 1, 32
    cell = cell_of(tracks.x[::step], tracks.y[::step], geometry, (side, side))
    return float(np.count_nonzero(np.bincount(cell)) * geometry.width * geometry.height / side**2)


def patch(tracks: BaseTracks, rows: I32, count: int, place: float) -> tuple[complex, float]:
    """The centre and half-side of a square of about `count` of a film's `rows`, at the quantile `place` of x and y.

    The centre is a track, so it is scanned, whatever the outline.
    """
    step = max(len(rows) // 4000, 1)
    x, y = tracks.x[rows[::step]], tracks.y[rows[::step]]
    middle, side = int(place * len(x)), len(x) // 100 + 1
    strip = np.arange(max(middle - side, 0), min(middle + side, len(x)))
    chosen = strip[np.argsort(x[strip], kind="stable")[int(place * len(strip))]]
    distance = np.maximum(np.abs(x - x[chosen]), np.abs(y - y[chosen]))
    last = min(max(count // step, 4), int(0.99 * (len(x) - 1)))  # strays must not size the patch
    return complex(x[chosen], y[chosen]), float(np.partition(distance, last)[last])


@kernel
def rows_within(tracks: BaseTracks, film: int, rows: I32, centre: complex, radius: float) -> I32:
    """Those of a film's ascending `rows` that lie in a square of half-side `radius`."""
    low, high = band(tracks, film, centre.imag, radius)
    kept, count, x = np.empty(high - low + 1, np.int32), 0, tracks.x
    for i in rows[np.searchsorted(rows, low) : np.searchsorted(rows, high)]:
        kept[count] = i
        count += abs(x[i] - centre.real) <= radius
    return kept[:count]


@kernel
def outside_clumps(tracks: BaseTracks, film: int) -> I32:
    """A film's rows, but for those of clumps such as showers' cores, fog or scratches: any two clumps would match."""
    start, size, squares = tracks.first[film], tracks.first[film + 1] - tracks.first[film], np.zeros(256)
    bottom, top = tracks.y[start + size // 100], tracks.y[start + size - 1 - size // 100]
    for strip in range(STRIPS):
        low, high = band(tracks, film, bottom + (top - bottom) * strip / (STRIPS - 1), 0.499 * CLUMP)
        for count in _crowds(tracks.x[low:high], tracks.y[low:high]):
            squares[min(count, len(squares) - 1)] += 1 / count
    for count in range(1, len(squares)):
        squares[count] += squares[count - 1]
    usual = 1  # the median, among the squares that hold a track
    while squares[usual] < squares[-1] / 2:
        usual += 1
    crowd = _crowds(tracks.x[start : start + size], tracks.y[start : start + size])
    kept, count = np.empty(size, np.int32), 0
    for k in range(size):
        kept[count] = start + k
        count += crowd[k] <= 4 + 3 * usual
    return kept[:count]


@kernel
def _crowds(x: F32, y: F32) -> I32:
    """How many points share each one's square. They ascend in y."""
    crowd, counts, start = np.empty(len(x), np.int32), np.zeros(COLUMNS, np.int32), 0
    for stop in range(1, len(x) + 1):
        if stop == len(x) or y[stop] > y[start] + CLUMP:
            for k in range(start, stop):
                counts[int(x[k] * (1 / CLUMP)) & (COLUMNS - 1)] += 1
            for k in range(start, stop):
                crowd[k] = counts[int(x[k] * (1 / CLUMP)) & (COLUMNS - 1)]
            for k in range(start, stop):
                counts[int(x[k] * (1 / CLUMP)) & (COLUMNS - 1)] = 0
            start = stop
    return crowd
