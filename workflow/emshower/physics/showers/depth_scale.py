"""Measure the radiation lengths per film of a brick against a library's, which tests the detector that was assumed."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, I64, Mask
from emshower.data.checks import UNKNOWN_SCALE, DepthScale
from emshower.data.links import Chains
from emshower.data.models import Development
from emshower.data.results import CALLED, Reconstruction
from emshower.data.stack import BaseTracks, Stack
from emshower.data.tracks import coordinates
from emshower.physics.background.lookup import SCANNED, coverage_of
from emshower.physics.compute.gathering import gather, rows_of
from emshower.physics.compute.kernels import kernel
from emshower.physics.showers.development import CONE, lever_of
from emshower.physics.showers.halo import TX, TY, X, Y, Z, axis_of, line_of, relative
from emshower.physics.tracking.crowds import halos_overlap, is_crowded
from emshower.physics.tracking.pairs import MISS, norm

CONFIDENT = 0.9
FEWEST_TRACKS, FEWEST_FILMS = 30, 15
LEAST_HEIGHT = 4  # tracks in one film; a lone particle with a knock-on electron has fewer
UPSTREAM, EMPTY_FILMS = 5, 2  # of so many films before a start, these must be scanned, or it may have begun earlier
BEYOND_LIBRARY = 2.0  # times the tracks of its highest energy; the shower's maximum has then moved by a tenth
# Of a shower's tracks 0.8 point away from the axis, and of unrelated ones half. Below this, a quarter are unrelated.
LEAST_OUTWARD = 0.72
# As measured in simulated bricks of either detector. One shower's log(ratio) is high by BIAS / tracks, since an axis
# that is fitted to few tracks lies nearer to them than the true one. Its `_excess` has the variance a + b / tracks.
BIAS, VARIANCE = 10.0, (0.035, 4.0)
IN_A_CROWD = 0.12  # further error of log(ratio) in a crowd, where showers seem up to 30 % shorter
TAILS = 5  # degrees of freedom of Student's t, so that a stuck or broken shower does not pull the fit
STEPS = 281  # of the ratios that are tried: one per cent each


class _Cascades(NamedTuple):
    """Showers by the tracks that count. Columns are films since the start."""

    counts: F64
    log_lever: F64  # summed
    outward: F64  # tracks that point away from the axis
    seen: F64  # the share of a film's true tracks that is found
    path: F64  # along the axis, per unit of z


def depth_scale(stack: Stack, chains: Chains, result: Reconstruction, development: Development) -> DepthScale:
    """From the confident showers of a reconstruction. `stack` is the aligned one, and `development` any library's."""
    # Overlapping halos are cut narrow, so their showers seem short. Up to half of their seeds are not reported.
    if halos_overlap(chains, 2 * len(result.showers.x)):
        return UNKNOWN_SCALE
    start = np.column_stack(coordinates(result.showers)) - np.r_[stack.geometry.origin, 0, 0]
    rows = rows_of(gather(result.shower >= 0, stack.base_tracks.row), True)
    label = result.shower[stack.base_tracks.row[rows]]
    # The start of a muon's or a hadron's shower is uncertain, and a vertex's other showers run into an electron's.
    showers = result.showers
    lone = (showers.muon_probability + showers.hadron_probability < CALLED) & (showers.vertex_tracks <= 1)
    sure = (lone & (showers.confidence >= CONFIDENT))[label]
    scale = scale_of(stack.base_tracks, rows[sure], label[sure], start, chains, development)
    return scale._replace(error=float(np.hypot(scale.error, IN_A_CROWD))) if is_crowded(chains) else scale


