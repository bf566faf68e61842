"""Find the films from z, and lay a brick's tracks out film by film."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I16, I64
from emshower.data.errors import InputError
from emshower.data.stack import Stack
from emshower.data.tracks import COORDINATES, Tracks, coordinates
from emshower.physics.brick.duplicates import merge_doubles
from emshower.physics.brick.ordering import in_order
from emshower.physics.brick.volume import measure_volume
from emshower.physics.compute.kernels import each, kernel, spread
from emshower.settings.reading import LimitSettings
from emshower.settings.reconstruction import FilmSettings

BINS_PER_SCATTER = 8
LARGEST_COORDINATE = 1e8  # um; beyond it single precision is coarser than the films' resolution
STRAY_PITCHES = 10  # a few rows this far from all others are on no film


class FilmNumbers(NamedTuple):
    number: I16  # per row; -1 for a stray far outside the brick
    z: F64  # per film, lost ones included
    pitch: float  # 0 for a single film


def stack_films(tracks: Tracks, settings: FilmSettings, limits: LimitSettings) -> Stack:
    """Sort the tracks into an order that does not depend on the input's, and set repeated measurements aside."""
    tracks = _single_precision(tracks)
    _check_range(tracks)
    films = find_films(tracks.z, settings.z_scatter, limits.films)
    chi2 = np.empty(0, np.float32) if tracks.chi2 is None else tracks.chi2
    base_tracks, duplicates = merge_doubles(*in_order((*coordinates(tracks), chi2), films.number, len(films.z), limits))
    geometry = measure_volume(base_tracks, films.z, films.pitch)
    corner = geometry.origin.astype(np.float32)
    each(
        lambda shift: np.subtract(*shift, out=shift[0]),
        zip((base_tracks.x, base_tracks.y, base_tracks.z), corner, strict=True),
    )
    return Stack(base_tracks, geometry, len(tracks.x), duplicates)


def _single_precision(tracks: Tracks) -> Tracks:
    """The sort reads the bits of y, so columns must be contiguous float32. Those that are already are not copied."""
    with np.errstate(over="ignore"):  # what overflows is refused as out of range
        return Tracks._make(None if column is None else np.require(column, np.float32, ["C", "W"]) for column in tracks)


def _check_range(tracks: Tracks) -> None:
    if not len(tracks.x):
        raise InputError("there are no tracks; check the file and its cuts")
    columns = coordinates(tracks)
    sizes = each(lambda column: max(-column.min(), column.max()), columns)
    for name, column, size in zip(COORDINATES, columns, sizes, strict=True):
        if not size < LARGEST_COORDINATE:
            row = int(np.argmin(np.abs(column) < LARGEST_COORDINATE))
            raise InputError(f"track {row + 1} has {name} = {column[row]:g}, which no brick holds; remove that row")


def find_films(z: F32, scatter: float, max_films: int) -> FilmNumbers:
    """Films are the heavy clumps in z, and light ones over half a pitch from those; every row joins its nearest."""
    low, step = float(z.min()), scatter / BINS_PER_SCATTER
    bins = int((float(z.max()) - low) / step) + 1
    counts, sums = np.sum(spread(_histogram, len(z), z, low, step, bins, grain=max(bins, 2**18)), axis=0)
    filled = np.flatnonzero(counts)
    level, weight = sums[filled] / counts[filled] / 16 + low, counts[filled]
    too_many = InputError(f"z takes values on more than {max_films} films; check the z column, or raise limits.films")
    if len(filled) > 8 * BINS_PER_SCATTER * max_films:
        raise too_many
    clump_z, clump_weight = _clumps(level, weight, scatter)
    film_z, film_weight, pitches = _films_among(clump_z, clump_weight, scatter)
    inside = _without_strays(film_z, film_weight, max(pitches))
    steps = _pitches_in(np.diff(film_z[inside]), *pitches)
    if steps.sum() >= max_films:
        raise too_many
    number = np.full(len(film_z), -1, np.int16)
    number[inside] = np.r_[0, np.cumsum(steps)]
    film_of_bin = np.zeros(bins, np.int16)
    film_of_bin[filled] = number[_nearest(film_z, level)]
    film = np.empty(len(z), np.int16)
    spread(_look_up, len(z), z, low, step, film_of_bin, film, grain=2**18)
    every_z = np.interp(np.arange(number.max() + 1), number[inside], film_z[inside])
    return FilmNumbers(film, every_z, float(np.ptp(every_z) / max(len(every_z) - 1, 1)))


