"""Which showers a tile sees whole, and which of the tiles' showers are one and the same."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64, Ints, Mask
from emshower.data.results import Reconstruction, Showers
from emshower.data.stack import Stack
from emshower.data.tiles import Members, Window
from emshower.physics.clustering.groups import equal_pairs, rows_by_label
from emshower.physics.compute.gathering import gather, rows_of
from emshower.physics.compute.sorting import ascending

CONTAINED = 0.9  # of a shower's tracks lie within its radius
ROOM = 1.5  # radii between its axis and a window's edge, for the window to hold it whole
SAME = 0.5  # a shower with more than this share of its tracks in another is that one again, or a part of it
OWN_START = 1.2  # a shower counts as this much larger in the tile that holds its start, which sees most around it


class Reach(NamedTuple):
    """How far each shower's tracks go, in um."""

    depth: F64  # along z from its start to the last one; negative if the beam runs towards -z
    radius: F64


def reach_of(stack: Stack, result: Reconstruction) -> Reach:
    tracks, showers, count = stack.base_tracks, result.showers, len(result.showers.x)
    member = rows_of(gather(result.shower >= 0, tracks.row), True)
    shower = result.shower[tracks.row[member]]
    x, y, z = (column[member] + corner for column, corner in zip(tracks[:3], stack.geometry.origin, strict=True))
    depth = stack.beam * z - showers.z[shower]
    x, y = x - showers.x[shower] - showers.tx[shower] * depth, y - showers.y[shower] - showers.ty[shower] * depth
    last, distance, size = np.zeros(count), np.hypot(x, y), np.bincount(shower, minlength=count)
    np.maximum.at(last, shower, stack.beam * depth)
    nearest = ascending(distance.astype(np.float32))
    ordered = np.append(distance[nearest[rows_by_label(shower[nearest], count)[0]]], 0)
    return Reach(stack.beam * last, ordered[np.cumsum(size) - size + (CONTAINED * size).astype(np.int64)] * (size > 0))


def whole_in(window: Window, showers: Showers, reach: Reach) -> Mask:
    """A shower that goes on beyond an edge has its first or its last tracks next to it."""
    end = showers.x + showers.tx * reach.depth, showers.y + showers.ty * reach.depth, showers.z + reach.depth
    return np.minimum(window.clearance(showers.x, showers.y, showers.z), window.clearance(*end)) >= ROOM * reach.radius


def same_as(rows: I64, members: Members, count: int) -> I64:
    """Which of `count` showers have mostly these `rows` of the input, or most of them."""
    shared = np.bincount(members.shower[np.isin(members.row, rows)], minlength=count)
    return np.flatnonzero(shared > SAME * np.minimum(np.bincount(members.shower, minlength=count), len(rows)))


def shared_tracks(row: I64, shower: Ints) -> I64:
    """Rows of two showers and the number of tracks that both claim."""
    order = np.argsort(row, kind="stable")  # quick, since each tile's rows ascend
    one, other = (shower[order[places]].astype(np.int64) for places in equal_pairs(row[order]))
    pair, count = np.unique(np.minimum(one, other) << 32 | np.maximum(one, other), return_counts=True)
    return np.column_stack([pair >> 32, pair & (2**32 - 1), count])


def distinct(size: Ints, owned: Mask, shared: Iterable[I64]) -> Mask:
    """Largest first, a shower is kept unless those already kept have most of its tracks."""
    others: dict[int, list[tuple[int, int]]] = {}
    for first, second, count in (row for part in shared for row in part.tolist()):
        others.setdefault(first, []).append((second, count))
        others.setdefault(second, []).append((first, count))
    kept = np.zeros(len(size), bool)
    for shower in np.argsort(-size * np.where(owned, OWN_START, 1), kind="stable").tolist():
        kept[shower] = sum(count for other, count in others.get(shower, ()) if kept[other]) <= SAME * size[shower]
    return kept


def strongest_claims(members: Members) -> Members:
    """Each track once, with the shower that gives it the highest score."""
    order = np.argsort(members.row, kind="stable")  # quick, since each tile's rows ascend
    again = np.diff(members.row[order]) == 0
    contested = np.flatnonzero(np.r_[again, False] | np.r_[False, again]) if len(order) else order
    row, shower, score = (column[order[contested]] for column in members)
    order[contested] = order[contested[np.lexsort((shower, -score, row))]]
    first = order[np.diff(members.row[order], prepend=-1) > 0]
    return Members(members.row[first], members.shower[first], members.score[first])
