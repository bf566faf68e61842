"""From a peak in one patch to the stiff tracks that two films share everywhere."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.alignment import film_centre
from emshower.data.arrays import F64, I32, U8, Mask
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.alignment.partners import fill_grid, pairs_near
from emshower.physics.alignment.relation import BEAM_WIDTH, TERMS, Relation, fit_relation
from emshower.physics.alignment.selection import cell_of, outside_clumps, rows_within
from emshower.physics.alignment.voting import Peak, Search, find_peak, widening

WINDOW = 36.0  # um; holds a stiff track's offset between neighbouring films, with their local distortions
WIDE_WINDOW = 48.0  # um; holds the worst corner of a distorted film too
GROWTH = 2.5  # of the patch's side at each stage; an affine map extrapolates that far within the window
STAGE_MATCHES = 400  # enough for an affine map
MOST_REPEATS = 4  # of a stage, whose window follows the fit
FEW, MANY = 25.0, 160.0  # matches per mm^2: enough to notice local distortions, and to measure them to 0.4 um
MOST_MATCHES = 400_000  # between two films
PAIRS_PER_TRACK, ALWAYS_ROOM = 0.7, 5e6  # in a beam most pairs are chance; so many take what the later steps do
FITTED_PAIRS = 4000  # in the beam, and outside it
PARTS, PART_PAIRS = 8, 24  # a film is cut into 8 x 8 parts, each of which may keep at least 24 pairs
GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples spread evenly
HELD_OUT = 3  # every third track takes no part in the films' fits, and judges them
SIGNIFICANCE, RIDGE = 5.0, 4.0  # standard deviations


class Matches(NamedTuple):
    """Pairs of rows of two films that may be one stiff track."""

    before: int
    after: int
    peak: Peak
    relation: Relation
    up: I32
    down: I32
    held_out: Mask
    weight: F64  # the chance that it is one, times its `stiffness`; 0 for pairs that the affine maps are not to fit
    excess: float  # pairs beyond chance; 0 unless significant
    share: float  # of the emptier film's tracks that have a match
    thinned: bool  # whether only some tracks were tried


class FilmPair:
    """Two films, laid out for matching."""

    def __init__(self, stack: Stack, before: int, after: int, max_kink: float, window: float = WINDOW) -> None:
        self.stack, self.tracks, self.geometry, self.max_kink = stack, stack.base_tracks, stack.geometry, max_kink
        self.before, self.after, self.window = before, after, window * widening(after - before)
        self.z = float(self.geometry.film_z[before] + self.geometry.film_z[after]) / 2
        self.rows, self.later_rows = outside_clumps(self.tracks, before), outside_clumps(self.tracks, after)
        self.grid = fill_grid(self.tracks, self.later_rows, self.z, self.window, self.geometry.width)

    def search(self, search: Search) -> Matches | None:
        peak = find_peak(self.stack, self.before, self.after, self.rows, self.later_rows, search, self.max_kink)
        return self.match(peak) if peak else None

    def match(self, peak: Peak) -> Matches:
        """Grow the peak's patch until it covers the film, fitting an affine relation at each stage."""
        tracks, turn = self.tracks, 1j * peak.rotation
        offset, kink = np.array([peak.shift, turn, 1j * turn, 0, 0]), np.array([0, 0, 0, turn, 1j * turn])
        relation = seed = Relation(offset, kink, peak.centre, 0j, self.z, self.window)
        sides = (peak.centre, 2 * film_centre(self.geometry) - peak.centre)
        farthest = max(peak.radius, *(max(side.real, side.imag) for side in sides))
        for stage in range(int(np.ceil(np.log(farthest / peak.radius) / np.log(GROWTH))) + 1):
            rows = rows_within(tracks, self.before, self.rows, peak.centre, peak.radius * GROWTH**stage)
            rows = _thinned(rows, peak.votes / peak.voters * len(rows) / STAGE_MATCHES)
            for _ in range(MOST_REPEATS):
                up, down, _, _ = self._pairs(rows, relation)
                relation = relation if stage else _with_beam(relation, tracks, up)
                relation, _, moved = fit_relation(tracks, up, down, relation, seed, self.max_kink)
                if moved < self.window / 3:
                    break
        return self.collect(peak, relation, FEW)

    def match_in_place(self, peak: Peak | None) -> Matches:
        """The matches of the films as they lie, thinned like those of their `peak`."""
        centre, nothing = film_centre(self.geometry), np.zeros(TERMS, np.complex128)
        relation = Relation(nothing, nothing, centre, 0j, self.z, self.window)
        return self.collect(peak or Peak(centre, 1.0, 0j, 0.0, 0.0, 1), relation, FEW)

    def collect(self, peak: Peak, relation: Relation, density: float) -> Matches:
        """The pairs over the whole film, of as many tracks as give about `density` matches per mm^2."""
        tracks, available = self.tracks, peak.votes / (2 * peak.radius / 1000) ** 2
        step = max(available / density, peak.votes / peak.voters * len(self.rows) / MOST_MATCHES, 1)
        rows = _thinned(self.rows, step)
        up, down, index, zone = self._pairs(rows, relation)
        excess = _beyond_chance(index, zone)
        share = excess * step / max(min(len(self.rows), len(self.later_rows)), 1)

        held_out, weight, relation = index % HELD_OUT == 0, np.zeros(len(up)), _with_beam(relation, tracks, up)
        # Only tracks outside a beam measure shrinkage and z, so they must not be thinned with it.
        wide = np.hypot(tracks.tx[up] - relation.beam.real, tracks.ty[up] - relation.beam.imag) > BEAM_WIDTH
        groups = [np.flatnonzero(~held_out & group) for group in (wide, ~wide)]
        fitted = np.concatenate([_thinned(group, len(group) / FITTED_PAIRS) for group in groups])
        relation, weight[fitted], _ = fit_relation(tracks, up[fitted], down[fitted], relation, relation, self.max_kink)
        return Matches(self.before, self.after, peak, relation, up, down, held_out, weight, excess, share, step > 1)

    def _pairs(self, rows: I32, relation: Relation) -> tuple[I32, I32, I32, U8]:
        """`pairs_near`, thinned where a part of the film has far more than a typical one, which would rule the fit."""
        tracks, shape = self.tracks, (PARTS, PARTS)
        up, down, index, zone = pairs_near(tracks, rows, self.grid, relation, self.max_kink)
        if len(up) <= PART_PAIRS:
            return up, down, index, zone
        sample = rows[:: len(rows) // 1000 + 1]
        tried, part = (cell_of(tracks.x[each], tracks.y[each], self.geometry, shape) for each in (sample, up))
        counts = np.bincount(part, minlength=PARTS**2)
        typical = np.sort(counts[np.bincount(tried, minlength=PARTS**2) > 0])
        most = max(3 * typical[len(typical) * 2 // 3], PART_PAIRS)
        if counts.max() <= most:
            return up, down, index, zone
        kept = index * GOLDEN % 1 * counts[part] < most
        return up[kept], down[kept], index[kept], zone[kept]


def more_matches(stack: Stack, matches: Matches, max_kink: float) -> Matches:
    """The same films' matches, densely enough to measure local distortions, as far as there is room for their pairs."""
    if not matches.thinned:
        return matches
    films = FilmPair(stack, matches.before, matches.after, max_kink, WIDE_WINDOW)
    room = max(PAIRS_PER_TRACK * len(stack.base_tracks.x), ALWAYS_ROOM) / stack.geometry.scanned.sum()
    density = min(max(FEW * room / (len(matches.up) * (WIDE_WINDOW / WINDOW) ** 2), FEW), MANY)
    more = films.collect(matches.peak, matches.relation._replace(window=films.window), density)
    return more if more.excess > matches.excess else matches


def _beyond_chance(track: I32, zone: U8) -> float:
    """The pairs within half the window beyond those that the ring around it accounts for; 0 unless significant."""
    inner, *directions = np.bincount(zone, minlength=5).tolist()
    ring = sum(directions)
    if max(directions) > ring / 4 + RIDGE * np.sqrt(ring * 3 / 16):  # two scratches match all along their length
        ring = 4 * max(directions)
    excess = inner - ring / 3  # the ring has three times the area
    if excess < SIGNIFICANCE * np.sqrt(ring * 4 / 9 + 1):
        return 0.0
    return float(min(excess, np.count_nonzero(np.diff(track[zone == 0], prepend=-1))))  # a bundle of n makes n^2 pairs


def _thinned(rows: NDArray[Any], step: float) -> NDArray[Any]:
    return rows[np.arange(0, len(rows) - 0.5, step).astype(np.int64)] if step > 1 else rows


def _with_beam(relation: Relation, tracks: BaseTracks, rows: I32) -> Relation:
    if not len(rows):
        return relation
    rows = rows[:: len(rows) // 1000 + 1]
    tx, ty = (np.partition(slope[rows], len(rows) // 2)[len(rows) // 2] for slope in (tracks.tx, tracks.ty))
    return relation._replace(beam=complex(tx, ty))
