"""For each track, its best continuation on the films before and after it."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, U8, U32, Mask, Whole
from emshower.data.background import Background
from emshower.data.links import Followed, Links
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.background.lookup import density_at, phase_density
from emshower.physics.background.measuring import measure_background, with_slopes
from emshower.physics.compute.gathering import rows_of, take_links, take_tracks
from emshower.physics.compute.grid import Sought, close_pairs
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.tracking.pairs import LEVER, MISS, RESOLUTION
from emshower.settings.reconstruction import NeighbourSettings

SETTLED = 0.04  # a link with less scatter than this is stiff; if mutual, it is not reopened for one across a gap
# Once its other end has chosen another track, a link ranks like one with 8 times its scatter. Among muons that groups
# showers' tracks better than 3 or 100 times, on simulated validation bricks; without muons it makes no difference.
ONE_SIDED_PENALTY = 8.0**2
STIFF_GAP = 8  # films that a stiff track may skip, so that muons stay in one piece
STIFF_SCATTER = 0.025
WORTH_WIDENING = 1.3
# Grades of an end that may still be linked: any, with a link on its other side, with a stiff one.
OPEN, ANCHORED, STIFF = 1, 2, 3


class _Ends(NamedTuple):
    """The best partner so far on one side of each track. Costs rank links as their likelihoods do."""

    partner: I32
    cost: F32
    stiff: Mask
    penalised: Mask  # the cost holds the penalty of a one-sided link
    grade: U8  # 0 once settled


class _Rule(NamedTuple):
    gap: int  # films
    limit: float  # on the scatter
    chance: float  # on scatter^4 x tracks per mm^2, to which chance links are in proportion
    least: int  # the grade that both ends need
    anchor: int  # the grade that one of them needs where the link skips a scanned film


class _Densities(NamedTuple):
    """The background, and its extremes on each film in tracks per mm^2."""

    background: Background
    lowest: F32
    highest: F32


def find_links(stack: Stack, settings: NeighbourSettings, beam: Followed | None = None) -> Links:
    """Link a brick, as widely as the background at each place allows. The `beam` and unlinked tracks are left out."""
    tracks, geometry, rest = stack.base_tracks, stack.geometry, np.empty(0, np.int32)
    background, quiet = measure_background(stack)
    if beam:
        tracks = take_tracks(tracks, rest := rows_of(beam.taken, False))
        quiet = np.searchsorted(rest, quiet[~beam.taken[quiet]].astype(np.int32))
    after, before = _link_ends(tracks, geometry, settings, background, len(stack.base_tracks.x), lone_gaps=False)
    following, preceding = after.partner, before.partner
    # Stiff tracks are muons or showers' cores, and are taken: they make no chance links.
    quiet = quiet[~(after.stiff[quiet] | before.stiff[quiet])]
    background = with_slopes(background, stack._replace(base_tracks=tracks), quiet)
    rows = np.concatenate(spread(_linked_rows, len(following), following, preceding, grain=2**16))
    return take_links(Links(tracks, rest, following, preceding, geometry, background), rows)


def widest_scatter(geometry: Geometry, chance: float, density: float) -> float:
    """The scatter within which a track meets `chance` unrelated tracks on the next film, at `density` per mm^2."""
    volume = chance / (phase_density(geometry, density) * (LEVER * geometry.pitch) ** 2)
    return float((2 * volume / np.pi**2) ** 0.25)


def link_tracks(
    tracks: BaseTracks, geometry: Geometry, settings: NeighbourSettings, background: Background, *, lone_gaps: bool
) -> tuple[I32, I32]:
    """Each track's next and previous: on adjacent films, then across wider and wider gaps between the ends left open.

    Without `lone_gaps`, a link across a missed track must extend a track that has a link on its other side.
    """
    after, before = _link_ends(tracks, geometry, settings, background, len(tracks.x), lone_gaps=lone_gaps)
    return after.partner, before.partner


def _link_ends(
    tracks: BaseTracks,
    geometry: Geometry,
    settings: NeighbourSettings,
    background: Background,
    every: int,
    *,
    lone_gaps: bool,
) -> tuple[_Ends, _Ends]:
    """`tracks` are some of the `every` that make the background."""
    count, films = len(tracks.x), len(geometry.film_z)
    after, before = (
        _Ends._make(np.empty(count, kind) for kind in (np.int32, np.float32, bool, bool, np.uint8)) for _ in range(2)
    )
    spread(_clear_ends, count, after, before, grain=2**16)

    if films == 1:
        return after, before
    level, place = background.level, background.place
    densities = _Densities(background, level * place.min(), level * place.max() + background.fog.max(axis=(1, 2)))
    at_one = widest_scatter(geometry, settings.chance, 1)

    def sweep(gap: int, limit: float, scale: float, least: int, anchor: int) -> None:
        rule = _Rule(gap, float(limit), (scale * at_one) ** 4, least, anchor)
        spread(_sweep, max(films - gap, 0), tracks, geometry, densities, after, before, rule, grain=3)

    for gap in range(1, settings.max_gap + 1):
        # As many chance pairs at every gap.
        sweep(gap, settings.max_scatter / gap, 1 / gap, OPEN, OPEN if lone_gaps else ANCHORED)
        if gap < settings.max_gap or not lone_gaps:
            spread(_grade_ends, count, after, before, gap > 1 and not lone_gaps, grain=2**14)
    if not lone_gaps:
        for gap in range(settings.max_gap + 1, STIFF_GAP + 1):
            sweep(gap, min(STIFF_SCATTER, settings.max_scatter / 2), 1 / 2, STIFF, STIFF)
        # Where muons made most of the density, the tracks that they leave can be linked more widely.
        wider = max(np.count_nonzero(after.grade) / max(every, 1), 0.01) ** -0.25
        if min(wider, settings.max_scatter * background.typical**0.25 / at_one) > WORTH_WIDENING:
            sweep(1, settings.max_scatter, wider, OPEN, OPEN)
    return after, before


@kernel
def _clear_ends(start: int, stop: int, after: _Ends, before: _Ends) -> None:
    for ends in (after, before):
        partner, cost, stiff, grade = ends.partner[start:], ends.cost[start:], ends.stiff[start:], ends.grade[start:]
        for i in range(stop - start):
            partner[i], cost[i], stiff[i], grade[i] = -1, np.inf, False, OPEN


@kernel
def _linked_rows(start: int, stop: int, following: I32, preceding: I32) -> I32:
    rows, count = np.empty(stop - start + 1, np.int32), np.uint64(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        rows[count] = i
        count += np.uint64(max(following[i], preceding[i]) >= 0)
    return rows[:count].copy()


@kernel
def _grade_ends(start: int, stop: int, after: _Ends, before: _Ends, follow_stiff: bool) -> None:
    """Settle the stiff mutual links, and penalise, once, those whose other end chose another base track.

    With `follow_stiff`, a stiff track's one-sided link yields to any continuation. Among muons it leads to a
    neighbour, and would outrank the muon's own link across two missed base tracks or more.
    """
    rows = np.empty(stop - start + 1, np.uint32)
    for mine, other in ((after, before), (before, after)):
        partner, cost, stiff, penalised, grade = mine
        other_partner, other_stiff, count = other.partner, other.stiff, np.uint64(0)
        for i in range(np.uint64(start), np.uint64(stop)):
            grade[i] = OPEN + (other_partner[i] >= 0) + other_stiff[i]
        for i in range(np.uint64(start), np.uint64(stop)):
            rows[count] = i
            count += np.uint64(partner[i] >= 0)
        for i in rows[:count]:
            mutual = other_partner[np.uint32(partner[i])] == i
            raised = cost[i] * np.float32(1 if penalised[i] | mutual else ONE_SIDED_PENALTY)
            cost[i] = np.float32(np.inf) if follow_stiff & (grade[i] == STIFF) & (not mutual) else raised
            grade[i], penalised[i] = grade[i] * (not (mutual & stiff[i])), penalised[i] | (not mutual)


@kernel
def _at_least(grade: U8, start: int, stop: int, level: int, rows: U32) -> Whole:
    """Write the rows with at least this grade, and count them. High grades are rare, so whole blocks are skipped."""
    count = np.uint64(0)
    for first in range(start, stop, 64):
        block, best = grade[first : min(first + 64, stop)], np.uint8(0)
        for k in range(len(block)):
            best = max(best, block[k])
        if best >= level:
            for k in range(len(block)):
                rows[count] = first + k
                count += np.uint64(block[k] >= level)
    return np.int64(count)


@kernel
def _sweep(
    start: int,
    stop: int,
    tracks: BaseTracks,
    geometry: Geometry,
    densities: _Densities,
    after: _Ends,
    before: _Ends,
    rule: _Rule,
) -> None:
    """Link each film to the one `rule.gap` later."""
    gap, widest, chance, least, anchor = rule
    first, most = tracks.first, 0
    for film in range(len(first) - 1):
        most = max(most, first[film + 1] - first[film])
    rows = np.empty(most + 1, np.uint32)
    for film in range(start, stop):
        limit = min(widest, (chance / max(densities.lowest[film], densities.lowest[film + gap])) ** 0.25)
        everywhere = np.sqrt(chance / max(densities.highest[film], densities.highest[film + gap])) / limit**2
        bend = limit * np.sqrt(gap)
        reach = bend * LEVER * geometry.pitch * gap
        missed = 0
        for between in range(film + 1, film + gap):
            missed += geometry.scanned[between]
        z, strict = (geometry.film_z[film] + geometry.film_z[film + gap]) / 2.0, anchor if missed else least
        for turn in range(1 + (strict > least)):
            films, few_ends, many_ends = (
                ((film + gap, film), before, after) if turn else ((film, film + gap), after, before)
            )
            few = rows[: _at_least(few_ends.grade, first[films[0]], first[films[0] + 1], strict, rows)]
            if len(few):
                many = Sought(first[films[1]], first[films[1] + 1], many_ends.grade, least)
                pairs, sums = close_pairs(tracks, few, many, z, reach, bend, geometry.width)
                kept = _narrow(tracks, densities.background, films, pairs, sums, everywhere, chance / limit**4)
                _offer(pairs[:kept], sums[:kept], few_ends, many_ends, limit, gap * gap / MISS ** (missed / 2))


@kernel
def _narrow(
    tracks: BaseTracks, background: Background, films: tuple[int, int], pairs: U32, sums: F32, safe: float, most: float
) -> int:
    """Move the pairs that pass at their own place's density to the front, and count them. Sums under `safe` all do."""
    kept = 0
    for k in range(len(sums)):
        i, j = pairs[k, 0], pairs[k, 1]
        if sums[k] > safe:
            first = density_at(background, films[0], tracks.x[i], tracks.y[i])
            if sums[k] ** 2 * max(first, density_at(background, films[1], tracks.x[j], tracks.y[j])) > most:
                continue
        pairs[kept, 0], pairs[kept, 1], sums[kept] = i, j, sums[k]
        kept += 1
    return kept


@kernel
def _offer(pairs: U32, sums: F32, first_ends: _Ends, second_ends: _Ends, limit: float, weight: float) -> None:
    """Each end keeps the cheapest link that it is offered."""
    for k in range(len(sums)):
        i, j, square = pairs[k, 0], pairs[k, 1], sums[k] * limit**2
        cost, stiff = np.float32((square + RESOLUTION**2) * weight), square < SETTLED**2
        if cost < first_ends.cost[i]:
            first_ends.partner[i], first_ends.cost[i], first_ends.stiff[i] = j, cost, stiff
            first_ends.penalised[i] = False
        if cost < second_ends.cost[j]:
            second_ends.partner[j], second_ends.cost[j], second_ends.stiff[j] = i, cost, stiff
            second_ends.penalised[j] = False
