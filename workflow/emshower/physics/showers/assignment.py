"""Relink the tracks around known starts, and describe every track against each shower that it may belong to."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F32, F64, I32, I64
from emshower.data.background import Background
from emshower.data.links import NEXT, PREVIOUS, Chains, LinkedTracks, Links
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.background.lookup import crowding_at, crowding_of
from emshower.physics.background.measuring import EMPTIEST_SLOPES, with_slopes
from emshower.physics.brick.volume import SAMPLE
from emshower.physics.compute.gathering import gather, rows_of, take_links, take_tracks
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers.claiming import Gate, Pairs
from emshower.physics.showers.halo import Axes, axis_of, form_of, line_of, locate, relative, visible
from emshower.physics.showers.seeds import halo_tracks
from emshower.physics.showers.sifting import hopeful
from emshower.physics.tracking.chains import chain_up
from emshower.physics.tracking.crowds import halos_overlap
from emshower.physics.tracking.features import track_features
from emshower.physics.tracking.links import link_tracks
from emshower.physics.tracking.pairs import norm
from emshower.settings import Settings

OWN = ("depth", "radius", "angle_to_axis", "outward_slope", "sideways_slope", "axis_distance", "odds", "share")
RELATIVES, OF_RELATIVE = ("head", "previous", "next"), ("axis_distance", "odds", "share")
_RELATED = [f"{relative}_{name}" for relative in RELATIVES for name in OF_RELATIVE]
NAMES = (*OWN, "track_odds", *_RELATED, "head_depth", "track_share")

# Columns. Those of each relative follow one another.
_DEPTH, _RADIUS, _ANGLE, _OUTWARD, _SIDEWAYS, _DISTANCE, _ODDS, _SHARE = map(NAMES.index, OWN)
_TRACK_ODDS, _HEAD_DEPTH, _TRACK_SHARE = map(NAMES.index, ("track_odds", "head_depth", "track_share"))
_RELATIVE_DISTANCE, _RELATIVE_ODDS, _RELATIVE_SHARE = (NAMES.index(f"head_{name}") for name in OF_RELATIVE)

# Where halos overlap, each track lies in many, and their own tracks far outnumber the background.
CHOOSIER = 10  # times the usual odds, and against all else; a pair with less gets its track once in 30 times
NARROWER = 0.05  # times the usual chance links
SUREST = 4.0  # the closed form is too rough to give higher log-odds than this


class Halos(NamedTuple):
    """The tracks near some shower, linked anew, and their pairs with the showers."""

    chains: Chains
    pairs: Pairs  # `track` counts the tracks of `chains`
    first: I64  # track i has the pairs first[i]:first[i + 1]
    values: F32  # per pair
    names: list[str]
    prior: F32  # per pair: the closed form's log-odds, which the trees correct
    expected: F64  # per shower: the tracks in the volume that the prior assumes
    odds: F32  # per track of the stack, summed over the showers
    overlapping: bool  # a crowded brick with so many seeds that each track lies in many halos


def gather_halos(stack: Stack, chains: Chains, axes: Axes, settings: Settings) -> Halos:
    """Few tracks are near a shower, so they can be linked far more widely than the whole brick."""
    geometry, background = stack.geometry, chains.links.background
    least = CHOOSIER * settings.refine.min_odds
    if crowded := halos_overlap(chains, len(axes.size)):
        wide = halo_tracks(stack, chains, axes, Gate(least * EMPTIEST_SLOPES, 0.0, tail=1.0), favoured=1)
    else:
        wide = halo_tracks(stack, chains, axes, Gate(settings.refine.min_odds, settings.refine.reach))
    slopes = with_slopes(background, stack, _unclaimed(wide.total, chains.muons.stack_row))
    if crowded:
        wide = _worth_weighing(wide, stack.base_tracks, slopes, least)

    pairs, first = _renumbered(wide)
    index = gather(wide.track, first[:-1].astype(np.int32))
    reach = replace(settings.neighbours, chance=settings.refine.chance * (NARROWER if crowded else 1))
    near = take_tracks(stack.base_tracks, index)
    links = Links(near, index, *link_tracks(near, geometry, reach, background, lone_gaps=True), geometry, background)
    crowding = crowding_of(slopes, near)
    if not (kept := hopeful(links, pairs.total, crowding)).all():
        links, crowding, rows = take_links(links, rows_of(kept, True)), crowding[kept], rows_of(kept[pairs.track], True)
        pairs, first = _renumbered(Pairs._make([*(gather(column, rows) for column in pairs[:3]), pairs.total]))
    local = chain_up(links, chains.muons, chains.efficiency, chains.scan)
    own = track_features(local)

    values = np.empty((len(pairs.track), len(NAMES) + len(own.names)), np.float32)
    head = local.linked.head[local.linked.number]
    relatives = np.column_stack([head, local.members[:, PREVIOUS], local.members[:, NEXT]])
    spread(_describe_pairs, len(values), links, relatives, axes, pairs, first, own.values, values)
    _pool_along_tracks(local.members, local.linked, pairs, first, values)
    competing = np.maximum(pairs.total[pairs.track] - pairs.odds, 0)
    prior = np.minimum(np.log(pairs.odds / (crowding[pairs.track] + competing)), SUREST)
    expected = axes.size * visible(axes, geometry)
    return Halos(local, pairs, first, values, [*NAMES, *own.names], prior, expected, wide.total, crowded)


def _renumbered(pairs: Pairs) -> tuple[Pairs, I64]:
    """With only the tracks that have a pair counted, and where each one's pairs begin."""
    fresh = np.diff(pairs.track, prepend=np.int32(-1)) > 0
    first = np.append(np.flatnonzero(fresh), len(fresh))
    total = pairs.total[pairs.track[first[:-1]]]
    return pairs._replace(track=np.cumsum(fresh, dtype=np.int32) - 1, total=total), first


