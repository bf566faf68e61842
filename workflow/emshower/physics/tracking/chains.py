"""Follow the links into linked tracks and 5-track chains, and keep the candidates."""

import numpy as np

from emshower.data.arrays import F32, I32
from emshower.data.background import Background, Scan
from emshower.data.links import CHAIN, MIDDLE, Chains, Followed, LinkedTracks, Links, Muons
from emshower.data.stack import BaseTracks
from emshower.physics.background.lookup import (
    SCANNED,
    coverage_at,
    crowding_at,
    density_at,
    phase_density,
    scanned_box,
    without_muons,
)
from emshower.physics.background.outline import describe_scan
from emshower.physics.brick.efficiency import film_efficiency
from emshower.physics.compute.gathering import take_links
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.tracking.muons import EDGE_FILMS, find_muons
from emshower.physics.tracking.pairs import log_likelihood_ratio, project, scatter
from emshower.settings.reconstruction import ChainSettings

UNLINKED = 1.0  # the scatter of a link that is not there
MOST_FILMS = 12  # upstream or downstream of a linked track; more say nothing more
LEFT_SCAN = 3  # films in a row that were not scanned where a track crosses them; it is not followed beyond


def build_chains(links: Links, settings: ChainSettings, beam: Followed | None = None) -> Chains:
    """Set through-going tracks aside, and drop the base tracks whose links could well be chance."""
    linked = link_up(links, reach=EDGE_FILMS + 1)
    muons, aside = find_muons(links, linked, settings, beam)
    # Muons make no chance links, so they are taken out of the background.
    diffuse = without_muons(links.background, muons.share)
    ratio = linked.log_likelihood_ratio - (linked.length - 1) * np.log(diffuse.typical / links.background.typical)
    good = np.append(((ratio >= settings.min_evidence) & ~aside)[linked.number], False)
    # A base track that is linked to a good track, though not chosen by it, is often the other half of a pair.
    candidate = (good[:-1] | good[links.next] | good[links.previous]) & ~aside[linked.number]
    _, efficiency = film_efficiency(links, linked)
    links = take_links(links._replace(background=diffuse), np.flatnonzero(candidate).astype(np.int32))
    return chain_up(links, muons, efficiency, describe_scan(diffuse, links.geometry))


def chain_up(links: Links, muons: Muons, efficiency: float, scan: Scan) -> Chains:
    """The chain and the linked track of every base track in `links`."""
    members = np.empty((len(links.stack_row), CHAIN), np.int32)
    members[:, MIDDLE] = np.arange(len(links.stack_row))
    following, preceding = np.append(links.next, np.int32(-1)), np.append(links.previous, np.int32(-1))
    for step in range(MIDDLE):
        members[:, MIDDLE + step + 1] = following[members[:, MIDDLE + step]]
        members[:, MIDDLE - step - 1] = preceding[members[:, MIDDLE - step]]
    return Chains(links, members, link_up(links), muons, efficiency, scan)


def link_up(links: Links, reach: int = MOST_FILMS) -> LinkedTracks:
    """Join mutual links. Likelihood ratios are against the background at each link's film, place and slope.

    Films upstream and downstream are counted up to `reach`.
    """
    film = links.tracks.film()
    density, link_scatter, ratio = np.empty((3, len(film)), np.float32)
    spread(_densities, len(film), links.tracks, film, links.background, phase_density(links.geometry, 1), density)
    spread(_weigh_links, len(film), links, film, density, link_scatter, ratio)
    number, head, tail, length, mean_scatter, total = _follow(links.next, links.previous, link_scatter, ratio)
    upstream, downstream = count_films(links, film, head, -1, reach), count_films(links, film, tail, 1, reach)
    return LinkedTracks(number, head, tail, length, mean_scatter, total, upstream, downstream)


@kernel
def _densities(
    start: int, stop: int, tracks: BaseTracks, film: I32, background: Background, unit: float, out: F32
) -> None:
    """The background at each base track's film, place and slope, in tracks per mm^2 times `unit`."""
    for i in range(start, stop):
        crowding = crowding_at(background, tracks.tx[i], tracks.ty[i])
        out[i] = unit * crowding * density_at(background, film[i], tracks.x[i], tracks.y[i])


@kernel
def _weigh_links(start: int, stop: int, links: Links, film: I32, density: F32, link_scatter: F32, ratio: F32) -> None:
    """Scatter and log-likelihood ratio of each mutual link, stored at its downstream base track."""
    tracks, _, following, preceding, geometry, background = links
    for i in range(start, stop):
        a = preceding[i]
        if a >= 0 and following[a] == i:
            gap, missed = film[i] - film[a], 0
            for between in range(film[a] + 1, film[i]):
                missed += coverage_at(background, between, *project(tracks, a, geometry.film_z[between])) >= SCANNED
            link_scatter[i] = scatter(tracks, a, i, gap, geometry.pitch)
            ratio[i] = log_likelihood_ratio(link_scatter[i], gap, missed, geometry.pitch, max(density[a], density[i]))


@kernel
def _follow(following: I32, preceding: I32, link_scatter: F32, ratio: F32) -> tuple[I32, I32, I32, I32, F32, F32]:
    size, count = len(following), 0
    number, head, tail = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    length, mean, total = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(size):
        a = preceding[i]
        if a >= 0 and following[a] == i:
            t = number[a]
            length[t] += 1
            mean[t] += link_scatter[i]
            total[t] += ratio[i]
        else:
            t, count = count, count + 1
            head[t], length[t], mean[t], total[t] = i, 1, 0, 0
        number[i], tail[t] = t, i
    for t in range(count):
        mean[t] = mean[t] / (length[t] - 1) if length[t] > 1 else UNLINKED
    return number, head[:count], tail[:count], length[:count], mean[:count], total[:count]


def count_films(links: Links, film: I32, tips: I32, step: int, reach: int) -> F32:
    """Films in which each of `tips` could have been seen, going upstream (`step` -1) or downstream (1)."""
    result, box = np.empty(len(tips), np.float32), scanned_box(links.background, links.geometry.scanned)
    spread(_count_films, len(tips), links, film, tips, step, reach, box, result, grain=2**14)
    return result


@kernel
def _count_films(
    start: int,
    stop: int,
    links: Links,
    film: I32,
    tips: I32,
    step: int,
    reach: int,
    box: tuple[float, ...],
    result: F32,
) -> None:
    tracks, geometry, background = links.tracks, links.geometry, links.background
    (left, right, bottom, top), films = box, np.flatnonzero(geometry.scanned)
    before, scanned = np.cumsum(geometry.scanned), geometry.scanned
    for t in range(start, stop):
        i, own = tips[t], film[tips[t]]
        # Most tracks stay well inside, where every film that is not lost counts.
        count = min(len(films) - before[own] if step > 0 else before[own] - scanned[own], reach)
        last = films[before[own] + count - 1 if step > 0 else before[own] - scanned[own] - count] if count else own
        (x, y), (own_x, own_y) = project(tracks, i, geometry.film_z[last]), (tracks.x[i], tracks.y[i])
        if not (left < min(x, own_x) and max(x, own_x) < right and bottom < min(y, own_y) and max(y, own_y) < top):
            count, outside, beyond = 0, 0, own + step
            while 0 <= beyond < len(geometry.film_z) and count < reach and outside < LEFT_SCAN:
                if coverage_at(background, beyond, *project(tracks, i, geometry.film_z[beyond])) >= SCANNED:
                    count, outside = count + 1, 0
                else:
                    outside += scanned[beyond]
                beyond += step
        result[t] = count
