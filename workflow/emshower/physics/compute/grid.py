"""Find the nearly collinear pairs between two sets of tracks, in linear time."""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, U8, U32, Real, Whole
from emshower.data.errors import InputError
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.tracking.pairs import project

BATCH = 512  # tracks that are looked up together
ROW = BATCH + 16  # of their tables; rows that are a power of two apart would compete for the cache
MOST_PAIRS = 2**23  # between two films, beyond 32 a track; a TeV shower's core has several times fewer
CROWDED = "two films have millions of nearly identical pairs of tracks; remove repeated rows, or scratches"
Scales = tuple[Real, Real, Real]  # the plane's z, and the reciprocals of the largest offset and kink
X, Y, TX, TY = range(4)  # the coordinates of scaled points
_LOW, _HIGH, _BIT = range(3)  # a track's keys


class _Cells(NamedTuple):
    """Each cell is a linked list of points, which count from 1."""

    rows: U32  # of the points' tracks
    points: F32
    last: U32  # per cell that has any `slopes`
    slopes: U32  # per cell: a `_slope_bit` for every slope that is near one of its points'
    earlier: U32  # per point
    columns: Whole
    mask: Whole


class Sought(NamedTuple):
    """The rows `start:stop` that have a `grade` of `least` or more."""

    start: int
    stop: int
    grade: U8
    least: int


