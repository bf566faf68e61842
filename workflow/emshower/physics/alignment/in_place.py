"""A quick look for stiff tracks that run through the films as they lie: those of showers, or of a beam.

Any doubt leads to the full search, so a false alarm costs only time.
"""

import numpy as np

from emshower.data.alignment import Alignment, film_centre, unmeasured
from emshower.data.arrays import F64, I64, U32
from emshower.data.stack import Geometry, Stack
from emshower.physics.alignment.distortion import grid_spacings
from emshower.physics.alignment.maps import explained_squares, moments, no_maps
from emshower.physics.alignment.pairs import Pairs, Residuals, residuals
from emshower.physics.alignment.regions import unaligned_regions
from emshower.physics.alignment.relation import TERMS
from emshower.physics.alignment.searching import through_going
from emshower.physics.alignment.selection import cell_of, scanned_area
from emshower.physics.alignment.voting import BIN, widening
from emshower.physics.brick.beam import highest_peak
from emshower.physics.compute.grid import Sought, close_pairs
from emshower.physics.compute.kernels import each
from emshower.settings.reconstruction import AlignSettings

FEW, MANY = 10, 60  # links between two films: enough to show that they are in place, and that they are not chance ones
DIP = 0.2  # showers grow and fade far more slowly than by this factor from film to film
SIGNIFICANCE = 5.0  # standard deviations
BEAM_WINDOW, BEAM_KINK = 8.0, 0.012  # um and slope: four errors of a muon's link, so that few pairs are chance
MATCHES = 15  # of a beam's muons per mm^2 that are tried: enough to notice local distortions
LINKED = 0.5  # the share of them that must find a partner
SAMPLE = 10_000  # tracks in which to look for a beam
BROAD = 0.24  # mean square of the offsets, in windows; chance pairs give 1/3, and showers in place about 0.15


def showers_in_place(stack: Stack, settings: AlignSettings) -> Alignment | None:
    """The films as they lie, with each one's stiff links to the one before; None if those give reason to align them."""
    pairs = _stiff_links(stack, 1.5 * BIN, settings.max_kink, 1)
    return (
        _as_they_lie(stack, pairs, settings)
        if _like_showers(np.diff(pairs.first), pairs.after - pairs.before)
        else None
    )


def beam_in_place(stack: Stack, settings: AlignSettings) -> Alignment | None:
    """The same by a beam's muons. They say little of shrinkage and z, so those must be known to be right."""
    tracks, peak = stack.base_tracks, highest_peak(stack.base_tracks.tx, stack.base_tracks.ty, SAMPLE)
    if not peak.is_beam() or np.count_nonzero(stack.geometry.scanned) < 2:
        return None
    step = max(int(peak.share * stack.geometry.density / MATCHES), 1)
    pairs = _stiff_links(stack, BEAM_WINDOW, min(BEAM_KINK, settings.max_kink), step)
    pairs.beam[:] = complex(peak.tx, peak.ty)
    linked = np.diff(pairs.first) * step >= LINKED * peak.share * np.diff(tracks.first)[pairs.before]
    return _as_they_lie(stack, pairs, settings) if linked.all() and np.diff(pairs.first).min() >= MANY else None


def _as_they_lie(stack: Stack, pairs: Pairs, settings: AlignSettings) -> Alignment | None:
    geometry, count, result = stack.geometry, np.diff(pairs.first), unmeasured(len(stack.geometry.film_z), "")
    centre, match_area = film_centre(geometry), scanned_area(stack) / max(np.median(count), 1)
    left = residuals(stack.base_tracks, pairs, no_maps(len(geometry.film_z)), centre)
    gram, moment, squares = moments(pairs, left, centre)
    local, cells = _explained_locally(geometry, pairs, left, grid_spacings(geometry, match_area)[-1])
    tolerance = np.array([settings.shift_tolerance, settings.slope_tolerance])
    too_broad = squares[:, 0] / pairs.window**2 - BROAD * count
    if (
        too_broad.sum() > 0
        or (too_broad[count >= MANY] > 0).any()
        or _beyond_chance(explained_squares(gram[:, :1, :1], moment[:, :1]), 1, squares, count, tolerance)
        or _beyond_chance(explained_squares(gram, moment), TERMS, squares, count, tolerance)
        or _beyond_chance(local[:, None], cells[:, None], squares[:, :1], count, tolerance[:1])
        or len(unaligned_regions(stack, result, pairs, left.position, pairs.weight, match_area).film)
    ):
        return None
    result.matches[pairs.after] = count
    result.aligned_to[pairs.after] = np.where(count >= settings.min_matches, pairs.before, -1)
    return result


