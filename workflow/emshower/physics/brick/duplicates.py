"""Merge the base tracks that were measured more than once, where views or scanning cells overlap."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, U32, Mask
from emshower.data.stack import BaseTracks
from emshower.physics.brick.precision import (
    SIDEBAND,
    SIGMAS,
    LoneTracks,
    Precision,
    lone_tracks,
    measure_precision,
    offset_between,
    shows_doubles,
)
from emshower.physics.compute.gathering import closed_up
from emshower.physics.compute.kernels import each, inline, kernel

SAMPLE = (2048, 8192)  # tracks; the least shows doubles of one track in a hundred
SAMPLE_STRIDE = 1000  # between those limits, which keeps the test's cost in proportion to the brick
PER_STRIP = 20  # doubles in an average strip: enough to tell a band from a fluctuation


class ClosePairs(NamedTuple):
    a: I32
    b: I32
    chi2: F32  # of offset and kink, were they one track


def merge_doubles(tracks: BaseTracks, duplicates: I32) -> tuple[BaseTracks, I32]:
    """The tracks with each double once, and `duplicates` with the rows left out. Columns are shortened in place."""
    size = int(np.clip(len(tracks.x) // SAMPLE_STRIDE, *SAMPLE))
    if measure_precision(tracks, lone_tracks(tracks, size)) is None:
        return tracks, duplicates
    lone = lone_tracks(tracks, 4 * size)  # few bricks get here, so they can afford a better measurement
    if (precision := measure_precision(tracks, lone)) is None:
        return tracks, duplicates
    pairs, partners, crowding = possible_doubles(tracks, precision)
    # Against a Gaussian's peak, unrelated neighbours are spread over the sideband's area. Kinks count as below.
    chance = (crowding[pairs.a] + crowding[pairs.b]) / (2 * (SIDEBAND**2 - 1) * SIGMAS**2)
    odds = _prior_odds(tracks, lone, precision, pairs.a, partners, crowding)
    likely = np.flatnonzero(odds * np.exp(-pairs.chi2 / 2) > 2 * chance)
    # Closest first, which matters only for tracks that have a choice.
    contested = np.flatnonzero(np.maximum(partners[pairs.a[likely]], partners[pairs.b[likely]]) > 1)
    likely[contested] = likely[contested[np.argsort(pairs.chi2[likely[contested]], kind="stable")]]
    left_out, kept = _group(pairs.a[likely], pairs.b[likely], tracks.tx.view(np.uint32), precision.copies)
    return _without(tracks, left_out, kept, duplicates)


def possible_doubles(tracks: BaseTracks, precision: Precision) -> tuple[ClosePairs, I32, F32]:
    """Pairs on one film within reach and bend; and per track, how many it is in and how crowded its sideband is.

    A neighbour in the sideband counts as much as its kink is likely for a double.
    """
    partners, crowding = np.empty(len(tracks.x), np.int32), np.empty(len(tracks.x), np.float32)

    def search(film: int) -> ClosePairs:
        count, room = int(tracks.first[film + 1] - tracks.first[film]) + 1, 0
        while count > room:  # a dense core has more pairs than tracks, and takes a second sweep
            room = count
            pairs = ClosePairs(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
            count = _sweep(tracks, film, precision, pairs, partners, crowding)
        return ClosePairs._make(column[:count] for column in pairs)

    films = each(search, range(len(tracks.first) - 1))
    return ClosePairs(*map(np.concatenate, zip(*films, strict=True))), partners, crowding


def _prior_odds(
    tracks: BaseTracks, lone: LoneTracks, precision: Precision, at: I32, partners: I32, crowding: F32
) -> F64:
    """The odds that a particle was measured twice where the tracks `at` lie, from strips along x and y of all films."""
    most = int(np.count_nonzero(crowding[at] == 0)) // PER_STRIP

    def along(column: F32) -> tuple[F64, Mask, Mask]:
        low, high = np.quantile(column[lone.track], [0.001, 0.999]).tolist()
        strips = max(min(most, int((high - low) / precision.reach)), 1)  # a band is no sharper than the reach
        per_um = strips / max(high - low, 1.0)
        every, doubled = _count_strips(column, low, per_um, strips, partners, crowding)
        mean = doubled.sum() / max(every.sum(), 1)
        # Doubled tracks come in twos, which doubles their variance. A band's edges lie in the strips beside it.
        band = doubled > mean * every + 3 * np.sqrt(2 * mean * (1 - mean) * every)
        band = band | np.r_[band[1:], True] | np.r_[True, band[:-1]]
        own, lone_own = (((column[i] - low) * per_um).clip(0, strips - 1).astype(np.intp) for i in (at, lone.track))
        return ((doubled + mean) / (every + 1))[own], band[own], band[lone_own]

    share, in_band, lone_in_band = map(np.maximum, *each(along, (tracks.x, tracks.y)))
    elsewhere = lone.take(~lone_in_band)
    if lone_in_band.mean() > 0.5 and not shows_doubles(tracks, elsewhere, precision.reach, precision.bend):
        share *= in_band
    return share / 2 / np.maximum(1 - share, 0.01)  # a doubled particle gives two of the tracks


def _without(tracks: BaseTracks, left_out: I32, kept: I32, duplicates: I32) -> tuple[BaseTracks, I32]:
    merged = np.column_stack([tracks.row[left_out], tracks.row[kept]])
    if len(duplicates):  # the row that an exact repeat relies on may itself be left out
        stands_for = np.arange(max(tracks.row.max(), duplicates.max()) + 1, dtype=np.int32)
        stands_for[tracks.row[left_out]] = tracks.row[kept]
        repeat, original = duplicates.T
        merged = np.concatenate([np.column_stack([repeat, stands_for[original]]), merged])
    stays = np.ones(len(tracks.x), bool)
    stays[left_out] = False
    return closed_up(tracks, stays), merged


@kernel
def _sweep(tracks: BaseTracks, film: int, precision: Precision, pairs: ClosePairs, partners: I32, crowding: F32) -> int:
    """Go up a film in y, and return the number of pairs, which may be more than `pairs` could take.

    Each column in x, two windows wide, is a linked list of the tracks passed, the latest first.
    """
    x, y, z, tx, ty = tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty
    (reach, bend, window, _), (a, b, chi2) = precision, pairs
    start, stop, per_um, count = tracks.first[film], tracks.first[film + 1], 0.5 / window, 0
    wrap = 2**12 - 1  # columns wrap round, so that their table stays in the cache
    latest, latest_y = np.full(wrap + 1, -1, np.int32), np.full(wrap + 1, -np.inf, np.float32)
    earlier = np.empty(stop - start, np.int32)
    partners[start:stop], crowding[start:stop] = 0, 0
    for i in range(np.uint64(start), np.uint64(stop)):
        at, lowest = x[i] * per_um + 2.0**32, y[i] - window  # the shift makes truncation round down
        left, own, right = int(at - 0.5) & wrap, int(at) & wrap, int(at + 0.5) & wrap
        if max(latest_y[left], latest_y[right]) >= lowest:
            for column in (left, right):
                j = latest[column]
                while j >= 0 and y[j] >= lowest:
                    kink = ((tx[j] - tx[i]) ** 2 + (ty[j] - ty[i]) ** 2) / bend**2
                    if kink < 1:
                        offset = offset_between(x[j] - x[i], y[j] - y[i], z[j] - z[i], tx[i], ty[i]) / reach
                        if offset < 1:
                            k = min(count, len(a) - 1)
                            a[k], b[k], chi2[k] = j, i, SIGMAS**2 * (offset**2 + kink)
                            partners[i], partners[j], count = partners[i] + 1, partners[j] + 1, count + 1
                        elif offset < SIDEBAND:
                            weight = np.exp(-0.5 * SIGMAS**2 * kink)
                            crowding[i], crowding[j] = crowding[i] + weight, crowding[j] + weight
                    j = earlier[j - start]
        earlier[np.int64(i) - start], latest[own], latest_y[own] = latest[own], i, y[i]
    return count


@kernel
def _count_strips(column: F32, low: float, per_um: float, strips: int, partners: I32, crowding: F32) -> I64:
    """Per strip, the tracks with an empty sideband, and those of them that have a partner."""
    counts = np.zeros((2, strips), np.int64)
    for i in range(len(column)):
        strip, clear = min(max(int((column[i] - low) * per_um), 0), strips - 1), crowding[i] == 0
        counts[0, strip] += clear
        counts[1, strip] += clear & (partners[i] > 0)
    return counts


@kernel
def _group(a: I32, b: I32, slope_bits: U32, copies: int) -> tuple[I32, I32]:
    """Join pairs in turn, into groups of up to `copies`. Returns the tracks left out, ascending, and the ones kept.

    A hash of the slope chooses the one to keep: the lower y or the better chi2 would bias what is left.
    """
    leader, others = np.full(len(slope_bits), -1, np.int32), np.zeros(len(slope_bits), np.int8)
    count = 0
    for pair in range(len(a)):
        i, j = _leader(leader, a[pair]), _leader(leader, b[pair])
        if i != j and others[i] + others[j] + 2 <= copies:
            if np.uint32(slope_bits[i] * 2654435761) > np.uint32(slope_bits[j] * 2654435761):
                i, j = j, i
            leader[j], others[i], count = i, others[i] + others[j] + 1, count + 1
    left_out, kept, count = np.empty(count + 1, np.int32), np.empty(count, np.int32), 0
    for i in range(len(leader)):
        left_out[count] = i
        count += leader[i] >= 0
    for k in range(count):
        kept[k] = _leader(leader, left_out[k])
    return left_out[:count], kept


@inline
def _leader(leader: I32, track: int) -> int:
    while leader[track] >= 0:
        track = leader[track]
    return track
