"""What the map says about the scan: its area, its separate parts and its fog."""

import numpy as np

from emshower.data.arrays import F32, I32, Mask
from emshower.data.background import Background, FogSpot, Scan
from emshower.data.stack import Geometry
from emshower.physics.background.lookup import cell_area, centres
from emshower.physics.compute.kernels import kernel

FOGGED_FILM = 5.0  # times a typical film's density
SMALLEST_PART = 0.01  # of the scanned area; anything smaller is strays


def footprint(background: Background) -> F32:
    """Each cell's coverage, averaged over the scanned films."""
    coverage = background.coverage[:, :-1, :-1]
    return coverage.sum(axis=0) / np.float32(coverage.any(axis=(1, 2)).sum())


def describe_scan(background: Background, geometry: Geometry) -> Scan:
    covered = footprint(background)
    inside = covered > 0.3 * covered.max()
    parts = np.bincount(_connect(inside[None]).ravel())[1:]
    area = float(covered.sum(dtype=np.float64)) * cell_area(background)
    return Scan(area, int((parts >= SMALLEST_PART * parts.sum()).sum()), _fog_spots(background, geometry))


def _fog_spots(background: Background, geometry: Geometry) -> list[FogSpot]:
    level, spots = background.level, []
    if not background.fog.any() and level.max() < FOGGED_FILM:
        return []
    whole = (level >= FOGGED_FILM)[:, None, None] & (background.coverage > 0)
    label = _connect((background.fog > 0) | whole).ravel()
    cells = np.flatnonzero(label)
    cells = cells[np.argsort(label[cells], kind="stable")]
    for spot in np.split(cells, np.flatnonzero(np.diff(label[cells])) + 1):
        film, row, column = np.unravel_index(spot, background.fog.shape)
        factor = level[film] + background.fog[film, row, column] / background.place[row, column]
        x, y = (np.average(at, weights=factor) for at in (centres(background.x)[column], centres(background.y)[row]))
        area = float(np.bincount(film).max() * cell_area(background))
        x, y, seen = x + geometry.origin[0], y + geometry.origin[1], np.average(factor, weights=factor)
        spots.append(FogSpot(int(film.min()), int(film.max()), float(x), float(y), area, float(seen)))
    return spots


@kernel
def _connect(cells: Mask) -> I32:
    """Number the groups of touching cells from 1. scipy.ndimage would cost every job its import."""
    films, rows, columns = cells.shape
    label, count = np.zeros(cells.shape, np.int32), 0
    for first in np.flatnonzero(cells):
        waiting = [(first // (rows * columns), first // columns % rows, first % columns)]
        if label[waiting[0]]:
            continue
        count += 1
        label[waiting[0]] = count
        while waiting:
            film, row, column = waiting.pop()
            for f in range(max(film - 1, 0), min(film + 2, films)):
                for r in range(max(row - 1, 0), min(row + 2, rows)):
                    for c in range(max(column - 1, 0), min(column + 2, columns)):
                        if cells[f, r, c] and not label[f, r, c]:
                            label[f, r, c] = count
                            waiting.append((f, r, c))
    return label
