"""Find each track's possible partners in a later film, around where a relation expects them."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import I32, U8
from emshower.data.stack import BaseTracks
from emshower.physics.alignment.relation import Relation, predicted, square, terms
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.tracking.pairs import project

MOST_PARTNERS = 64  # of one track


class Grid(NamedTuple):
    """A film's tracks in linked lists, by their cell of the midplane. Rows of cells wrap round."""

    last: I32
    earlier: I32
    start: int
    columns: int


@inline
def _cell(x: float, y: float, window: float, columns: int) -> tuple[int, int]:
    """Row and column, in cells of twice the window. Strays share the outermost columns."""
    return int(y * (0.5 / window) + 2.0**30), min(max(int(x * (0.5 / window)), 0), columns - 2)


@kernel
def fill_grid(tracks: BaseTracks, rows: I32, z: float, window: float, width: float) -> Grid:
    columns, size = int(min(width / window / 2, 2.0**16)) + 3, 2**12
    while size < 4 * len(rows):
        size *= 2
    start, stop = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
    last, earlier = np.full(size + columns, -1, np.int32), np.empty(stop - start, np.int32)
    for i in rows:
        x, y = project(tracks, i, z)
        row, column = _cell(x, y, window, columns)
        cell = ((row * columns) & (size - 1)) + column
        earlier[i - start], last[cell] = last[cell], i
    return Grid(last, earlier, start, columns)


@inline
def _zone(miss: complex, window: float) -> int:
    """0 within half the window. Beyond it, 1 to 4 for the nearest of the directions x, y and the two diagonals."""
    twice = miss * miss  # doubles the angle, so that opposite sides fall together
    direction = 1 + (twice.real < 0) if abs(twice.real) > abs(twice.imag) else 3 + (twice.imag < 0)
    return direction * (4 * square(miss) >= window**2)


@kernel
def pairs_near(
    tracks: BaseTracks, rows: I32, grid: Grid, relation: Relation, max_kink: float
) -> tuple[I32, I32, I32, U8]:
    """The pairs within the window about the relation: both rows, the first one's index in `rows`, and their `_zone`.

    Tracks with far more partners than is usual, as in a shower's core, are left out.
    """
    last, earlier, start, columns = grid
    offsets, kinks, centre, beam, z, window = relation
    mask, room = len(last) - columns - 1, len(rows) * MOST_PARTNERS
    down, zone = np.empty(room + 1, np.int32), np.empty(room + 1, np.uint8)  # unwritten pages cost nothing
    first, count, paired = np.zeros(len(rows) + 1, np.int64), 0, 0
    for k in range(len(rows)):
        a = rows[k]
        at, slope = complex(*project(tracks, a, z)), complex(tracks.tx[a], tracks.ty[a])
        values = terms(at - centre, slope, beam)
        at, slope = at + predicted(offsets, values), slope + predicted(kinks, values)
        row, column = _cell(at.real - window, at.imag - window, window, columns)
        for corner in range(4):
            b = last[(((row + corner // 2) * columns) & mask) + column + corner % 2]
            while b >= 0 and count < first[k] + MOST_PARTNERS:
                if square(complex(tracks.tx[b], tracks.ty[b]) - slope) < max_kink**2:
                    miss = complex(*project(tracks, b, z)) - at
                    down[count], zone[count] = b, _zone(miss, window)
                    count += square(miss) < window**2
                b = earlier[b - start]
        first[k + 1], paired = count, paired + (count > first[k])
    usual = count / max(paired, 1)
    up, partner, index = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    kept = 0
    for k in range(len(rows)):
        if first[k + 1] - first[k] < min(usual + 4 * np.sqrt(usual), MOST_PARTNERS):
            for pair in range(first[k], first[k + 1]):
                up[kept], partner[kept], index[kept] = rows[k], down[pair], k
                zone[kept], kept = zone[pair], kept + 1
    return up[:kept], partner[:kept], index[:kept], zone[:kept]
