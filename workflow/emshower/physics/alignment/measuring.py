"""Measure a brick's alignment, and say which of its films and regions are not aligned."""

import numpy as np

from emshower.data.alignment import AFFINE, RIGID, Alignment, Distortion, grid_cell, unmeasured
from emshower.data.arrays import F64, I64, Points
from emshower.data.stack import Stack
from emshower.physics.alignment.in_place import beam_in_place, showers_in_place
from emshower.physics.alignment.levels import best_correction
from emshower.physics.alignment.matching import Matches, more_matches
from emshower.physics.alignment.pairs import Pairs, join_matches
from emshower.physics.alignment.regions import unaligned_regions
from emshower.physics.alignment.searching import expected, match_stack, sparse
from emshower.physics.alignment.selection import scanned_area
from emshower.physics.compute.kernels import each
from emshower.settings.reconstruction import AlignSettings

PLENTY = 3  # times the fewest matches that will do; chance does not take that many below it
LINK_RADIUS = 3.0  # resolutions


def measure_alignment(stack: Stack, settings: AlignSettings, *, mapped: bool = False) -> Alignment:
    """Each film's residuals, whether to take them out, and the films and regions that cannot be aligned.

    `mapped` films have had their affine maps taken out, as measured in another part of the brick.
    """
    films = len(stack.geometry.film_z)
    if not settings.enabled:
        return unmeasured(films, "switched off")
    scanned, result = np.flatnonzero(stack.geometry.scanned), unmeasured(films, "")
    if len(scanned) < 2:
        return _with_verdict(result, scanned)
    in_place = beam_in_place(stack, settings) if mapped else None
    if in_place := in_place or (showers_in_place(stack, settings) if sparse(stack) else None):
        return _with_verdict(in_place, scanned)
    if matches := match_stack(stack, settings):
        result = _from_pairs(stack, *_joined(matches), settings)
        if result.applied and any(own.thinned for own in matches):
            more = _joined(each(lambda own: more_matches(stack, own, settings.max_kink), matches))
            result = _from_pairs(stack, *more, settings)
    return _with_verdict(result, scanned)


def _with_verdict(result: Alignment, scanned: I64) -> Alignment:
    measured = result.aligned_to[scanned[1:]] >= 0
    if result.broken.any() or len(result.regions.film):
        verdict = "partly aligned"
    elif result.applied:
        verdict = "corrected" if measured.all() else "corrected where measured"
    elif 2 * measured.sum() > len(measured):
        verdict = "well aligned" if measured.all() else "well aligned where measured"
    else:
        verdict = "too few tracks to measure"
    return result._replace(verdict=verdict)


def _joined(matches: list[Matches]) -> tuple[Pairs, list[float]]:
    """With the excess of each, so that the matches themselves need not be held."""
    return join_matches(matches), [own.excess for own in matches]


def _from_pairs(stack: Stack, pairs: Pairs, excess: list[float], settings: AlignSettings) -> Alignment:
    result = unmeasured(len(stack.geometry.film_z), "")
    result.aligned_to[pairs.after], result.matches[pairs.after] = pairs.before, excess
    later = np.flatnonzero(stack.geometry.scanned)[1:]
    crossed = expected(result.matches[later].astype(np.float64)) >= PLENTY * settings.min_matches
    result.broken[later] = crossed & (result.aligned_to[later] < 0)

    match_area = scanned_area(stack) / max(np.median(result.matches[pairs.after]), 1)
    maps, local, applied, left, resolution = best_correction(stack, pairs, match_area, settings)
    result = result._replace(applied=applied, **{name: maps[name].copy() for name in (*RIGID, *AFFINE)})
    if local:
        result = result._replace(distortion=local.distortion, local_shift=_local_shift(local.distortion, left.position))
    radius, reach = np.abs(left.offset), np.minimum(LINK_RADIUS * resolution, pairs.window / 2)
    radius /= np.repeat(reach.astype(np.float32), np.diff(pairs.first))
    # Chance fills the ring around a link's circle as it does the circle, which has the same area.
    links = np.float32(2) * (radius < 1) - (radius < np.sqrt(2))
    return result._replace(regions=unaligned_regions(stack, result, pairs, left.position, links, match_area))


def _local_shift(distortion: Distortion, position: Points) -> F64:
    dx, dy, spacing = distortion
    row, column, _, _ = grid_cell(position[:: len(position) // 5000 + 1], spacing, *dx.shape[1:])
    return np.sqrt(np.mean(dx[:, row, column] ** 2 + dy[:, row, column] ** 2, axis=1, dtype=np.float64))
