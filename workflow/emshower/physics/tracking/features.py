"""Describe each candidate by its chain, its linked track and its neighbours. No feature knows a shower's origin."""

import numpy as np

from emshower.data.arrays import F32, I32, Real, Whole
from emshower.data.conditions import conditions
from emshower.data.links import MIDDLE, NEXT, PREVIOUS, Chains, Features, LinkedTracks
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.tracking.chains import UNLINKED
from emshower.physics.tracking.pairs import LEVER, kink, midplane_offset, norm, project, scatter

CROWD_RADIUS = 250.0  # um
CROWD_ANGLE = 0.15
LINK = ("scatter", "angle", "impact", "mixed_product", "projection", "gap", "mutual", "second_scatter")
OWN = ("slope", "sibling", "crowd", "chain_sagitta")
TRACK = ("length", "position", "scatter", "log_likelihood_ratio", "films_upstream", "films_downstream", "crowd")
CHI2 = ("chi2", "previous_chi2", "next_chi2", "track_chi2")
_LINKS = [f"{side}_{name}" for side in ("previous", "next") for name in LINK]
NAMES = (*_LINKS, *OWN, *(f"track_{name}" for name in TRACK))

# Columns. Those of a link count from the first of its side.
_SCATTER, _ANGLE, _IMPACT, _MIXED_PRODUCT, _PROJECTION, _GAP, _MUTUAL, _SECOND_SCATTER = range(len(LINK))
_SLOPE, _SIBLING, _CROWD, _SAGITTA = map(NAMES.index, OWN)
_LENGTH, _POSITION, _MEAN_SCATTER, _RATIO, _UPSTREAM, _DOWNSTREAM, _MEAN_CROWD = range(_SAGITTA + 1, len(NAMES))
_CHI2, _PREVIOUS_CHI2, _NEXT_CHI2, _MEAN_CHI2 = range(len(NAMES), len(NAMES) + len(CHI2))


def feature_names(geometry: Geometry) -> list[str]:
    return [*NAMES, *(CHI2 if geometry.has_chi2 else ())]


def track_features(chains: Chains) -> Features:
    tracks, geometry = chains.links.tracks, chains.links.geometry
    names = feature_names(geometry)
    values, film = np.empty((len(tracks.x), len(names)), np.float32), tracks.film()
    spread(_describe_chains, len(values), tracks, film, chains.members, geometry.pitch, values)
    _describe_tracks(tracks, film, chains.members, chains.linked, values)
    return Features(values, names, tracks.row, conditions(chains))


@inline
def _neighbourhood(tracks: BaseTracks, i: int, low: int, high: int, pitch: float) -> tuple[Real, Whole]:
    """Among rows `low:high`: how close the most similar track is, in units of scatter, and how many run alongside."""
    x, y, tx, ty = tracks.x[low:], tracks.y[low:], tracks.tx[low:], tracks.ty[low:]
    own_x, own_y, own_tx, own_ty = tracks.x[i], tracks.y[i], tracks.tx[i], tracks.ty[i]
    # Positive numbers order like their bits, and a minimum of integers compiles to vector instructions.
    per_offset, none = np.float32((2 * LEVER * pitch) ** -2), np.float32(UNLINKED**2).view(np.int32)
    closest, crowd = none, np.int32(0)
    for k in range(high - low):
        dx, dy, kx, ky = x[k] - own_x, y[k] - own_y, tx[k] - own_tx, ty[k] - own_ty
        beside, bend = (abs(dx) < np.float32(CROWD_RADIUS)) & (k != i - low), kx * kx + ky * ky
        apart = np.float32(bend + (dx * dx + dy * dy) * per_offset).view(np.int32)
        closest = min(closest, apart if beside else none)
        crowd = np.int32(crowd + (beside & (bend < np.float32(CROWD_ANGLE**2))))
    return np.sqrt(np.int32(closest).view(np.float32)), crowd