@kernel
def _worth_weighing(pairs: Pairs, tracks: BaseTracks, slopes: Background, least: float) -> Pairs:
    """The pairs with `least` odds, in place. A track that has none gets the showers' share of all that it may be."""
    (track, shower, odds, total), kept, k = pairs, 0, 0
    for i in range(len(total)):
        if total[i] > 0:
            unrelated, before = crowding_at(slopes, tracks.tx[i], tracks.ty[i]), kept
            while k < len(track) and track[k] == i:
                track[kept], shower[kept], odds[kept] = i, shower[k], odds[k]
                kept, k = kept + (odds[k] >= least * (unrelated + total[i] - odds[k])), k + 1
            total[i] = total[i] if kept > before else total[i] / (unrelated + total[i])
    return Pairs(track[:kept].copy(), shower[:kept].copy(), odds[:kept].copy(), total)


def _unclaimed(odds: F32, muons: I32) -> I64:
    """A sample of the tracks that compete with showers: stiff knock-ons and pieces of muons do, whole muons do not."""
    sample = np.arange(0, len(odds), (len(odds) - len(muons)) // SAMPLE + 1)
    sample = sample[odds[sample] < 1]
    low, high = (np.searchsorted(muons, sample.astype(np.int32), side) for side in ("left", "right"))
    return sample[low == high]


@kernel
def _describe_pairs(
    start: int, stop: int, links: Links, relatives: I32, axes: Axes, pairs: Pairs, first: I64, own: F32, out: F32
) -> None:
    tracks, pitch = links.tracks, links.geometry.pitch
    for k in range(start, stop):
        i, shower = pairs.track[k], pairs.shower[k]
        track, axis, size = line_of(tracks, i), axis_of(axes.start, shower), axes.size[shower]
        form = form_of(axes.forms, shower)
        dx, dy, kx, ky, depth = relative(track, axis)
        radius = norm(dx, dy) + 1e-3
        out[k, _DEPTH], out[k, _RADIUS], out[k, _ANGLE] = depth / pitch, radius, norm(kx, ky)
        out[k, _OUTWARD], out[k, _SIDEWAYS] = (dx * kx + dy * ky) / radius, abs(dx * ky - dy * kx) / radius
        out[k, _DISTANCE] = np.sqrt(locate(track, axis, form, pitch)[1])
        # Per track of the shower: its size is left to the prior, so that it can be fitted afterwards.
        out[k, _ODDS], out[k, _SHARE] = pairs.odds[k] / size, pairs.odds[k] / pairs.total[i]
        for number in range(len(RELATIVES)):
            j, at = relatives[i, number], number * len(OF_RELATIVE)
            films = distance = odds = share = -1.0
            if j >= 0:
                (films, square), summed = locate(line_of(tracks, j), axis, form, pitch), 0.0
                for m in range(first[j], first[j + 1]):
                    summed += pairs.odds[m] * (pairs.shower[m] == shower)
                distance, odds, share = np.sqrt(square), summed / size, summed / pairs.total[j]
            out[k, at + _RELATIVE_DISTANCE] = distance
            out[k, at + _RELATIVE_ODDS], out[k, at + _RELATIVE_SHARE] = odds, share
            if number == 0:
                out[k, _HEAD_DEPTH] = films
        for column in range(own.shape[1]):
            out[k, len(NAMES) + column] = own[i, column]


@kernel
def _pool_along_tracks(members: I32, linked: LinkedTracks, pairs: Pairs, first: I64, out: F32) -> None:
    """The highest odds, and the mean share, that the pair's shower has along the linked track."""
    behind, odds, share = np.full(len(out), -1, np.int32), out[:, _TRACK_ODDS], out[:, _TRACK_SHARE]
    for k in range(len(out)):
        i = pairs.track[k]
        odds[k], share[k], j = out[k, _ODDS], out[k, _SHARE] / linked.length[linked.number[i]], members[i, PREVIOUS]
        if j >= 0 and members[j, NEXT] == i:
            for m in range(first[j], first[j + 1]):
                if pairs.shower[m] == pairs.shower[k]:
                    behind[k], odds[k], share[k] = m, max(odds[k], odds[m]), share[k] + share[m]
    for k in range(len(out) - 1, -1, -1):
        if behind[k] >= 0:
            odds[behind[k]], share[behind[k]] = odds[k], share[k]