def _films_among(clump_z: F64, weight: I64, scatter: float) -> tuple[F64, I64, tuple[float, float]]:
    """The films' z and weights, and the shorter and the longer pitch."""
    if len(clump_z) == 1:
        return clump_z, weight, (0.0, 0.0)
    heavy = weight >= 0.2 * np.sum(weight**2) / weight.sum()
    gaps = np.diff(clump_z[heavy] if heavy.sum() > 2 else clump_z)
    # Heavy clumps are one film only if they could be its two faces.
    faces = min(2 * scatter - 1, 0.55 * np.quantile(gaps, 0.75, method="lower"))
    sure, _ = _clumps(clump_z[heavy], weight[heavy], faces)
    pitches = _pitches(np.diff(sure) if len(sure) > 2 else gaps)
    film_z = np.union1d(sure, _clumps(clump_z, weight, 0.55 * pitches[0])[0])
    return film_z, np.bincount(_nearest(film_z, clump_z), weight).astype(np.int64), pitches


def _pitches(gaps: F64) -> tuple[float, float]:
    """The two pitches of a stack whose gaps mostly alternate; otherwise the median gap twice."""
    if len(gaps) >= 4:
        couples = np.sort(np.column_stack([gaps[:-1], gaps[1:]]))
        short, long = np.quantile(couples, 0.5, axis=0, method="lower")
        if long > 1.25 * short and (np.abs(couples / [short, long] - 1) < 0.15).all(axis=1).mean() > 0.5:
            return float(short), float(long)
    median = float(np.quantile(gaps, 0.5, method="lower"))
    return median, median


def _pitches_in(gaps: F64, short: float, long: float) -> I64:
    """How many pitches each gap spans, at least one: some couples of both pitches, and perhaps one more of either."""
    couples, rest = np.divmod(gaps, short + long)
    nearest = np.abs(rest[:, None] - [0, short, long, short + long]).argmin(axis=1)
    return np.maximum(2 * couples + np.array([0, 1, 1, 2])[nearest], 1).astype(np.int64)


def _nearest(centres: F64, levels: F64) -> I64:
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)


def _clumps(level: F64, weight: I64, reach: float) -> tuple[F64, I64]:
    """Heaviest first, each level not yet claimed claims those within `reach`. Returns their levels and weights."""
    claimed, leaders = np.zeros(len(level), bool), []
    low, high = np.searchsorted(level, level - reach), np.searchsorted(level, level + reach, side="right")
    for i in np.argsort(-weight, kind="stable"):
        if not claimed[i]:
            claimed[low[i] : high[i]] = True
            leaders.append(i)
    centres = level[np.sort(leaders)]
    return centres, np.bincount(_nearest(centres, level), weight).astype(np.int64)


def _without_strays(film_z: F64, weight: I64, pitch: float) -> I64:
    group = np.r_[0, np.cumsum(np.diff(film_z) > STRAY_PITCHES * pitch)]
    share = np.bincount(group, weight) / weight.sum()
    real = (share == share.max()) | ((share > 1e-3) & (np.bincount(group) > 1))
    return np.flatnonzero(real[group])


@kernel
def _histogram(start: int, stop: int, z: F32, low: float, step: float, bins: int) -> I64:
    """Counts and sums per bin. The sums are whole sixteenths of a micrometre, so that row order cannot matter."""
    table = np.zeros((2, bins), np.int64)
    for value in z[start:stop]:
        at = int((value - low) / step)
        table[0, at] += 1
        table[1, at] += int((value - low) * 16 + 0.5)
    return table


@kernel
def _look_up(start: int, stop: int, z: F32, low: float, step: float, film_of_bin: I16, film: I16) -> None:
    for i in range(start, stop):
        film[i] = film_of_bin[int((z[i] - low) / step)]
