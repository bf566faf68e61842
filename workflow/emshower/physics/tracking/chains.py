"""Follow the links into tracklets and 5-track chains, and keep the candidates."""

import numpy as np

from emshower.data.arrays import F32, I32, I64
from emshower.data.links import Chains, LinkedTracks, Links, Muons
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.brick.efficiency import film_efficiency
from emshower.physics.brick.volume import phase_density
from emshower.physics.compute.gathering import take_links
from emshower.physics.compute.kernels import bare_kernel, inline, kernel, spread
from emshower.physics.tracking.muons import find_muons
from emshower.physics.tracking.pairs import link_evidence, project, scatter
from emshower.settings.reconstruction import ChainSettings

CHAIN = 5
UNLINKED = 1.0  # the scatter of a link that is not there
MOST_ROOM = 12  # films; more room than this says nothing more


def build_chains(links: Links, settings: ChainSettings) -> Chains:
    """Set through-going tracks aside, and drop the tracks whose tracklet and links could well be chance."""
    linked = link_up(links, links.geometry.background)
    muons, aside = find_muons(links, linked, settings)
    evidence = linked.evidence - (linked.length - 1) * np.log(max(1 - muons.share, 0.01))  # muons are no rivals
    good = np.append(((evidence >= settings.min_evidence) & ~aside)[linked.number], False)
    # A track that is linked to a good tracklet, though not chosen by it, is often the other half of a pair.
    candidate = (good[:-1] | good[links.next] | good[links.previous]) & ~aside[linked.number]
    _, efficiency = film_efficiency(links, linked)
    return chain_up(take_links(links, np.flatnonzero(candidate).astype(np.int32)), muons, efficiency)


def chain_up(links: Links, muons: Muons, efficiency: float) -> Chains:
    """The chain and the tracklet of every track in `links`."""
    members = np.empty((len(links.place), CHAIN), np.int32)
    members[:, CHAIN // 2] = np.arange(len(links.place))
    following, preceding = np.append(links.next, np.int32(-1)), np.append(links.previous, np.int32(-1))
    for step in range(CHAIN // 2):
        members[:, CHAIN // 2 + step + 1] = following[members[:, CHAIN // 2 + step]]
        members[:, CHAIN // 2 - step - 1] = preceding[members[:, CHAIN // 2 - step]]
    return Chains(links, members, link_up(links, links.geometry.background), muons, efficiency)


def link_up(links: Links, background: float) -> LinkedTracks:
    """Join mutual links. Evidence is against `background` tracks per mm^2 per film."""
    geometry, film = links.geometry, links.tracks.film()
    link_scatter, evidence = np.empty((2, len(film)), np.float32)
    passed, density = np.cumsum(geometry.scanned), phase_density(geometry, background)
    ends = (links.next, links.previous)
    spread(_weigh_links, len(film), links.tracks, film, *ends, passed, geometry.pitch, density, link_scatter, evidence)
    number, head, tail, length, mean_scatter, total = _follow(*ends, link_scatter, evidence)
    before, after = np.empty((2, len(head)), np.float32)
    for tips, step, room in ((head, -1, before), (tail, 1, after)):
        spread(_measure_room, len(head), links.tracks, film, tips, step, geometry, room)
    return LinkedTracks(number, head, tail, length, mean_scatter, total, before, after)


@bare_kernel
def _weigh_links(
    start: int,
    stop: int,
    tracks: BaseTracks,
    film: I32,
    following: I32,
    preceding: I32,
    passed: I64,
    pitch: float,
    density: float,
    link_scatter: F32,
    evidence: F32,
) -> None:
    """Scatter and evidence of each mutual link, stored at its downstream track."""
    for i in range(start, stop):
        a = preceding[i]
        if a >= 0 and following[a] == i:
            gap, missed = film[i] - film[a], passed[film[i] - 1] - passed[film[a]]
            link_scatter[i] = scatter(tracks, a, i, gap, pitch)
            evidence[i] = link_evidence(link_scatter[i], gap, missed, pitch, density)


@kernel
def _follow(following: I32, preceding: I32, link_scatter: F32, evidence: F32) -> tuple[I32, I32, I32, I32, F32, F32]:
    size, count = len(following), 0
    number, head, tail = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    length, mean, total = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(size):
        a = preceding[i]
        if a >= 0 and following[a] == i:
            t = number[a]
            length[t] += 1
            mean[t] += link_scatter[i]
            total[t] += evidence[i]
        else:
            t, count = count, count + 1
            head[t], length[t], mean[t], total[t] = i, 1, 0, 0
        number[i], tail[t] = t, i
    for t in range(count):
        mean[t] = mean[t] / (length[t] - 1) if length[t] > 1 else UNLINKED
    return number, head[:count], tail[:count], length[:count], mean[:count], total[:count]


@inline
def room(tracks: BaseTracks, i: int, film: int, step: int, geometry: Geometry) -> int:
    """Scanned films that track `i` would cross inside the volume, going upstream (`step` -1) or downstream (1)."""
    count, film = 0, film + step
    while 0 <= film < len(geometry.film_z) and count < MOST_ROOM:
        x, y = project(tracks, i, geometry.film_z[film])
        if not (0 <= x <= geometry.width and 0 <= y <= geometry.height):
            break
        count, film = count + geometry.scanned[film], film + step
    return count


@bare_kernel
def _measure_room(
    start: int, stop: int, tracks: BaseTracks, film: I32, tips: I32, step: int, geometry: Geometry, result: F32
) -> None:
    for t in range(start, stop):
        result[t] = room(tracks, tips[t], film[tips[t]], step, geometry)
