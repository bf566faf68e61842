"""Relink the tracks around known starts, and describe every track against each shower that it may belong to."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F32, F64, I32, I64
from emshower.data.links import Chains, LinkedTracks, Links
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.brick.volume import slope_crowding
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.compute.kernels import bare_kernel, kernel, spread
from emshower.physics.showers.halo import Axes, Gate, Pairs, place, relative, visible
from emshower.physics.showers.seeds import diffuse_background, halo_tracks
from emshower.physics.tracking.chains import chain_up
from emshower.physics.tracking.features import track_features
from emshower.physics.tracking.links import link_tracks
from emshower.physics.tracking.pairs import norm
from emshower.settings import Settings

NAMES = (
    *(
        "depth",
        "radius",
        "angle_to_axis",
        "outward_slope",
        "sideways_slope",
        "remoteness",
        "odds",
        "share",
        "tracklet_odds",
    ),
    *(f"{track}_{name}" for track in ("head", "previous", "next") for name in ("remoteness", "odds", "share")),
    *("head_depth", "tracklet_share"),
)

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


def gather_halos(stack: Stack, chains: Chains, axes: Axes, settings: Settings) -> Halos:
    """Few tracks are near a shower, so they can be linked far more widely than the whole brick."""
    geometry = stack.geometry._replace(background=diffuse_background(chains))
    wide = halo_tracks(stack, chains, axes, Gate(settings.refine.min_odds, settings.refine.reach))

    fresh = np.diff(wide.track, prepend=-1) > 0
    index, first = wide.track[fresh], np.append(np.flatnonzero(fresh), len(fresh))
    pairs = Pairs(np.cumsum(fresh, dtype=np.int32) - 1, wide.shower, wide.odds, wide.total[index])
    reach = replace(settings.neighbours, chance=settings.refine.chance)
    near = take_tracks(stack.base_tracks, index)
    links = Links(near, index, *link_tracks(near, geometry, reach, geometry.background, lone_gaps=True), geometry)
    local = chain_up(links, chains.muons, chains.efficiency)
    own = track_features(local)

    values = np.empty((len(fresh), len(NAMES) + len(own.names)), np.float32)
    arguments = (links.tracks, local.members, local.linked, geometry.pitch, axes, pairs, first)
    spread(_describe_pairs, len(values), *arguments, own.values, values)
    _pool_along_tracklets(local.members, local.linked, pairs, first, values)
    crowding = slope_crowding(stack.base_tracks, chains.muons.place, links.tracks, geometry)
    rivals = np.maximum(pairs.total[pairs.track] - pairs.odds, 0)
    prior = np.minimum(np.log(pairs.odds / (crowding[pairs.track] + rivals)), SUREST)
    expected = axes.size * visible(axes.start, geometry)
    return Halos(local, pairs, first, values, [*NAMES, *own.names], prior, expected, wide.total)


@bare_kernel
def _describe_pairs(
    start: int,
    stop: int,
    tracks: BaseTracks,
    members: I32,
    linked: LinkedTracks,
    pitch: float,
    axes: Axes,
    pairs: Pairs,
    first: I64,
    own: F32,
    out: F32,
) -> None:
    for k in range(start, stop):
        i, shower = pairs.track[k], pairs.shower[k]
        axis: F64 = axes.start[shower]
        dx, dy, kx, ky, depth = relative(tracks.x[i], tracks.y[i], tracks.z[i], tracks.tx[i], tracks.ty[i], axis)
        radius = norm(dx, dy) + 1e-3
        out[k, 0], out[k, 1], out[k, 2] = depth / pitch, radius, norm(kx, ky)
        out[k, 3], out[k, 4] = (dx * kx + dy * ky) / radius, abs(dx * ky - dy * kx) / radius
        out[k, 5] = np.sqrt(place(tracks, i, axis, pitch)[1])
        # Per track of the shower: its size is left to the prior, so that it can be fitted afterwards.
        out[k, 6], out[k, 7] = pairs.odds[k] / axes.size[shower], pairs.odds[k] / pairs.total[i]
        for number, j in enumerate((linked.head[linked.number[i]], members[i, 1], members[i, 3])):
            at = 9 + 3 * number
            out[k, at], out[k, at + 1], out[k, at + 2] = -1, -1, -1
            if j >= 0:
                films, square = place(tracks, j, axis, pitch)
                odds = 0.0
                for m in range(first[j], first[j + 1]):
                    odds += pairs.odds[m] * (pairs.shower[m] == shower)
                out[k, at], out[k, at + 1], out[k, at + 2] = (
                    np.sqrt(square),
                    odds / axes.size[shower],
                    odds / pairs.total[j],
                )
                if number == 0:
                    out[k, 18] = films
        for column in range(own.shape[1]):
            out[k, len(NAMES) + column] = own[i, column]


@kernel
def _pool_along_tracklets(members: I32, linked: LinkedTracks, pairs: Pairs, first: I64, out: F32) -> None:
    """The highest odds, and the mean share, that the pair's shower has along the track's tracklet."""
    behind = np.full(len(out), -1, np.int32)
    for k in range(len(out)):
        i = pairs.track[k]
        out[k, 8], out[k, 19], j = out[k, 6], out[k, 7] / linked.length[linked.number[i]], members[i, 1]
        if j >= 0 and members[j, 3] == i:
            for m in range(first[j], first[j + 1]):
                if pairs.shower[m] == pairs.shower[k]:
                    behind[k], out[k, 8], out[k, 19] = m, max(out[k, 8], out[m, 8]), out[k, 19] + out[m, 19]
    for k in range(len(out) - 1, -1, -1):
        if behind[k] >= 0:
            out[behind[k], 8], out[behind[k], 19] = out[k, 8], out[k, 19]