@kernel
def _describe_chains(
    start: int, stop: int, tracks: BaseTracks, film: I32, members: I32, pitch: float, out: F32
) -> None:
    low = high = 0  # the film's tracks within CROWD_RADIUS in y
    for i in range(start, stop):
        for side in range(2):
            step, at = 2 * side - 1, side * len(LINK)
            near, far = members[i, MIDDLE + step], members[i, MIDDLE + 2 * step]
            if near < 0:
                for column in range(at, at + len(LINK)):
                    out[i, column] = -1
                out[i, at + _SCATTER], out[i, at + _SECOND_SCATTER] = UNLINKED, UNLINKED
                continue
            gap = abs(film[near] - film[i])
            dx, dy = midplane_offset(tracks, i, near)
            (kx, ky), (x, y) = kink(tracks, i, near), project(tracks, i, tracks.z[near])
            out[i, at + _SCATTER] = scatter(tracks, i, near, gap, pitch)
            out[i, at + _ANGLE] = norm(kx, ky)
            out[i, at + _IMPACT] = norm(x - tracks.x[near], y - tracks.y[near])
            out[i, at + _MIXED_PRODUCT] = abs(dx * ky - dy * kx)  # (direction x direction) . (offset)
            out[i, at + _PROJECTION] = abs(dx * kx + dy * ky)  # the offset projected on the kink
            out[i, at + _GAP] = gap
            out[i, at + _MUTUAL] = members[near, MIDDLE - step] == i
            second = scatter(tracks, near, far, abs(film[far] - film[near]), pitch) if far >= 0 else UNLINKED
            out[i, at + _SECOND_SCATTER] = second
        out[i, _SLOPE] = norm(tracks.tx[i], tracks.ty[i])
        low, high = max(low, tracks.first[film[i]]), max(high, i)
        while tracks.y[low] <= tracks.y[i] - CROWD_RADIUS:
            low += 1
        while high < tracks.first[film[i] + 1] and tracks.y[high] < tracks.y[i] + CROWD_RADIUS:
            high += 1
        sibling, crowd = _neighbourhood(tracks, i, low, high, pitch)
        out[i, _SIBLING], out[i, _CROWD], out[i, _SAGITTA] = sibling, crowd, -1
        a, b = members[i, PREVIOUS], members[i, NEXT]
        if a >= 0 and b >= 0:
            share = (tracks.z[i] - tracks.z[a]) / (tracks.z[b] - tracks.z[a])
            dx = tracks.x[i] - tracks.x[a] - share * (tracks.x[b] - tracks.x[a])
            dy = tracks.y[i] - tracks.y[a] - share * (tracks.y[b] - tracks.y[a])
            out[i, _SAGITTA] = norm(dx, dy)


@kernel
def _describe_tracks(tracks: BaseTracks, film: I32, members: I32, linked: LinkedTracks, out: F32) -> None:
    crowd, chi2 = np.zeros(len(linked.head), np.float32), np.zeros(len(linked.head), np.float32)
    for i, t in enumerate(linked.number):
        crowd[t] += out[i, _CROWD]
        if len(tracks.chi2):
            chi2[t] += tracks.chi2[i]
    for i, t in enumerate(linked.number):
        length = linked.length[t]
        out[i, _LENGTH], out[i, _POSITION] = length, film[i] - film[linked.head[t]]
        out[i, _MEAN_SCATTER], out[i, _RATIO] = linked.scatter[t], linked.log_likelihood_ratio[t]
        out[i, _UPSTREAM], out[i, _DOWNSTREAM] = linked.films_upstream[t], linked.films_downstream[t]
        out[i, _MEAN_CROWD] = crowd[t] / length
        if len(tracks.chi2):
            out[i, _CHI2], out[i, _MEAN_CHI2] = tracks.chi2[i], chi2[t] / length
            out[i, _PREVIOUS_CHI2] = tracks.chi2[members[i, PREVIOUS]] if members[i, PREVIOUS] >= 0 else -1
            out[i, _NEXT_CHI2] = tracks.chi2[members[i, NEXT]] if members[i, NEXT] >= 0 else -1
