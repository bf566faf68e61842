"""Put a brick's tracks in an order that does not depend on the input's: by film, by y, and then by all else."""

import itertools

import numpy as np

from emshower.data.arrays import F32, I16, I32, I64
from emshower.data.errors import InputError
from emshower.data.stack import BaseTracks
from emshower.physics.compute.gathering import closed_up, permute
from emshower.physics.compute.kernels import each, inline, kernel, spread
from emshower.physics.compute.sorting import ascending
from emshower.settings.reading import LimitSettings

CROWD_CELL = 100.0  # um; the side of the squares in which local density is limited
DEALT = 2**12  # rows whose places are worked out together


def in_order(columns: tuple[F32, ...], film: I16, films: int, limits: LimitSettings) -> tuple[BaseTracks, I32]:
    """The tracks of a `film` of 0 or more, each once; and rows of a repeated one's row and that of its original.

    They are dealt out to the films first, so that each film is then sorted within the processor's cache.
    """
    tracks, most = _by_film(columns, film, films), int(limits.local_density * (CROWD_CELL / 1000) ** 2)

    def sort_film(span: tuple[int, int]) -> I32:
        own = BaseTracks._make([*(column[span[0] : span[1]] for column in tracks[:-1]), tracks.first])
        repeats, crowded = _sort_film(own, most)
        if crowded >= 0:
            raise InputError(
                f"more than {most} tracks of one film lie within {CROWD_CELL:g} um of track {crowded + 1}; "
                "remove repeated rows and check that lengths are in micrometres, or raise limits.local_density"
            )
        return repeats

    repeats = np.concatenate(each(sort_film, itertools.pairwise(tracks.first)))
    return closed_up(tracks, tracks.row >= 0) if len(repeats) else tracks, repeats


def _by_film(columns: tuple[F32, ...], film: I16, films: int) -> BaseTracks:
    spans = spread(lambda start, stop: (start, stop, _count_films(film[start:stop], films)), len(film), grain=2**18)
    counts = np.array([count for *_, count in spans])
    first = np.r_[0, np.cumsum(counts.sum(axis=0))]
    free, row = first[:-1] + np.cumsum(counts, axis=0) - counts, np.empty(first[-1], np.int32)
    dealt = tuple(np.empty(len(row) if len(column) else 0, np.float32) for column in columns)
    each(lambda k: _deal(*spans[k][:2], film, free[k].copy(), columns, dealt, row), range(len(spans)))
    return BaseTracks._make([*dealt, row, first])


@kernel
def _count_films(film: I16, films: int) -> I64:
    counts = np.zeros(films + 1, np.int64)
    for number in film:
        counts[np.uint64(number + 1)] += 1
    return counts[1:]


@kernel
def _deal(
    start: int, stop: int, film: I16, free: I64, columns: tuple[F32, ...], dealt: tuple[F32, ...], row: I32
) -> None:
    source, target = np.empty((2, DEALT), np.uint32)
    for first in range(start, stop, DEALT):
        count = 0
        for i in range(np.uint64(first), np.uint64(min(first + DEALT, stop))):
            if film[i] >= 0:
                at = free[np.uint64(film[i])]
                source[count], target[count], row[np.uint64(at)] = i, at, i
                free[np.uint64(film[i])], count = at + 1, count + 1
        for number, column in enumerate(columns):
            own = dealt[number]
            for k in range(count if len(column) else 0):
                own[target[k]] = column[source[k]]


@kernel
def _sort_film(tracks: BaseTracks, most: int) -> tuple[I32, int]:
    """In place. Returns the repeats, whose `row` becomes -1, and a row with over `most` tracks around it, or -1."""
    columns, row = (tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty, tracks.chi2), tracks.row
    order = ascending(tracks.y)
    permute(tracks, order)
    repeats, count, start = np.empty((len(row), 2), np.int32), 0, 0
    crowded = _find_crowd(tracks.x, tracks.y, most) if len(row) > most else -1
    if crowded >= 0:
        return repeats[:0], int(np.int64(row[crowded]))
    for stop in range(1, len(row) + 1):
        if stop < len(row) and tracks.y[stop] == tracks.y[start]:
            continue
        if stop - start > 1:
            _break_ties(columns, row, start, stop)
            kept = start
            for i in range(start + 1, stop):  # a track that differs from the last in chi2 at most is that one again
                if 0 < _compare(i, kept, columns) < len(columns):
                    kept = i
                else:
                    repeats[count, 0], repeats[count, 1], row[i] = row[i], row[kept], -1
                    count += 1
        start = stop
    return repeats[:count].copy(), -1


@kernel
def _find_crowd(x: F32, y: F32, most: int) -> int:
    """A track whose square holds more than `most`, or -1. They ascend in y."""
    stride, suspect = most // 2 + 1, False
    for i in range(stride, len(y), stride):
        suspect |= y[i] - y[i - stride] <= CROWD_CELL
    if not suspect and len(y) > 2 * stride:
        return -1
    count, strip = np.zeros(2**13, np.int32), np.zeros(2**13, np.int64)
    for k in range(len(y)):
        column, line = int(np.floor(x[k] * (1 / CROWD_CELL))) & (2**13 - 1), int(np.floor(y[k] * (1 / CROWD_CELL)))
        count[column] = count[column] * (strip[column] == line) + 1
        strip[column] = line
        if count[column] > most:
            return k
    return -1


@inline
def _compare(a: int, b: int, columns: tuple[F32, ...]) -> int:
    """Which column first tells two rows apart, from 1; negative if `a` is the smaller, 0 if none does."""
    for number, column in enumerate(columns):
        if len(column) and column[a] != column[b]:
            return number + 1 if column[a] > column[b] else -number - 1
    return 0


@kernel
def _break_ties(columns: tuple[F32, ...], row: I32, start: int, stop: int) -> None:
    """Order a run of equal y by the other columns: with Shell's sort, since rounded coordinates make long runs."""
    step = stop - start
    while step > 1:
        step = max(step * 5 // 11, 1)
        for i in range(start + step, stop):
            while i - step >= start and _compare(i, i - step, columns) < 0:
                row[i], row[i - step] = row[i - step], row[i]
                for column in columns:
                    if len(column):
                        column[i], column[i - step] = column[i - step], column[i]
                i -= step
