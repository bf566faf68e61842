"""Keep each level of a correction only if it links more of the tracks that took no part in any fit."""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import AFFINE, RIGID, film_centre
from emshower.data.arrays import F64, Mask, Points
from emshower.data.stack import Stack
from emshower.physics.alignment.distortion import LocalFit, fit_distortion, grid_spacings
from emshower.physics.alignment.maps import fit_maps, no_maps
from emshower.physics.alignment.pairs import Pairs, Residuals, residuals
from emshower.settings.reconstruction import AlignSettings

GAIN = 2.5  # standard deviations by which a level must link more tracks
SLIP_GAIN = 1.0  # the same for slips, which have stood out from chance already and may have few tracks
MOST_JUDGES = 5000  # pairs per gap; more only cost time
NEGLIGIBLE = 1 / 3  # of the resolution; such an error broadens it by 5 %


class Correction(NamedTuple):
    maps: Any  # a FILM_MAP record for each film
    local: LocalFit | None
    applied: bool  # if not, `maps` holds the rigid residuals as measured
    left: Residuals  # of all pairs, as reconstruction will see them
    resolution: F64  # of each gap, um


class _Level(NamedTuple):
    maps: Any
    local: LocalFit | None
    left: Residuals  # of the held-out pairs
    links: F64  # what each of them counts for


def best_correction(stack: Stack, pairs: Pairs, match_area: float, settings: AlignSettings) -> Correction:
    """Try slips alone, rigid maps, affine maps, and ever finer distortions. `match_area` is the um^2 per match."""
    tracks, centre = stack.base_tracks, film_centre(stack.geometry)
    judging = np.flatnonzero(pairs.held_out)
    judging = judging[:: len(judging) // (MOST_JUDGES * len(pairs.before)) + 1]
    fitted, judges = pairs.weighty(), pairs.take(judging)
    slips, rigid, affine = (fit_maps(stack, fitted, free) for free in ((), RIGID, (*RIGID, *AFFINE)))
    left, (widest, *finer) = residuals(tracks, pairs, affine, centre), grid_spacings(stack.geometry, match_area)
    broad, gap = fit_distortion(stack.geometry, pairs, left, widest, settings.max_kink), judges.gap()
    offset_error, kink_error = broad.resolution.astype(np.float32)[gap], broad.kink_resolution.astype(np.float32)[gap]

    def level(maps: Any, local: LocalFit | None = None) -> _Level:
        own = residuals(
            tracks,
            judges._replace(distortion=local.pairs.distortion[judging]) if local else judges,
            maps,
            centre,
        )
        chi2 = (np.abs(own.offset) / offset_error) ** 2 + (np.abs(own.kink) / kink_error) ** 2
        # A count that fades with chi-squared is more sensitive than one with a cut.
        return _Level(maps, local, own, np.exp(np.minimum(chi2, 100) / -4).astype(np.float64))

    untouched = level(no_maps(len(rigid)))
    best = _better(untouched, level(slips), SLIP_GAIN) if slips.view(np.float64).any() else untouched
    for candidate in (level(rigid), level(affine), level(affine, broad)):
        best = _better(best, candidate, GAIN)
    for spacing in finer if best.local else ():
        best = _better(
            best, level(affine, fit_distortion(stack.geometry, pairs, left, spacing, settings.max_kink)), GAIN
        )
    if best.local:
        # The field tells true pairs from chance ones, and so gives better slopes. Their errors would bend the brick.
        sharper = fit_maps(stack, best.local.pairs.weighty(), (*RIGID, *AFFINE))
        best = _better(best, level(sharper, best.local), -GAIN)

    if not _beyond_tolerance(untouched, best, judges, broad, settings).any():
        del left
        return Correction(rigid, None, False, residuals(tracks, pairs, untouched.maps, centre), broad.resolution)
    if best.maps is not affine or best.local:
        del left  # which is as large as what takes its place
        left = residuals(tracks, best.local.pairs if best.local else pairs, best.maps, centre)
    return Correction(best.maps, best.local, True, left, (best.local or broad).resolution)


def _better(old: _Level, new: _Level, significance: float) -> _Level:
    gain = new.links - old.links
    return new if gain.sum() > significance * np.sqrt(np.sum(gain**2)) else old


def _beyond_tolerance(old: _Level, new: _Level, judges: Pairs, local: LocalFit, settings: AlignSettings) -> Mask:
    """For each gap, whether a correction changes its links by enough to matter, r.m.s. along one axis."""
    gap, gaps = judges.gap(), len(judges.before)

    def beyond(change: Points, tolerance: float, resolution: F64) -> Mask:
        limit = np.maximum(tolerance, NEGLIGIBLE * resolution)
        return (
            np.bincount(gap, new.links * np.abs(change) ** 2, gaps) > 2 * np.bincount(gap, new.links, gaps) * limit**2
        )

    moved = beyond(new.left.offset - old.left.offset, settings.shift_tolerance, local.resolution)
    return moved | beyond(new.left.kink - old.left.kink, settings.slope_tolerance, local.kink_resolution)
