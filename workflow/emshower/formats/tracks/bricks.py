"""From a whole file's columns to its bricks."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise

import numpy as np

from emshower.data.arrays import I32, I64, Floats, Ints
from emshower.data.errors import InputError
from emshower.data.tracks import Brick, Origins, Plates, Tracks, Truth, take_rows

MAX_BRICKS = 20_000
_MOST_PLATES = 30_000


def take_origins(origins: Origins, index: Ints) -> Origins:
    return Origins(*(column[index] for column in origins))  # type: ignore[arg-type]


def groups(numbers: Ints) -> Iterator[tuple[int, I64]]:
    """Each distinct number, ascending, with the rows that hold it."""
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]
    for start, stop in pairwise(np.r_[0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(order)]):
        yield int(ordered[start]), order[start:stop]


def add_plates(plates: dict[int, Plates], brick: Ints | None, plate: Ints, z: Floats) -> None:
    """Enter the mean z of each plate that `plates` does not yet have for its brick."""
    if np.ptp(plate) > _MOST_PLATES:  # then they are no plate numbers
        return
    parts: Iterable[tuple[int, slice | I64]] = [(0, slice(None))] if brick is None else groups(brick)
    for number, rows in islice(parts, MAX_BRICKS):
        own = plate[rows] - (lowest := int(plate[rows].min()))
        counts, sums = np.bincount(own), np.bincount(own, z[rows])
        for index in np.flatnonzero(counts).tolist():
            plates.setdefault(number, {}).setdefault(lowest + index, float(sums[index] / counts[index]))


def _renumbered(shower: Ints, ids: Ints | None) -> tuple[I32, Ints]:
    """Shower ids counted from 0, and the ids that they stand for: `ids`, or else those in use."""
    named = shower >= 0
    ids = np.unique(shower[named]) if ids is None else ids
    if shower.dtype == np.int32 and np.array_equal(ids, np.arange(len(ids))):
        return shower.astype(np.int32, copy=False), ids
    counted = shower.astype(np.int32)
    counted[named] = np.searchsorted(ids, shower[named])
    return counted, ids


def split_bricks(
    source: str,
    tracks: Tracks,
    numbers: Ints | None = None,
    shower: Ints | None = None,
    origins: Origins | None = None,
    origin_bricks: Ints | None = None,
    rows: I64 | None = None,
    plates: Mapping[int, Plates] = {},
) -> list[Brick]:
    """One brick for each of `numbers`. `shower` holds ids, which are rows of `origins` if that is given.

    A brick keeps the origins that `origin_bricks` gives it, or else those of its tracks. `rows` is each track's row
    in a file from which some rows were cut.
    """
    parts: list[tuple[int, I64 | None]]
    if numbers is None or numbers.min() == numbers.max():
        parts = [(0 if numbers is None else int(numbers[0]), None)]
    else:
        parts = list(islice(groups(numbers), MAX_BRICKS + 1))
        if len(parts) > MAX_BRICKS:
            raise InputError(
                f"{source}: names over {MAX_BRICKS:,} bricks; split it, or set input.columns.brick=none if that "
                "column does not number bricks"
            )
    bricks = []
    for number, own in parts:
        index: slice | I64 = slice(None)
        if own is not None:
            # Most files keep a brick's rows together, and a slice then spares the copy.
            index = slice(own[0], own[-1] + 1) if own[-1] - own[0] + 1 == len(own) else own
        truth = None
        if shower is not None:
            ids, mine = None, shower[index]
            if origin_bricks is not None:
                ids = np.flatnonzero(origin_bricks == number)
                if len(ids) < len(origin_bricks) and not np.isin(mine[mine >= 0], ids).all():
                    raise InputError(
                        f"{source}: tracks of brick {number} name a shower that showers/ does not list for that brick; "
                        "make tracks/shower the row in showers/"
                    )
            counted, used = _renumbered(mine, ids)
            truth = Truth(counted, None if origins is None else take_origins(origins, used))
        selected = take_rows(tracks, index)
        bricks.append(Brick(selected, truth, number, own if rows is None else rows[index], plates=plates.get(number)))
    return bricks
