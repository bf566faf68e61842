"""Follow the links into linked tracks and 5-track chains, and keep the candidates."""

import numpy as np

from emshower.data.arrays import F32, I32
from emshower.data.links import CHAIN, MIDDLE, Chains, LinkedTracks, Links, Muons
from emshower.physics.brick.efficiency import film_efficiency
from emshower.physics.brick.volume import phase_density
from emshower.physics.compute.gathering import take_links
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.tracking.muons import find_muons
from emshower.physics.tracking.pairs import log_likelihood_ratio, project, scatter
from emshower.settings.reconstruction import ChainSettings

UNLINKED = 1.0  # the scatter of a link that is not there
MOST_FILMS = 12  # upstream or downstream of a linked track; more say nothing more


def build_chains(links: Links, settings: ChainSettings) -> Chains:
    """Set through-going tracks aside, and drop the base tracks whose links could well be chance."""
    linked = link_up(links, links.geometry.background)
    muons, aside = find_muons(links, linked, settings)
    # Muons make no chance links, so they are taken out of the background.
    ratio = linked.log_likelihood_ratio - (linked.length - 1) * np.log(max(1 - muons.share, 0.01))
    good = np.append(((ratio >= settings.min_evidence) & ~aside)[linked.number], False)
    # A base track that is linked to a good track, though not chosen by it, is often the other half of a pair.
    candidate = (good[:-1] | good[links.next] | good[links.previous]) & ~aside[linked.number]
    _, efficiency = film_efficiency(links, linked)
    return chain_up(take_links(links, np.flatnonzero(candidate).astype(np.int32)), muons, efficiency)


def chain_up(links: Links, muons: Muons, efficiency: float) -> Chains:
    """The chain and the linked track of every base track in `links`."""
    members = np.empty((len(links.stack_row), CHAIN), np.int32)
    members[:, MIDDLE] = np.arange(len(links.stack_row))
    following, preceding = np.append(links.next, np.int32(-1)), np.append(links.previous, np.int32(-1))
    for step in range(MIDDLE):
        members[:, MIDDLE + step + 1] = following[members[:, MIDDLE + step]]
        members[:, MIDDLE - step - 1] = preceding[members[:, MIDDLE - step]]
    return Chains(links, members, link_up(links, links.geometry.background), muons, efficiency)


def link_up(links: Links, background: float) -> LinkedTracks:
    """Join mutual links. Likelihood ratios are against `background` base tracks per mm^2 per film."""
    film = links.tracks.film()
    link_scatter, ratio = np.empty((2, len(film)), np.float32)
    spread(_weigh_links, len(film), links, film, phase_density(links.geometry, background), link_scatter, ratio)
    number, head, tail, length, mean_scatter, total = _follow(links.next, links.previous, link_scatter, ratio)
    upstream, downstream = np.empty((2, len(head)), np.float32)
    for tips, step, films in ((head, -1, upstream), (tail, 1, downstream)):
        spread(count_films, len(head), links, film, tips, step, films)
    return LinkedTracks(number, head, tail, length, mean_scatter, total, upstream, downstream)


@kernel
def _weigh_links(start: int, stop: int, links: Links, film: I32, density: float, link_scatter: F32, ratio: F32) -> None:
    """Scatter and log-likelihood ratio of each mutual link, stored at its downstream base track."""
    tracks, _, following, preceding, geometry = links
    passed, pitch = np.cumsum(geometry.scanned), geometry.pitch
    for i in range(start, stop):
        a = preceding[i]
        if a >= 0 and following[a] == i:
            gap, missed = film[i] - film[a], passed[film[i] - 1] - passed[film[a]]
            link_scatter[i] = scatter(tracks, a, i, gap, pitch)
            ratio[i] = log_likelihood_ratio(link_scatter[i], gap, missed, pitch, density)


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


@kernel
def count_films(start: int, stop: int, links: Links, film: I32, tips: I32, step: int, result: F32) -> None:
    """Scanned films that each of `tips` would cross inside the volume, going upstream (`step` -1) or downstream (1)."""
    tracks, geometry = links.tracks, links.geometry
    for t in range(start, stop):
        count, beyond = 0, film[tips[t]] + step
        while 0 <= beyond < len(geometry.film_z) and count < MOST_FILMS:
            x, y = project(tracks, tips[t], geometry.film_z[beyond])
            if not (0 <= x <= geometry.width and 0 <= y <= geometry.height):
                break
            count, beyond = count + geometry.scanned[beyond], beyond + step
        result[t] = count
