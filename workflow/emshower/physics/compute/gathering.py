"""Copy chosen rows of long columns, a column to a thread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I32, U32, Mask
from emshower.data.links import Links
from emshower.data.stack import BaseTracks
from emshower.data.tracks import coordinates
from emshower.physics.compute.kernels import each, kernel


def gather(column: NDArray[Any], rows: I32, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """`column[rows]`, without numpy's checks and its copy of `rows` in 64 bits. An absent column stays empty."""
    result = np.empty(len(rows) if len(column) else 0, column.dtype) if out is None else out
    _copy_rows(column, rows.view(np.uint32), result)
    return result


def take_tracks(tracks: BaseTracks, rows: I32) -> BaseTracks:
    """The tracks at `rows`, which must ascend."""
    columns = each(lambda column: gather(column, rows), [*coordinates(tracks), tracks.chi2, tracks.row])
    return BaseTracks._make([*columns, np.searchsorted(rows, tracks.first.astype(np.int32))])


def closed_up(tracks: BaseTracks, stays: Mask) -> BaseTracks:
    """Only the tracks that are to stay. Their columns are shortened in place."""
    names = [name for name in BaseTracks._fields if name != "first" and len(getattr(tracks, name))]
    counts = each(lambda name: _close_gaps(getattr(tracks, name).view(np.int32), stays), names)
    columns = {name: getattr(tracks, name)[:count] for name, count in zip(names, counts, strict=True)}
    return tracks._replace(**columns, first=tracks.first - np.searchsorted(np.flatnonzero(~stays), tracks.first))


def take_links(links: Links, rows: I32) -> Links:
    """The tracks at ascending `rows`, without their links to the others. An empty `stack_row` means a whole stack."""
    renumbered = np.full(len(links.next) + 1, -1, np.int32)
    renumbered[rows] = np.arange(len(rows), dtype=np.int32)
    following, preceding = each(lambda ends: renumbered[gather(ends, rows)], (links.next, links.previous))
    stack_row = gather(links.stack_row, rows) if len(links.stack_row) else rows
    return links._replace(
        tracks=take_tracks(links.tracks, rows), stack_row=stack_row, next=following, previous=preceding
    )


@kernel
def rows_of(mask: Mask, wanted: bool) -> I32:
    """The rows at which `mask` is as `wanted`, without numpy's copy of them in 64 bits."""
    rows, count = np.empty(len(mask) + 1, np.int32), np.uint64(0)
    for i in range(len(mask)):
        rows[count] = i
        count += np.uint64(mask[i] == wanted)
    return rows[:count]


@kernel
def _copy_rows(column: NDArray[Any], rows: U32, result: NDArray[Any]) -> None:
    for i in range(len(result)):
        result[i] = column[rows[i]]


@kernel
def permute(tracks: BaseTracks, order: U32) -> None:
    """Put the tracks in this order, in place."""
    spare = np.empty(len(order), np.float32)
    for column in (tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty, tracks.chi2, tracks.row.view(np.float32)):
        for i in range(len(column)):
            spare[i] = column[i]
        _copy_rows(spare, order, column)


@kernel
def _close_gaps(column: I32, stays: Mask) -> int:
    count = np.uint64(0)
    for i in range(len(column)):
        column[count] = column[i]
        count += np.uint64(stays[i])
    return int(count)
