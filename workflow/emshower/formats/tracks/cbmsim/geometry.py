"""Where a simulation's films lie, and to which bricks and plates they belong. Micrometres."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64, Floats, Ints
from emshower.data.errors import InputError
from emshower.formats.tracks.bricks import groups

SNDSW, TARGET, BOX = COLLECTIONS = ("EmulsionDetPoint", "TargetPoint", "BoxPoint")
_WALL_GAP = 15_000.0  # walls are at least twice as far apart, and the tilt moves a wall's corners a third as far
_FILM = 500.0  # thicker than any film, and thinner than any pitch
_THICKEST_PITCH = 4000.0
_LAYERS = 100.0  # a film's two emulsions lie further apart
_LEAST_TILT = 1e-5  # across a brick, that is 2 um
_SURVEY = 0.00660651, 0.0124349  # the sines by which sndsw turns SND@LHC about z, having tilted it about x
_FEWEST_POINTS = 10  # beyond one a film, for a tilt
_TARGET_IDS = 10**7  # from here on, an id is FairShip's: wall, row, two digits of column, flag, two of plate, layer
_Z_BITS = 32


class Films(NamedTuple):
    """A sheet is the points of one id at one z. Each array has an entry for each sheet."""

    key: I64  # the least of its points, ascending
    brick: I64
    plate: I64
    z: F64  # the middle of its film
    least_z: F64  # points before this are left out: of a film with two active layers, those of the first

    def sheets(self, ids: Ints, z: Floats) -> I64:
        return np.searchsorted(self.key, place_keys(ids, z), "right") - 1


def place_keys(ids: Ints, z: Floats) -> I64:
    """Integers that sort by id, and then by z to the micrometre."""
    return (ids.astype(np.int64) << _Z_BITS) + np.rint(z).astype(np.int64)


def _split(keys: I64) -> tuple[I64, I64]:
    ids = keys + (1 << _Z_BITS - 1) >> _Z_BITS
    return ids, keys - (ids << _Z_BITS)


def untilting(ids: Ints, position: F64) -> F64:
    """The rotation that turns the films' normal onto z, from how z varies with x and y within each film.

    It is the least one, unless the normal is that of sndsw's survey: its inverse puts the films' edges along x and y.
    """
    keys = place_keys(ids, position[2])
    order = np.argsort(keys)
    film, points = np.cumsum(np.diff(keys[order], prepend=keys.min()) > _WALL_GAP), position[:, order]
    used = np.ones(len(film), bool)
    # A particle that stops in a film has its point off the middle, so the worst fitted are left out in turn.
    for _ in range(6):
        count = np.bincount(film, used)
        if used.sum() - np.count_nonzero(count) < _FEWEST_POINTS:
            return np.eye(3)
        x, y, z = (own - (np.bincount(film, own * used) / np.maximum(count, 1))[film] for own in points)
        (dx, dy), *_ = np.linalg.lstsq(np.column_stack([x, y])[used], z[used], rcond=1e-6)
        miss = abs(z - dx * x - dy * y)
        used &= miss <= max(3 * float(np.median(miss[used])), 1.0)
    if np.hypot(dx, dy) < _LEAST_TILT:
        return np.eye(3)
    a, b, c = np.array([-dx, -dy, 1]) / np.sqrt(1 + dx**2 + dy**2)
    (s, t), (u, v) = _SURVEY, np.sqrt(1 - np.square(_SURVEY))
    surveyed = np.array([[u, s, 0], [-s * v, u * v, t], [s * t, -u * t, v]])
    if np.allclose(surveyed[2], [a, b, c], 0, 2 * _LEAST_TILT):
        return surveyed
    turn = np.array([[0, 0, -a], [0, 0, -b], [a, b, 0]])
    return np.asarray(np.eye(3) + turn + turn @ turn / (1 + c), np.float64)


def _decoded(collection: str, ids: I64) -> tuple[I64, I64]:
    """The brick and the plate that each id would mean."""
    if ids.min() >= _TARGET_IDS:
        return ids // 10_000, ids % 1000 // 10
    return (0 * ids, ids % 10_000) if collection == BOX else (ids // 1000, ids % 1000)


def _is_stack(plate: I64, z: I64) -> bool:
    """Whether each plate has one place, and each wide gap is as wide as the plates that are missing in it."""
    steps, gaps = abs(np.diff(plate[np.argsort(z)])), np.diff(np.sort(z)).astype(np.float64)
    if ((gaps < _FILM) != (steps == 0)).any():
        return False
    pitches, wide = (gaps / np.maximum(steps, 1))[steps > 0], gaps[steps > 0] > _WALL_GAP
    return not wide.any() or np.allclose(pitches[wide], min(float(np.median(pitches)), _THICKEST_PITCH), rtol=0.05)


def _by_place(plate: I64, z: I64) -> tuple[I64, I64]:
    """Walls counted from 1 along z, and plates as they were numbered or, if that makes no stack, counted likewise."""
    order = np.argsort(z)
    wall, film = (
        np.cumsum(np.diff(z[order], prepend=-np.inf) > gap, dtype=np.int64)[np.argsort(order)]
        for gap in (_WALL_GAP, _FILM)
    )
    plate = plate.copy()
    for _, own in groups(wall):
        if not _is_stack(plate[own], z[own]):
            plate[own] = film[own] - film[own].min() + 1
    return wall, plate


def find_films(path: Path, collection: str, places: Counter[int], notes: list[str]) -> Films:
    """`places` counts the points at each of `place_keys`. Ids are believed only if the films lie as they say."""
    keys, counts = np.array(sorted(places.items())).T
    first = np.flatnonzero(np.diff(keys, prepend=keys[0] - 2 * int(_FILM)) > _FILM)
    (ids, front), z = _split(keys[first]), _split(keys)[1]
    if (np.maximum.reduceat(z, first) - front > 2 * _FILM).any():
        raise InputError(f"{path}: its {collection}s lie on no parallel films; export their tracks as a table")
    brick, plate = _decoded(collection, ids)
    # FairShip's earlier targets have changeable sheets behind each brick, and flag the bricks' own films.
    flagged = (ids >= _TARGET_IDS) & (ids // 1000 % 10 == 1)
    used = np.flatnonzero(flagged if flagged.any() else np.ones(len(ids), bool))
    if not all(_is_stack(plate[used[own]], front[used[own]]) for _, own in groups(brick[used])):
        brick[used], plate[used] = _by_place(plate[used], front[used])
        notes.append("fDetectorID does not tell the bricks apart, so each wall is one brick, counted from 1 along z.")
    level, least = front.astype(np.float64), np.full(len(ids), np.inf)
    spans = np.split(np.arange(len(keys)), first[1:])
    for _, own in groups(brick[used] * 10_000 + plate[used]):
        rows = np.concatenate([spans[sheet] for sheet in used[own]])
        low, middle, high = np.quantile(z[rows], [0.25, 0.5, 0.75], weights=counts[rows], method="inverted_cdf")
        layered = collection != SNDSW and high - low > _LAYERS
        level[used[own]] = (low + high) / 2 if layered else middle
        least[used[own]] = (low + high) / 2 if layered else -np.inf
    return Films(keys[first], brick, plate, level, least)
