"""Measure the background map from a brick's own tracks.

Tracks are counted in cells. The smooth part is a level for each film times a density for each place, both taken so
that neither empty cells nor showers move them. Too many empty cells in a row were not scanned. A cell with far too
many tracks holds a shower or fog, and only fog is background.
"""

import numpy as np

from emshower.data.arrays import F32, I64, Mask
from emshower.data.background import Axis, Background
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.background.fog import find_fog
from emshower.physics.background.lookup import SLOPE_BINS, SLOPE_EDGES, cell_of, cells_of, slope_bin
from emshower.physics.brick.volume import SAMPLE, even_density, extent
from emshower.physics.compute.kernels import kernel, spread

PER_CELL = 12.0  # tracks in a cell of one film, in the sparser parts of the brick
SMALLEST_CELL = 400.0  # um; the size of a microscope's view
MOST_CELLS = 2**22
MISSING = 14.0  # expected tracks in a run of empty cells that was not scanned; chance leaves one in a million empty
STRAYS = 0.02  # of the typical density; a place with less was not scanned
POOLED_FILMS = 2  # on either side, to measure how much of a cell an edge leaves
EMPTIEST_SLOPES = 0.5  # of an even background; bins that the acceptance cuts only seem emptier


def even_background(geometry: Geometry, density: float) -> Background:
    """`density` tracks per mm^2 in every scanned film, all over the box around the tracks."""
    x, y = (
        Axis(1 / side, np.array([-1, 0, -1], np.int32), np.array([0, side]))
        for side in (geometry.width, geometry.height)
    )
    coverage, place = geometry.scanned[:, None, None].astype(np.float32), np.full((1, 1), density, np.float32)
    return _bordered(x, y, np.ones(len(coverage), np.float32), place, np.zeros_like(coverage), coverage, density)