def _stiff_links(stack: Stack, reach: float, max_kink: float, step: int) -> Pairs:
    """One partner among every `step`-th track of the film before, for each track that has any within `reach` um."""
    tracks, geometry = stack.base_tracks, stack.geometry
    films = np.flatnonzero(geometry.scanned)
    window = np.array([reach * widening(apart) for apart in np.diff(films).tolist()])

    every = np.zeros(len(tracks.x), np.uint8)

    def search(gap: int) -> U32:
        before, after = ends = films[gap : gap + 2]
        up = np.arange(tracks.first[before], tracks.first[before + 1], step, dtype=np.uint32)
        down = Sought(tracks.first[after], tracks.first[after + 1], every, 0)
        middle = float(geometry.film_z[ends].mean())
        return close_pairs(tracks, up, down, middle, window[gap], max_kink, geometry.width)[0]

    found = np.concatenate(each(search, range(len(window)))).view(np.int32)
    down, chosen = np.unique(found[:, 1], return_index=True)
    return Pairs(
        before=films[:-1],
        after=films[1:],
        beam=np.zeros(len(window), np.complex128),
        window=window,
        first=np.searchsorted(down, np.append(tracks.first[films[1:]], len(tracks.x))),
        up=found[chosen, 0],
        down=down,
        held_out=np.zeros(len(down), bool),
        weight=np.ones(len(down)),
        distortion=np.zeros(len(down), np.complex64),
    )


def _like_showers(count: I64, films: I64) -> bool:
    """Whether the links of the gaps, which span so many `films`, rise and fall smoothly along the stack."""
    behind, ahead = np.r_[0, count[:-1]], np.r_[count[1:], 0]
    per_film = count * films  # fewer tracks stay stiff across lost films
    return not (
        np.sort(count)[3 * len(count) // 4] < FEW
        or through_going(count)
        or ((np.minimum(behind, ahead) >= FEW) & (per_film < DIP * np.minimum(behind, ahead))).any()
        or ((np.maximum(behind, ahead) >= MANY / 2) & (per_film < DIP * np.maximum(behind, ahead))).any()
    )


def _explained_locally(geometry: Geometry, pairs: Pairs, left: Residuals, spacing: float) -> tuple[F64, I64]:
    """Per gap, the sum of squared offsets that a shift of each square cell explains, and the cells that hold links."""
    shape = (int(geometry.height / spacing) + 1, int(geometry.width / spacing) + 1)
    cells = shape[0] * shape[1]
    place = pairs.gap() * cells + cell_of(left.position.real, left.position.imag, geometry, shape)
    links, x, y = (
        np.bincount(place, values, len(pairs.before) * cells).reshape(-1, cells)
        for values in (pairs.weight, left.offset.real, left.offset.imag)
    )
    return ((x**2 + y**2) / np.maximum(links, 1)).sum(axis=1), np.count_nonzero(links, axis=1)


def _beyond_chance(explained: F64, terms: I64 | int, squares: F64, count: I64, tolerance: F64) -> bool:
    """Whether a fit of so many `terms` moves the links of a gap, or of all, by more than chance and `tolerance`.

    `explained` and `squares` have a row for each gap and a column for each tolerance, and sum over x and y.
    """
    links, free = count[:, None], count[:, None] - terms
    judged = free >= FEW
    per_term = judged * (squares - explained) / np.maximum(free, 1)
    excess, links = judged * explained - terms * per_term, judged * links
    # A gap's few links may scatter less than the others' by chance, and must not seem the more significant for it.
    per_term = judged * np.maximum(per_term, (links * per_term).sum(axis=0) / np.maximum(links.sum(axis=0), 1))
    # Chance explains a chi-squared with two degrees of freedom for each term; the second part allows for its tail.
    excess, variance, links = (np.vstack([part, part.sum(axis=0)]) for part in (excess, terms * per_term**2, links))
    tail = SIGNIFICANCE**2 / 2 * np.vstack([per_term, per_term.max(axis=0)])
    return bool((excess > np.maximum(SIGNIFICANCE * np.sqrt(variance) + tail, 2 * links * tolerance**2)).any())
