"""The coarse step: nearly parallel tracks in a patch of two films vote for a shift and a rotation."""

from typing import NamedTuple

import numpy as np

from emshower.data.alignment import film_centre
from emshower.data.arrays import F64, I16, I32, I64, Points
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.alignment.selection import patch, rows_within
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.tracking.pairs import project

BIN = 14.0  # um; a stiff track's two ends agree to within this between neighbouring films
TURN_STEP = 1.5  # bins by which each trial rotation moves the patch's edge
FEWEST_VOTERS = 300  # in a beam, a peak's significance depends on the voters alone, and this many give one
MOST_PAIRS = 40_000_000  # 160 MB
FALSE_PEAKS = 0.02  # how often chance may pass for a peak, which matching then has to refute
SLOPE_CELLS = 64


class Search(NamedTuple):
    """How widely, how hard and where to look."""

    shift: float  # um, at the film's centre
    rotation: float
    tracks: int  # most voters
    votes: int  # most votes, over all trial rotations
    place: float  # the patch's centre, as a quantile of the film's x and y


class Peak(NamedTuple):
    """How a patch of one film lies against the film before it: um and radians."""

    centre: complex
    radius: float  # half the side of the square patch
    shift: complex  # at `centre`
    rotation: float
    votes: float  # beyond chance
    voters: int


