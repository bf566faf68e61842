"""What the map says about the scan: its area, its separate parts and its fog."""

import numpy as np

from emshower.data.arrays import F32
from emshower.data.background import Background, FogSpot, Scan
from emshower.data.stack import Geometry
from emshower.physics.background.lookup import cell_area, centres
from emshower.physics.compute.touching import touching

FOGGED_FILM = 5.0  # times a typical film's density
SMALLEST_PART = 0.01  # of the scanned area; anything smaller is strays


def footprint(background: Background) -> F32:
    """Each cell's coverage, averaged over the scanned films."""
    coverage = background.coverage[:, :-1, :-1]
    return coverage.sum(axis=0) / np.float32(coverage.any(axis=(1, 2)).sum())


def describe_scan(background: Background, geometry: Geometry) -> Scan:
    covered = footprint(background)
    inside = covered > 0.3 * covered.max()
    parts = np.array([len(rows) for _, rows, _ in touching(inside[None])])
    area = float(covered.sum(dtype=np.float64)) * cell_area(background)
    return Scan(area, int((parts >= SMALLEST_PART * parts.sum()).sum()), _fog_spots(background, geometry))


def _fog_spots(background: Background, geometry: Geometry) -> list[FogSpot]:
    level, spots = background.level, []
    if not background.fog.any() and level.max() < FOGGED_FILM:
        return []
    whole = (level >= FOGGED_FILM)[:, None, None] & (background.coverage > 0)
    for film, row, column in touching((background.fog > 0) | whole):
        factor = level[film] + background.fog[film, row, column] / background.place[row, column]
        x, y = (np.average(at, weights=factor) for at in (centres(background.x)[column], centres(background.y)[row]))
        area = float(np.bincount(film).max() * cell_area(background))
        x, y, seen = x + geometry.origin[0], y + geometry.origin[1], np.average(factor, weights=factor)
        spots.append(FogSpot(int(film.min()), int(film.max()), float(x), float(y), area, float(seen)))
    return spots