def scale_of(
    tracks: BaseTracks, rows: I32, label: I32, start: F64, chains: Chains, development: Development, bias: float = BIAS
) -> DepthScale:
    """From showers that begin at `start`, in the local frame. `label` is the shower of each of the ascending `rows`."""
    if not len(development.ratio):
        return UNKNOWN_SCALE
    geometry, slope = chains.links.geometry, np.hypot(start[:, TX], start[:, TY])
    first = np.searchsorted(geometry.film_z, start[:, Z])
    visible = _visible(start, first[:, None] + np.arange(development.tracks.shape[2]), chains)
    seen = visible * np.nan_to_num(chains.efficiency, nan=1 - MISS)
    showers = _Cascades(*_count(tracks, rows, label, start, first, visible, geometry.pitch), seen, np.hypot(1, slope))

    size = showers.counts.sum(axis=1)
    usable = (size >= FEWEST_TRACKS) & (visible.sum(axis=1) >= FEWEST_FILMS) & (slope + CONE / 2 <= geometry.acceptance)
    usable &= showers.counts.max(axis=1) >= LEAST_HEIGHT
    usable &= _visible(start, first[:, None] - 1 - np.arange(UPSTREAM), chains).sum(axis=1) >= EMPTY_FILMS
    usable &= size < BEYOND_LIBRARY * (seen * development.tracks[len(development.ratio) // 2, -1]).sum(axis=1)
    if not usable.any() or np.median(showers.outward[usable] / size[usable]) < LEAST_OUTWARD:
        return UNKNOWN_SCALE
    return _fit(_Cascades(*(column[usable] for column in showers)), development, bias)


def _visible(start: F64, film: I64, chains: Chains) -> Mask:
    """Whether each film was scanned around each shower's axis, as far out as most of the tracks that count."""
    geometry = chains.links.geometry
    within = np.clip(film, 0, len(geometry.film_z) - 1)
    visible, depth = (film == within) & geometry.scanned[within], geometry.film_z[within] - start[:, [Z]]
    x, y = start[:, [X]] + start[:, [TX]] * depth, start[:, [Y]] + start[:, [TY]] * depth
    for step in np.array([1, 1j, -1, -1j])[:, None, None] * CONE / 4 * np.maximum(depth, 0):
        visible &= coverage_of(chains.links.background, within, x + step.real, y + step.imag) >= SCANNED
    return visible


def _excess(showers: _Cascades, development: Development) -> F64:
    """Per shower and ratio, by how much log(mean depth x lever) exceeds that of a library shower of its size."""
    size, depth = showers.counts.sum(axis=1), np.arange(showers.counts.shape[1], dtype=np.float32) + 0.5
    extent = np.log((showers.counts * depth).sum(axis=1) / size) + showers.log_lever / size
    tracks, depths, levers = (
        np.einsum("sd,red->sre", showers.seen.astype(np.float32), development.tracks * factor)
        for factor in (1, depth, development.log_lever)
    )
    expected, height = np.log(depths / tracks) + levers / tracks, np.log(tracks / size[:, None, None])
    step = np.clip((height < 0).sum(axis=2, keepdims=True) - 1, 0, tracks.shape[2] - 2)
    below, above, low, high = (
        np.take_along_axis(table, step + k, 2)[..., 0] for table in (height, expected) for k in (0, 1)
    )
    return extent[:, None] - low - (high - low) * np.clip(below / np.minimum(below - above, -1e-3), 0, 1)


def _fit(showers: _Cascades, development: Development, bias: float) -> DepthScale:
    size, grid = showers.counts.sum(axis=1), np.log(development.ratio)
    tried, spread = np.linspace(grid[0], grid[-1], STEPS), np.sqrt(VARIANCE[0] + VARIANCE[1] / size)
    # An inclined shower crosses more absorber per film.
    shifts, pulls = np.log(showers.path) + bias / size, _excess(showers, development) / spread[:, None]
    pull = np.array([np.interp(tried + shift, grid, row) for shift, row in zip(shifts, pulls, strict=True)])
    best = int(np.log1p(pull**2 / TAILS).sum(axis=0).argmin())
    low, high = max(best - STEPS // 14, 0), min(best + STEPS // 14, STEPS - 1)
    information = (((pull[:, high] - pull[:, low]) / (tried[high] - tried[low])) ** 2).sum() + 1e-9
    # Showers that disagree among themselves widen the error.
    disagreement = max(np.minimum(pull[:, best] ** 2, 9).mean(), 1)
    return DepthScale(float(np.exp(tried[best])), float(np.sqrt(disagreement / information)), len(size))


@kernel
def _count(
    tracks: BaseTracks, rows: I32, label: I32, start: F64, first: I64, visible: Mask, pitch: float
) -> tuple[F64, F64, F64]:
    counts, levers, outward, film = np.zeros(visible.shape), np.zeros(len(start)), np.zeros(len(start)), 0
    for k, i in enumerate(rows):
        while tracks.first[film + 1] <= i:
            film += 1
        shower, depth = label[k], film - first[label[k]]
        if 0 <= depth < visible.shape[1] and visible[shower, depth]:
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis_of(start, shower))
            lever, near = lever_of(norm(dx, dy) / pitch, norm(kx, ky), depth + 0.5)
            if near:
                counts[shower, depth] += 1
                levers[shower] += lever
                outward[shower] += dx * kx + dy * ky > 0
    return counts, levers, outward