def find_peak(
    stack: Stack, before: int, after: int, up: I32, down: I32, search: Search, max_kink: float
) -> Peak | None:
    """The shift and rotation on which most pairs of the films' rows `up` and `down` agree, unless by chance."""
    if not len(up) or not len(down):
        return None
    tracks, geometry = stack.base_tracks, stack.geometry
    centre, radius = patch(tracks, min(up, down, key=len), search.tracks, search.place)
    gap, size = float(geometry.film_z[after] - geometry.film_z[before]), BIN * widening(after - before)
    reach = search.shift + min(search.rotation * abs(centre - film_centre(geometry)), search.shift) + size
    window = reach + min(search.rotation * radius, search.shift)
    voters = rows_within(tracks, before, up, centre, radius)
    others = rows_within(tracks, after, down, centre, radius + window + geometry.acceptance * gap)
    if not len(voters) or not len(others):
        return None
    distance = np.maximum(np.abs(tracks.x[voters] - centre.real), np.abs(tracks.y[voters] - centre.imag))
    order = np.argsort(distance.astype(np.int64) << 32 | voters)
    turns = (search.rotation / (TURN_STEP * size) * distance[order] + 0.5).astype(np.int64)
    allowed = np.maximum(search.votes // (2 * turns + 1), 1)
    place, first, offsets = _parallel_pairs(tracks, voters[order], others, gap, window, max_kink, allowed)
    radius = max(float(distance[order[len(place) - 1]]), size)
    trials = np.arange(-turns[len(place) - 1], turns[len(place) - 1] + 1) * (TURN_STEP * size / radius)
    trials = trials[np.argsort(np.abs(trials), kind="stable")]
    shift, rotation, votes, chance = _count_votes(place - centre, first, offsets, trials, reach, size)
    # Chernoff's bound on the Poisson tail, against the number of places where a peak could have been.
    surprise = votes * np.log(max(votes / chance, 1)) - max(votes - chance, 0)
    if surprise < np.log(len(trials) * (reach / size) ** 2 / FALSE_PEAKS):
        return None
    return Peak(centre, radius, shift, rotation, votes - chance, len(place))


def widening(films: int) -> float:
    """How a stiff track's offset grows over that many films: between the power 1/2 of scattering and its 3/2."""
    return float(films**0.75)


@inline
def _slope_cell(slope: float, side: float) -> int:
    return int(min(max(slope / side + SLOPE_CELLS / 2, 0), SLOPE_CELLS - 1))


@kernel
def _by_slope(tracks: BaseTracks, rows: I32, side: float) -> tuple[I64, I32]:
    """Where each square cell of slopes starts, and the rows by cell, still ascending within each."""
    first, cells = np.zeros(SLOPE_CELLS**2 + 2, np.int64), np.empty(len(rows), np.int32)
    for k in range(len(rows)):
        cells[k] = _slope_cell(tracks.ty[rows[k]], side) * SLOPE_CELLS + _slope_cell(tracks.tx[rows[k]], side)
        first[cells[k] + 2] += 1
    for cell in range(1, len(first)):
        first[cell] += first[cell - 1]
    ordered = np.empty_like(rows)
    for k in range(len(rows)):
        ordered[first[cells[k] + 1]] = rows[k]
        first[cells[k] + 1] += 1
    return first, ordered


@kernel
def _parallel_pairs(
    tracks: BaseTracks, voters: I32, others: I32, gap: float, window: float, max_kink: float, allowed: I64
) -> tuple[Points, I64, I16]:
    """Each voter's midplane position, where its pairs start, and their midplane offsets in whole um.

    It stops at the first voter by which the pairs outnumber those `allowed`.
    """
    side, z = max(2 * max_kink, 0.04), tracks.z[voters[0]] + gap / 2
    cell_first, others = _by_slope(tracks, others, side)
    points = np.empty((len(others), 5), np.float32)
    for k in range(len(others)):
        b = others[k]
        points[k, 0], points[k, 1] = project(tracks, b, z)
        points[k, 2], points[k, 3], points[k, 4] = tracks.tx[b], tracks.ty[b], tracks.y[b]
    at_x, at_y, at_tx, at_ty, film_y = points[:, 0], points[:, 1], points[:, 2], points[:, 3], points[:, 4]
    room = min(len(voters) * len(others), max(allowed[0], min(FEWEST_VOTERS * len(others), MOST_PAIRS)))
    offsets = np.empty((room + len(others) + 1, 2), np.int16)  # pages that stay unwritten cost nothing
    place, first, count, used = np.empty(len(voters), np.complex128), np.zeros(len(voters) + 1, np.int64), 0, 0
    while used < len(voters) and count <= room and (used < FEWEST_VOTERS or count < allowed[used]):
        a = voters[used]
        (x, y), tx, ty = project(tracks, a, z), tracks.tx[a], tracks.ty[a]
        bottom, top = y + ty * gap / 2 - window, y + ty * gap / 2 + window
        for row in range(_slope_cell(ty - max_kink, side), _slope_cell(ty + max_kink, side) + 1):
            for column in range(_slope_cell(tx - max_kink, side), _slope_cell(tx + max_kink, side) + 1):
                k, stop = cell_first[row * SLOPE_CELLS + column], cell_first[row * SLOPE_CELLS + column + 1]
                left = stop - k
                while left > 0:
                    half = (left + 1) // 2
                    k, left = k + half * (film_y[k + half - 1] < bottom), left - half
                while k < stop and film_y[k] < top:
                    offsets[count, 0], offsets[count, 1] = at_x[k] - x, at_y[k] - y
                    parallel = (at_tx[k] - tx) ** 2 + (at_ty[k] - ty) ** 2 < max_kink**2
                    count += parallel & (abs(at_x[k] - x) < window)
                    k += 1
        place[used], first[used + 1] = complex(x, y), count
        used += 1
    return place[:used], first[: used + 1], offsets[:count]


@kernel
def _count_votes(
    place: Points, first: I64, offsets: I16, trials: F64, reach: float, size: float
) -> tuple[complex, float, float, float]:
    """The shift and rotation of the fullest box of 2 x 2 bins, its votes, and those that chance gives a box there."""
    side, per_bin = int(2 * reach / size) + 1, np.float32(1 / size)
    # Each trial counts up from a floor above all earlier counts, which spares clearing the table.
    table, floor = np.zeros((side + 2, side + 2), np.int32), 0
    best, shift, rotation = 0, 0j, 0.0
    for turn in trials:
        for voter in range(len(place)):
            corner = 1j * turn * place[voter] - complex(reach, reach)
            left, bottom = np.float32(corner.real), np.float32(corner.imag)
            for k in range(first[voter], first[voter + 1]):
                x, y = (offsets[k, 0] - left) * per_bin, (offsets[k, 1] - bottom) * per_bin
                if (x > 0) & (x < side) & (y > 0) & (y < side):
                    row, column = int(y) + 1, int(x) + 1
                    table[row, column] = count = max(table[row, column], floor) + 1
                    if 3 * (count - floor) > max(best, 3):
                        for v in range(row - 1, row + 1):
                            for u in range(column - 1, column + 1):
                                votes = max(table[v, u], floor) + max(table[v, u + 1], floor) - 4 * floor
                                votes += max(table[v + 1, u], floor) + max(table[v + 1, u + 1], floor)
                                if votes > best:
                                    best, shift, rotation = votes, complex(u * size - reach, v * size - reach), turn
        floor += 2 * best + 4
    around, inner, outer = 1, 3 * size, 9 * size
    for voter in range(len(place)):
        peak = shift + 1j * rotation * place[voter]
        for k in range(first[voter], first[voter + 1]):
            around += inner < max(abs(offsets[k, 0] - peak.real), abs(offsets[k, 1] - peak.imag)) < outer
    return shift, rotation, float(best), around * size**2 / (outer**2 - inner**2)
