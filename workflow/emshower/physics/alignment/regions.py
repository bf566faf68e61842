"""Find the parts of a film where the stiff tracks that should link it to an earlier film do not."""

import functools

import numpy as np

from emshower.data.alignment import Alignment, Regions, corrected
from emshower.data.arrays import F64, Floats, Mask, Points
from emshower.data.stack import Stack
from emshower.physics.alignment.pairs import Pairs
from emshower.physics.alignment.searching import NEARBY, through_going
from emshower.physics.alignment.selection import cell_of
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.compute.touching import touching

MATCHES_PER_CELL = 16  # cells are judged in overlapping blocks of 2 x 2
SMALLEST_CELL = 750.0  # um
MISSING = 0.35  # a smaller share of the expected links is not put down to uneven scanning
SURPRISE = 18.0  # minus the logarithm of the chance of so few; a brick has up to a million blocks


def unaligned_regions(
    stack: Stack, alignment: Alignment, pairs: Pairs, position: Points, links: Floats, match_area: float
) -> Regions:
    """`links` says what each pair at `position` adds to the count of linked tracks, net of chance."""
    geometry, side = stack.geometry, max(np.sqrt(MATCHES_PER_CELL * match_area), SMALLEST_CELL)
    shape = (max(int(geometry.height / side), 2), max(int(geometry.width / side), 2))
    gaps = zip(np.split(position, pairs.first[1:-1]), np.split(links, pairs.first[1:-1]), strict=True)
    counts = [np.bincount(cell_of(at.real, at.imag, geometry, shape), own, shape[0] * shape[1]) for at, own in gaps]
    found = _blocks(np.array(counts, np.float64).reshape(-1, *shape))
    wanted = _expected(found.reshape(len(found), -1)).reshape(found.shape)
    boxes, coverage = [], functools.cache(lambda film: _coverage(stack, alignment, film, shape))
    for gap in np.flatnonzero(_missing(found, wanted).any(axis=(1, 2))):
        scanned = _blocks(np.minimum(coverage(pairs.before[gap]), coverage(pairs.after[gap]))) / 4
        for _, row, column in touching(_missing(found[gap], wanted[gap] * scanned)[None]):
            x = geometry.origin[0] + np.array([column.min(), column.max() + 2]) * geometry.width / shape[1]
            y = geometry.origin[1] + np.array([row.min(), row.max() + 2]) * geometry.height / shape[0]
            boxes.append((pairs.after[gap], *x, *y))
    film, x_min, x_max, y_min, y_max = np.reshape(boxes, (-1, len(Regions._fields))).T.copy()
    return Regions(film.astype(np.int64), x_min, x_max, y_min, y_max)


def _missing(found: F64, wanted: F64) -> Mask:
    found, wanted = np.maximum(found, 1e-9), np.maximum(wanted, 1e-9)
    return (found < MISSING * wanted) & (wanted - found + found * np.log(found / wanted) > SURPRISE)


def _blocks(cells: F64) -> F64:
    rows = cells[..., 1:, :] + cells[..., :-1, :]
    return rows[..., 1:] + rows[..., :-1]


def _expected(found: F64) -> F64:
    """The links that each gap should have in each block, if all of the block were scanned."""
    if through_going(found.sum(axis=1)):
        # Muons arrive evenly, so a well-filled block of the gap says what all should hold. A poor film holds fewer.
        level = np.array([_well_filled(cells) for cells in found])
        return np.broadcast_to(np.maximum(level, 0.5 * np.median(level))[:, None], found.shape)
    # Showers are only where they are, and must be seen on both sides.
    padded = np.pad(found, ((NEARBY, NEARBY), (0, 0)))
    nearby = np.median([padded[k : k + len(found) + NEARBY + 1] for k in range(NEARBY)], axis=0)
    return np.minimum(nearby[: len(found)], nearby[NEARBY + 1 :])


def _well_filled(counts: F64) -> float:
    """The median among the blocks that hold a fair part of what the fullest few do."""
    ordered = np.sort(counts)
    filled = ordered[ordered >= 0.3 * max(ordered[-min(3, len(ordered))], 0)]
    return float(filled[len(filled) // 2]) if len(filled) else 0.0


def _coverage(stack: Stack, alignment: Alignment, film: int, shape: tuple[int, int]) -> F64:
    """The share of each cell that is scanned in a film, from which of its 2 x 2 parts hold tracks."""
    start, stop = stack.base_tracks.first[film : film + 2]
    fine = (2 * shape[0], 2 * shape[1])
    rows = np.arange(start, stop, max((stop - start) // (20 * fine[0] * fine[1]), 1), dtype=np.int32)
    tracks = corrected(take_tracks(stack.base_tracks, rows), stack.geometry, alignment)
    counts = np.bincount(cell_of(tracks.x, tracks.y, stack.geometry, fine), minlength=fine[0] * fine[1])
    filled = np.minimum(counts / np.median(counts[counts > 0]), 1)
    return filled.reshape(shape[0], 2, shape[1], 2).mean(axis=(1, 3))
