"""For each track, its best continuation on the films before and after it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F32, I32, Mask
from emshower.data.links import Links
from emshower.data.settings import NeighbourSettings
from emshower.data.stack import Geometry, Segments, Stack
from emshower.physics.kernels import each, kernel, spread
from emshower.physics.pairs import LEVER, MISS, RESOLUTION, build_grid, cells_around, project
from emshower.physics.volume import phase_density

SETTLED = 0.04  # a link with less scatter than this is stiff; if mutual, it is not reopened for one across a gap
SPURNED = 8.0  # how much worse a link ranks once its other end has chosen another track
STIFF_GAP = 8  # films that a stiff track may skip, so that muons stay in one piece
STIFF_SCATTER = 0.025
WORTH_WIDENING = 1.3
# What a track's end may still do.
OPEN, ANCHORED, STIFF = 1, 2, 3


class _Ends(NamedTuple):
    """The best partner so far on one side of each track. Costs rank links as their likelihoods do."""

    partner: I32
    cost: F32
    stiff: Mask


def find_links(stack: Stack, settings: NeighbourSettings) -> Links:
    """Link a whole brick, as widely as its density allows. Tracks without a link are left out."""
    index = np.arange(len(stack.segments.x), dtype=np.int32)
    links = link_tracks(stack.segments, index, stack.geometry, settings, stack.geometry.density, lone_gaps=False)
    return links.take(_linked(links.next, links.previous))


def widest_scatter(geometry: Geometry, settings: NeighbourSettings, density: float) -> float:
    """The scatter within which a track meets `settings.chance` unrelated tracks on the next film."""
    volume = settings.chance / (phase_density(geometry, density) * (LEVER * geometry.pitch) ** 2)
    return min(float((2 * volume / np.pi**2) ** 0.25), settings.max_scatter)


def link_tracks(
    tracks: Segments, index: I32, geometry: Geometry, settings: NeighbourSettings, density: float, *, lone_gaps: bool
) -> Links:
    """Link adjacent films, then wider and wider gaps between the ends left open.

    Without `lone_gaps`, a link across a missed track must extend a track that has a link on its other side.
    """
    count, films = len(tracks.x), len(geometry.film_z)
    after, before = (
        _Ends(np.full(count, -1, np.int32), np.full(count, np.inf, np.float32), np.zeros(count, bool)) for _ in range(2)
    )
    if films == 1:
        return Links(tracks, index, after.partner, before.partner, geometry)
    widest = widest_scatter(geometry, settings, density)
    tails, heads = np.full((2, count), OPEN, np.uint8)

    def join(film: int, gap: int, widest: float) -> None:
        missed = int(geometry.scanned[film + 1 : film + gap].sum())
        if gap > settings.max_gap:
            limit, levels = min(STIFF_SCATTER, widest / 2), [(STIFF, STIFF)]
        else:
            limit = widest / gap  # the same number of chance pairs at every gap
            levels = [(OPEN, OPEN)] if lone_gaps or not missed else [(ANCHORED, OPEN), (OPEN, ANCHORED)]
        z = (geometry.film_z[film] + geometry.film_z[film + gap]) / 2
        lever, weight = LEVER * geometry.pitch * gap, gap * gap / MISS ** (missed / 2)
        for tail_level, head_level in levels:
            upstream = _at_least(tails, tracks.first[film], tracks.first[film + 1], tail_level)
            downstream = _at_least(heads, tracks.first[film + gap], tracks.first[film + gap + 1], head_level)
            sides = (upstream, after, downstream, before)
            if len(upstream) > len(downstream):
                sides = (downstream, before, upstream, after)
            if len(sides[0]):
                _match(tracks, *sides, z, lever, gap, limit, weight, geometry.width)

    def sweep(gap: int, widest: float) -> None:
        each(lambda film: join(film, gap, widest), range(films - gap))

    for gap in range(1, max(settings.max_gap, 0 if lone_gaps else STIFF_GAP) + 1):
        if 1 < gap <= settings.max_gap + 1:
            spread(_grade_ends, count, after, before, tails, heads, grain=2**15)
        sweep(gap, widest)
    # Where muons made most of the density, the tracks that they leave can be linked more widely.
    wider = widest_scatter(geometry, settings, density * max(np.count_nonzero(tails) / max(count, 1), 0.01))
    if wider > WORTH_WIDENING * widest and not lone_gaps:
        sweep(1, wider)
    return Links(tracks, index, after.partner, before.partner, geometry)


@kernel
def _at_least(grade: NDArray[np.uint8], start: int, stop: int, level: int) -> I32:
    rows, count = np.empty(stop - start + 1, np.uint32), 0
    for i in range(start, stop):
        rows[count] = i
        count += grade[i] >= level
    return rows[:count]


@kernel
def _linked(following: I32, preceding: I32) -> I32:
    rows, count = np.empty(len(following) + 1, np.int32), 0
    for i in range(len(following)):
        rows[count] = i
        count += max(following[i], preceding[i]) >= 0
    return rows[:count].copy()


@kernel
def _grade_ends(
    start: int, stop: int, after: _Ends, before: _Ends, tails: NDArray[np.uint8], heads: NDArray[np.uint8]
) -> None:
    for mine, other, grade in ((after, before, tails), (before, after, heads)):
        for i in range(start, stop):
            grade[i] = OPEN + (other.partner[i] >= 0) + other.stiff[i]
            if mine.partner[i] >= 0:
                if other.partner[mine.partner[i]] != i:
                    mine.cost[i] *= SPURNED
                elif mine.stiff[i]:
                    grade[i] = 0


@kernel
def _match(
    tracks: Segments,
    few: I32,
    few_ends: _Ends,
    many: I32,
    many_ends: _Ends,
    z: float,
    lever: float,
    gap: int,
    limit: float,
    weight: float,
    width: float,
) -> None:
    """Offer every pair of one of `few` and one of `many` with scatter below `limit` to both of its ends."""
    grid = build_grid(tracks, few, z, limit * np.sqrt(gap) * lever, width)
    per_offset, bound = np.float32(1 / lever**2), np.float32(limit**2 * gap)
    for j in many:
        x, y = project(tracks, j, z)
        tx, ty = tracks.tx[j], tracks.ty[j]
        for cell in cells_around(grid, x, y):
            for k in range(grid.start[cell], grid.start[cell + 2]):
                dx, dy = grid.points[k, 0] - x, grid.points[k, 1] - y
                kx, ky = grid.points[k, 2] - tx, grid.points[k, 3] - ty
                square = kx * kx + ky * ky + (dx * dx + dy * dy) * per_offset
                if square < bound:
                    i, cost = grid.index[k], np.float32((square / gap + RESOLUTION**2) * weight)
                    stiff = square < SETTLED**2 * gap
                    if cost < few_ends.cost[i]:
                        few_ends.partner[i], few_ends.cost[i], few_ends.stiff[i] = j, cost, stiff
                    if cost < many_ends.cost[j]:
                        many_ends.partner[j], many_ends.cost[j], many_ends.stiff[j] = i, cost, stiff