@kernel
def close_pairs(
    tracks: BaseTracks, few: U32, many: Sought, z: float, reach: float, bend: float, width: float
) -> tuple[U32, F32]:
    """Pairs of one of `few` and one of `many` with (offset at `z` / `reach`)^2 + (kink / `bend`)^2 below 1.

    Returns rows of the two tracks, and that sum. `few` must ascend. They go into square cells of side 2 `reach`, so
    that four cells hold all the partners of a track. Rows of cells wrap round, which keeps the table small.
    """
    scales = (np.float32(z), np.float32(1 / reach), np.float32(1 / bend))
    probes, keys = np.empty((4, ROW), np.float32), np.empty((3, ROW), np.uint32)
    cells = _fill_cells(tracks, few, scales, int(min(width / (2 * reach), 2.0**15)) + 3, probes, keys)
    passed, queue = np.empty(BATCH + 1, np.uint32), np.empty((4 * BATCH + 1, 2), np.uint32)
    found, sums = np.empty((len(few) // 4 + 4 * BATCH, 2), np.uint32), np.empty(len(few) // 4 + 4 * BATCH, np.float32)
    count: Whole = 0
    for start in range(many.start, many.stop, BATCH):
        size = min(BATCH, many.stop - start)
        _locate(tracks, many, start, size, scales, cells.columns, cells.mask, probes, keys)
        waiting = _look_around(cells, keys, size, passed, queue)
        while waiting:
            if count + waiting >= len(sums):
                if count > MOST_PAIRS + 32 * (many.stop - many.start):
                    raise InputError(CROWDED)
                found, sums = np.concatenate((found, found)), np.concatenate((sums, sums))
            waiting, count = _compare(cells, start, probes, queue, waiting, found, sums, count)
    return found[:count], sums[:count]


@inline
def _scaled(tracks: BaseTracks, i: Any, scales: Scales) -> tuple[Real, Real, Real, Real]:
    z, per_reach, per_bend = scales
    x, y = project(tracks, i, z)
    return x * per_reach, y * per_reach, tracks.tx[i] * per_bend, tracks.ty[i] * per_bend


@inline
def _step(value: Real) -> Any:
    """Which interval of length 2 holds it. This and what follows keep to 32 bits, to compile to vector instructions."""
    return np.int32(min(max(np.floor(np.float32(0.5) * value), np.float32(-(2**30))), np.float32(2**30)))


@inline
def _cell(x: Real, row: Whole, columns: Whole, mask: Whole) -> Any:
    """Strays share the outermost columns."""
    column = min(max(_step(x), np.int32(0)), np.int32(columns - 2))
    return np.uint32(np.int32(np.int32(row * columns) & mask) + column)


@inline
def _slope_bit(along_x: Whole, along_y: Whole) -> Any:
    """Of the `_step` of both slopes, which wrap round a table of 8 by 4."""
    return np.uint32(np.uint32(1) << np.uint32((along_x & 7) | (along_y & 3) << 3))


@kernel
def _fill_cells(tracks: BaseTracks, few: U32, scales: Scales, columns: int, probes: F32, keys: U32) -> _Cells:
    size = 2**10
    while size < max(min(64 * len(few), 2**16), 2 * len(few)):
        size *= 2
    last, slopes = np.empty(size + 2 * columns, np.uint32), np.zeros(size + 2 * columns, np.uint32)
    points, earlier = np.empty((len(few) + 1, 4), np.float32), np.empty(len(few) + 1, np.uint32)
    width, mask, one = np.int32(columns), np.int32(size - 1), np.float32(1)
    for start in range(0, len(few), BATCH):
        count = np.uint64(min(BATCH, len(few) - start))
        if few[start + np.int64(count) - 1] - few[start] == count - np.uint64(1):
            _scale_run(tracks, few[start], count, scales, probes)
        else:
            for k in range(count):
                probes[X, k], probes[Y, k], probes[TX, k], probes[TY, k] = _scaled(
                    tracks, few[np.uint64(start) + k], scales
                )
        for k in range(count):
            keys[_LOW, k] = _cell(probes[X, k], _step(probes[Y, k]), width, mask)
        for k in range(count):
            left, low = _step(probes[TX, k] - one), _step(probes[TY, k] - one)
            row = np.uint32(_slope_bit(left, 0) | _slope_bit(np.int32(left + 1), 0))
            keys[_BIT, k] = row * np.uint32(_slope_bit(0, low) | _slope_bit(0, np.int32(low + 1)))
        for k in range(count):
            cell, point = keys[_LOW, k], np.uint64(start + 1) + k
            for axis in range(4):
                points[point, axis] = probes[axis, k]
            earlier[point] = last[cell] * np.uint32(slopes[cell] > 0)
            last[cell], slopes[cell] = point, slopes[cell] | keys[_BIT, k]
    return _Cells(few, points, last, slopes, earlier, width, mask)


@kernel
def _scale_run(tracks: BaseTracks, start: Whole, count: Whole, scales: Scales, probes: F32) -> None:
    for k in range(np.uint64(count)):
        probes[X, k], probes[Y, k], probes[TX, k], probes[TY, k] = _scaled(tracks, np.uint64(start) + k, scales)


@kernel
def _locate(
    tracks: BaseTracks,
    many: Sought,
    start: int,
    size: int,
    scales: Scales,
    columns: Whole,
    mask: Whole,
    probes: F32,
    keys: U32,
) -> None:
    """Scale a batch, and give each track the first of its two cells in either row, and its slope's bit if it counts."""
    one, least, grade = np.float32(1), np.uint8(many.least), many.grade
    _scale_run(tracks, start, size, scales, probes)
    for k in range(np.uint64(size)):
        x, row = probes[X, k] - one, _step(probes[Y, k] - one)
        keys[_LOW, k], keys[_HIGH, k] = _cell(x, row, columns, mask), _cell(x, np.int32(row + 1), columns, mask)
    for k in range(np.uint64(size)):
        bit = _slope_bit(_step(probes[TX, k]), _step(probes[TY, k]))
        keys[_BIT, k] = bit if grade[np.uint64(start) + k] >= least else np.uint32(0)


@kernel
def _look_around(cells: _Cells, keys: U32, size: int, passed: U32, queue: U32) -> Whole:
    """Queue the first point of each cell around a track that holds a like slope. Adding tests up avoids branches."""
    count, kept, one, last, slopes = np.uint64(0), np.uint64(0), np.uint64(1), cells.last, cells.slopes
    for k in range(np.uint64(size)):
        low, high = np.uint64(keys[_LOW, k]), np.uint64(keys[_HIGH, k])
        passed[kept] = k
        kept += np.uint64(((slopes[low] | slopes[low + one] | slopes[high] | slopes[high + one]) & keys[_BIT, k]) > 0)
    for k in passed[:kept]:
        low, high = np.uint64(keys[_LOW, k]), np.uint64(keys[_HIGH, k])
        for cell in (low, low + one, high, high + one):
            queue[count, 0], queue[count, 1] = k, last[cell]
            count += np.uint64((slopes[cell] & keys[_BIT, k]) > 0)
    return np.int64(count)


@kernel
def _compare(
    cells: _Cells, start: int, probes: F32, queue: U32, waiting: Whole, found: U32, sums: F32, count: Whole
) -> tuple[Whole, Whole]:
    """Test each queued point, and queue the next one of its cell instead."""
    few, points, earlier = cells.rows, cells.points, cells.earlier
    left, at = np.uint64(0), np.uint64(count)
    for entry in range(waiting):
        k, point = queue[entry, 0], queue[entry, 1]
        dx, dy = points[point, X] - probes[X, k], points[point, Y] - probes[Y, k]
        kx, ky = points[point, TX] - probes[TX, k], points[point, TY] - probes[TY, k]
        total = (dx * dx + dy * dy) + (kx * kx + ky * ky)
        found[at, 0], found[at, 1], sums[at] = point, start + k, total
        queue[left, 0], queue[left, 1] = k, earlier[point]
        at, left = at + np.uint64(total < 1), left + np.uint64(earlier[point] > 0)
    for pair in range(np.uint64(count), at):
        found[pair, 0] = few[np.uint64(found[pair, 0] - 1)]
    return np.int64(left), np.int64(at)