def measure_background(stack: Stack) -> tuple[Background, I64]:
    """The map, still even in slope, and a sample of the tracks that lie in no shower's core and no fog."""
    tracks, geometry = stack.base_tracks, stack.geometry
    density = even_density(tracks)
    if density is None:
        return even_background(geometry, geometry.background), np.empty(0, np.int64)
    sample = np.arange(0, len(tracks.x), max(len(tracks.x) // SAMPLE, 1))
    at_x, at_y = tracks.x[sample], tracks.y[sample]
    # In steps of a fifth, so that the last digits of the coordinates cannot change the grid.
    side = SMALLEST_CELL * 1.2 ** max(
        round(np.log(1e6 * PER_CELL / density.sparse / SMALLEST_CELL**2) / np.log(1.44)), 0
    )
    while True:
        x, y = _axis(at_x, side), _axis(at_y, side)
        shape = (len(geometry.film_z), len(y.edges) - 1, len(x.edges) - 1)
        if np.prod(shape) <= MOST_CELLS:
            break
        side *= 1.5
    area = 1e-6 / x.per_step / y.per_step
    stride = max(int(density.sparse * area / PER_CELL), 1)
    counts = np.zeros(shape, np.float32)
    spread(_count, len(counts), tracks, x, y, stride, counts, grain=8)
    counts[~geometry.scanned] = 0

    typical = density.typical * area / stride
    level = _levels(counts)
    place = _smoothed(_places(counts, level, typical), typical)
    unscanned = _unscanned(counts, level[:, None, None] * place) | ~geometry.scanned[:, None, None]
    beside = _beside(unscanned)
    if (beside & ~unscanned).any():  # cells that an edge cuts have lowered the first estimate
        place = _smoothed(_places(counts * ~beside, level, typical), typical)
    expected = level[:, None, None] * place
    coverage = _coverage(counts, expected, unscanned, beside)
    fog = find_fog(tracks, geometry, x, y, counts, expected * coverage, stride)
    per_mm2 = np.float32(stride / area)
    background = _bordered(x, y, level, place * per_mm2, fog * per_mm2, coverage, density.typical)

    cell = (np.searchsorted(tracks.first, sample, "right") - 1, cells_of(y, at_y), cells_of(x, at_x))
    return background, sample[counts[cell] <= expected[cell] + 1 + 2 * np.sqrt(expected[cell])]


def with_slopes(background: Background, stack: Stack, sample: I64) -> Background:
    """The map with the spread in slope of the tracks in `sample`."""
    found = _count_slopes(stack.base_tracks, sample)
    even = len(sample) * np.outer(np.diff(SLOPE_EDGES), np.diff(SLOPE_EDGES)) / (np.pi * stack.geometry.acceptance**2)
    # Five tracks of an even background steady the small bins, unless they hold a peak beyond doubt.
    crowding = np.maximum((found + 5) / (even + 5), (found - 3 * np.sqrt(found)) / (even + 1e-9))
    return background._replace(slopes=np.maximum(crowding, EMPTIEST_SLOPES).astype(np.float32))


def _bordered(x: Axis, y: Axis, level: F32, place: F32, fog: F32, coverage: F32, typical: float) -> Background:
    """With the cells that stand for everywhere else."""

    def padded(values: F32, outside: float) -> F32:
        result = np.full((*values.shape[:-2], len(y.edges), len(x.edges)), outside, np.float32)
        result[..., :-1, :-1] = values
        return result

    slopes = np.ones((SLOPE_BINS, SLOPE_BINS), np.float32)
    return Background(x, y, level, padded(place, typical), padded(fog, 0), padded(coverage, 0), slopes, typical)


def _axis(positions: F32, side: float) -> Axis:
    """A whole number of steps from the first track to the last. Those near a track get a cell."""
    low, span = extent(positions, 0)
    steps = max(round(span / side), 1)
    step = np.floor((positions - low) * (steps / span)).astype(np.int64)
    filled = np.bincount(step[(step >= 0) & (step < steps)], minlength=steps) > 0
    near = np.flatnonzero(np.convolve(filled, np.ones(5))[2:-2])
    cell = np.full(steps + 2, -1, np.int32)
    cell[near + 1] = np.arange(len(near))
    return Axis(steps / span, cell, low + np.append(near, near[-1] + 1) * (span / steps))


@kernel
def _count(start: int, stop: int, tracks: BaseTracks, x: Axis, y: Axis, stride: int, counts: F32) -> None:
    for film in range(start, stop):
        for i in range(tracks.first[film], tracks.first[film + 1], stride):
            row, column = cell_of(y, tracks.y[i]), cell_of(x, tracks.x[i])
            if min(row, column) >= 0:
                counts[film, row, column] += 1


@kernel
def _levels(counts: F32) -> F32:
    """Each film's mean count over a typical film's.

    The sum of the counts above 1, over the number of filled cells, is the mean of a Poisson distribution however
    many other cells were never scanned (Plackett's estimate). Crowded cells are cut down, again and again.
    """
    level = np.ones(len(counts), np.float32)
    for film in range(len(counts)):
        cells, most = counts[film].ravel(), 2**30
        filled = max(int(np.count_nonzero(cells)), 1)
        for _ in range(4):
            total = 0
            for count in cells:
                total += min(int(count), most) * (count > 1)
            level[film] = total / filled
            most = int(2 * level[film] + 5)
    usual = np.sort(level[level > 0])
    return (
        np.maximum(level / np.float32(usual[len(usual) // 2]), np.float32(STRAYS))
        if len(usual)
        else level + np.float32(1)
    )


@kernel
def _places(counts: F32, level: F32, typical: float) -> F32:
    """Each place's mean count in a typical film, by the same estimate; 0 where there are strays at most."""
    by_film = counts.reshape(len(counts), -1)
    mean = np.full(by_film.shape[1], np.inf, np.float32)
    for _ in range(4):
        total, weight = np.zeros_like(mean), np.zeros_like(mean)
        for film, found in enumerate(by_film):
            own, trust = level[film], np.float32(1 / max(float(level[film]), 1.0))
            for k in range(len(found)):
                count = min(found[k], np.float32(2) * mean[k] * own + np.float32(5))
                total[k] += count * trust if count > 1 else np.float32(0)
                weight[k] += own * trust if count > 0 else np.float32(0)
        mean[:] = total / np.maximum(weight, np.float32(STRAYS))
    return (mean * (mean > STRAYS * typical)).reshape(counts.shape[1:])


@kernel
def _smoothed(mean: F32, typical: float) -> F32:
    """The median among each place's neighbours, which ignores a shower. Places that an edge cuts have no say."""
    rows, columns = mean.shape
    whole, place, near = np.empty(mean.shape, np.bool_), np.empty_like(mean), np.empty(25, np.float32)
    for row in range(rows):
        for column in range(columns):
            whole[row, column] = mean[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].min() > 0
    for row in range(rows):
        for column in range(columns):
            found = 0
            for r in range(max(row - 2, 0), min(row + 3, rows)):
                for c in range(max(column - 2, 0), min(column + 3, columns)):
                    if whole[r, c]:
                        at = found
                        while at and near[at - 1] > mean[r, c]:
                            near[at], at = near[at - 1], at - 1
                        near[at], found = mean[r, c], found + 1
            place[row, column] = near[found // 2] if found else typical
    return place


@kernel
def _unscanned(counts: F32, expected: F32) -> Mask:
    """Cells in a run of empty ones, along the films, y or x, that should hold MISSING tracks."""
    result = np.zeros(counts.size, np.bool_)
    found, wanted, step = counts.ravel(), expected.ravel(), counts.size
    empty = np.flatnonzero(found == 0)
    for length in counts.shape:
        step //= length
        for first in empty:
            at = first // step % length
            if at == 0 or found[first - step] > 0:
                stop, missing = first, 0.0
                while at < length and found[stop] == 0:
                    stop, missing, at = stop + step, missing + wanted[stop], at + 1
                if missing >= MISSING:
                    result[first:stop:step] = True
    return result.reshape(counts.shape)


def _beside(cells: Mask) -> Mask:
    """These cells and the eight around each on its film."""
    grown = cells.copy()
    for view in (grown, grown.swapaxes(1, 2)):
        view[:, 1:] |= view[:, :-1].copy()
        view[:, :-1] |= view[:, 1:].copy()
    return grown


@kernel
def _coverage(counts: F32, expected: F32, unscanned: Mask, beside: Mask) -> F32:
    """1, or 0 where unscanned. Beside such a cell and along the map's rim, the share of the tracks that are there."""
    films, rows, columns = counts.shape
    coverage = (~unscanned).astype(np.float32)
    for film in range(films):
        for row in range(rows):
            for column in range(columns):
                rim = min(row, column, rows - 1 - row, columns - 1 - column) == 0
                if (rim | beside[film, row, column]) and not unscanned[film, row, column]:
                    found, wanted = counts[film, row, column], expected[film, row, column]
                    # Films are pooled in pairs, so that an edge that moves with depth is not displaced.
                    for away in range(1, min(POOLED_FILMS, film, films - 1 - film) + 1):
                        if not (unscanned[film - away, row, column] or unscanned[film + away, row, column]):
                            for other in (film - away, film + away):
                                found, wanted = (
                                    found + counts[other, row, column],
                                    wanted + expected[other, row, column],
                                )
                    # An edge is likely beside an unscanned cell, so one standard deviation is enough there.
                    if wanted - found > (1 if beside[film, row, column] else 3) * np.sqrt(wanted):
                        coverage[film, row, column] = found / wanted
    return coverage


@kernel
def _count_slopes(tracks: BaseTracks, sample: I64) -> I64:
    found = np.zeros((SLOPE_BINS, SLOPE_BINS), np.int64)
    for i in sample:
        found[slope_bin(tracks.tx[i]), slope_bin(tracks.ty[i])] += 1
    return found
