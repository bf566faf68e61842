"""Collect the tracks of a window from batches that hold others too."""

from collections.abc import Iterable

import numpy as np

from emshower.data.arrays import F32, I64, U32, Mask
from emshower.data.tiles import Window
from emshower.data.tracks import Tracks
from emshower.physics.compute.gathering import gather, rows_of
from emshower.physics.compute.kernels import each, kernel
from emshower.physics.compute.sorting import in_order_of

ROOM = 2**21  # tracks at first; columns of this size get large pages, and keep them as they grow
GROWTH = 1.25


def held(window: Window, x: F32, y: F32, z: F32) -> Mask:
    """`window.holds` for the long columns of tracks."""
    return _held(tuple(map(float, window)), x, y, z)


def in_window(batches: Iterable[tuple[Tracks, I64]], window: Window) -> tuple[Tracks, I64]:
    """Those of the tracks that the window holds, and their rows. They have a chi2 if all the batches do."""
    kept, count = [np.empty(ROOM, kind) for kind in (np.int64, *[np.float32] * len(Tracks._fields))], 0
    for tracks, rows in batches:
        inside = rows_of(held(window, tracks.x, tracks.y, tracks.z), True)
        columns = [column for column in (rows, *tracks) if column is not None]
        del kept[len(columns) :]
        for whole, column in zip(kept, columns, strict=False):
            if count + len(inside) > len(whole):
                whole.resize(int(GROWTH * (count + len(inside))), refcheck=False)
            gather(column, inside, whole[count : count + len(inside)])
        count += len(inside)
    for whole in kept:
        whole.resize(count, refcheck=False)
    return Tracks(*kept[1:]), kept[0]


def row_order(rows: I64) -> U32:
    order = in_order_of(rows.astype(np.uint32))
    return order[in_order_of((rows[order] >> 32).astype(np.uint32))] if rows.max(initial=0) >> 32 else order


def in_row_order(tracks: Tracks, rows: I64) -> tuple[Tracks, I64]:
    order = row_order(rows).view(np.int32)
    return Tracks._make(each(lambda own: None if own is None else gather(own, order), tracks)), gather(rows, order)


@kernel
def _held(window: tuple[float, ...], x: F32, y: F32, z: F32) -> Mask:
    x_min, x_max, y_min, y_max, middle, tx, ty = window
    result = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        u, v = x[i] - tx * (z[i] - middle), y[i] - ty * (z[i] - middle)
        result[i] = (u >= x_min) & (u < x_max) & (v >= y_min) & (v < y_max)
    return result
