"""Find the nearly collinear pairs between two sets of tracks, in linear time."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, U32, Real, Whole
from emshower.data.errors import InputError
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.tracking.pairs import project

BATCH = 512  # tracks that are looked up together
MOST_PAIRS = 2**23  # between two films, beyond 32 a track; a TeV shower's core has several times fewer
CROWDED = "two films have millions of nearly identical pairs of tracks; remove repeated rows, or scratches"
Scales = tuple[Real, Real, Real]  # the plane's z, and the reciprocals of the largest offset and kink
X, Y, TX, TY = range(4)  # the columns of scaled points


class _Cells(NamedTuple):
    """Each cell is a linked list of points, which count from 1."""

    rows: U32  # of the points' tracks
    points: F32
    last: U32  # per cell
    earlier: U32  # per point
    columns: int
    mask: int


@kernel
def close_pairs(
    tracks: BaseTracks, few: U32, many: U32, z: float, reach: float, bend: float, width: float
) -> tuple[U32, F32]:
    """Pairs of one of `few` and one of `many` with (offset at `z` / `reach`)^2 + (kink / `bend`)^2 below 1.

    Returns rows of the two tracks, and that sum. `few` go into square cells of side 2 `reach`, so that four cells hold
    all the partners of a track. Rows of cells wrap round, which keeps the table in proportion to the tracks.
    """
    scales = (np.float32(z), np.float32(1 / reach), np.float32(1 / bend))
    cells = _fill_cells(tracks, few, scales, int(min(width / (2 * reach), 2.0**16)) + 3, len(many))
    probes, queue = np.empty((BATCH, 4), np.float32), np.empty((4 * BATCH + 1, 2), np.uint32)
    found, sums = np.empty((len(few) // 4 + 4 * BATCH, 2), np.uint32), np.empty(len(few) // 4 + 4 * BATCH, np.float32)
    count = 0
    for start in range(0, len(many), BATCH):
        batch = many[start : start + BATCH]
        waiting = _look_around(tracks, batch, scales, cells, probes, queue)
        while waiting:
            if count + waiting >= len(sums):
                if count > MOST_PAIRS + 32 * len(many):
                    raise InputError(CROWDED)
                found, sums = np.concatenate((found, found)), np.concatenate((sums, sums))
            waiting, count = _compare(cells, batch, probes, queue, waiting, found, sums, count)
    return found[:count], sums[:count]


@inline
def _scaled(tracks: BaseTracks, i: int, scales: Scales, out: F32, k: int) -> tuple[Real, Real]:
    z, per_reach, per_bend = scales
    at_x, at_y = project(tracks, i, z)
    x, y = at_x * per_reach, at_y * per_reach
    out[k, X], out[k, Y], out[k, TX], out[k, TY] = x, y, tracks.tx[i] * per_bend, tracks.ty[i] * per_bend
    return x, y


@inline
def _cell(x: Real, y: Real, columns: int) -> tuple[Whole, Whole]:
    """Row and column. Strays share the outermost columns; the shift makes truncation round down."""
    return np.int64(0.5 * y + 2.0**30), min(max(int(0.5 * x), 0), columns - 2)


@kernel
def _fill_cells(tracks: BaseTracks, few: U32, scales: Scales, columns: int, many: int) -> _Cells:
    size = 2**12
    while size < min(16 * len(few), max(2 * len(few), 2**19)) or size < many // 2:
        size *= 2
    last, earlier = np.zeros(size + 2 * columns, np.uint32), np.empty(len(few) + 1, np.uint32)
    points, mask = np.empty((len(few) + 1, 4), np.float32), size - 1
    for k in range(len(few)):
        x, y = _scaled(tracks, few[k], scales, points, k + 1)
        row, column = _cell(x, y, columns)
        cell = np.uint64(((row * columns) & mask) + column)
        earlier[k + 1], last[cell] = last[cell], k + 1
    return _Cells(few, points, last, earlier, columns, mask)


@kernel
def _look_around(tracks: BaseTracks, batch: U32, scales: Scales, cells: _Cells, probes: F32, queue: U32) -> Whole:
    """Queue the first point of each cell around each track. Adding tests up, here and below, avoids branches."""
    count, one, last, columns, mask = np.uint64(0), np.uint64(1), cells.last, cells.columns, cells.mask
    for k in range(len(batch)):
        x, y = _scaled(tracks, batch[k], scales, probes, k)
        row, column = _cell(x - 1.0, y - 1.0, columns)
        low, high = np.uint64(((row * columns) & mask) + column), np.uint64((((row + 1) * columns) & mask) + column)
        for point in (last[low], last[low + one], last[high], last[high + one]):
            queue[count, 0], queue[count, 1] = k, point
            count += np.uint64(point > 0)
    return np.int64(count)


@kernel
def _compare(
    cells: _Cells, batch: U32, probes: F32, queue: U32, waiting: Whole, found: U32, sums: F32, count: int
) -> tuple[Whole, int]:
    """Test each queued point, and queue the next one of its cell instead."""
    few, points, earlier = cells.rows, cells.points, cells.earlier
    left = np.uint64(0)
    for entry in range(waiting):
        k, point = queue[entry, 0], queue[entry, 1]
        dx, dy = points[point, X] - probes[k, X], points[point, Y] - probes[k, Y]
        kx, ky = points[point, TX] - probes[k, TX], points[point, TY] - probes[k, TY]
        total = (dx * dx + dy * dy) + (kx * kx + ky * ky)
        if total < 1:
            found[count, 0], found[count, 1], sums[count] = few[point - 1], batch[k], total
            count += 1
        queue[left, 0], queue[left, 1] = k, earlier[point]
        left += np.uint64(earlier[point] > 0)
    return np.int64(left), count
