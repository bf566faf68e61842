"""Describe each candidate by its chain, its tracklet and its neighbours. No feature knows a shower's origin."""

import numpy as np

from emshower.data.arrays import F32, I32, Real, Whole
from emshower.data.links import Chains, Features, LinkedTracks
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import bare_kernel, inline, kernel, spread
from emshower.physics.tracking.chains import UNLINKED
from emshower.physics.tracking.pairs import LEVER, kink, midplane_offset, norm, project, scatter

CROWD_RADIUS = 250.0  # um
CROWD_ANGLE = 0.15
LINK = ("scatter", "angle", "impact", "mixed_product", "projection", "gap", "mutual", "second_scatter")
OWN = ("slope", "sibling", "crowd", "chain_sagitta")
TRACKLET = ("length", "place", "scatter", "evidence", "room_before", "room_after", "crowd")
CHI2 = ("chi2", "previous_chi2", "next_chi2", "tracklet_chi2")
NAMES = (
    *(f"{side}_{name}" for side in ("previous", "next") for name in LINK),
    *OWN,
    *(f"tracklet_{name}" for name in TRACKLET),
)
_OWN, _TRACKLET, _CHI2 = 2 * len(LINK), 2 * len(LINK) + len(OWN), len(NAMES)


def track_features(chains: Chains) -> Features:
    """The chi2 features come last, and only where the input has chi2."""
    tracks, geometry = chains.links.tracks, chains.links.geometry
    names = [*NAMES, *(CHI2 if geometry.has_chi2 else ())]
    values, film = np.empty((len(tracks.x), len(names)), np.float32), tracks.film()
    spread(_describe_chains, len(values), tracks, film, chains.members, geometry.pitch, values)
    _describe_tracklets(tracks, film, chains.members, chains.linked, values)
    return Features(values, names, tracks.row, geometry)


@inline
def impact_parameter(tracks: BaseTracks, a: int, b: int) -> float:
    """How far track `a` passes from the position of track `b`, in that film's plane, in um."""
    x, y = project(tracks, a, tracks.z[b])
    return norm(x - tracks.x[b], y - tracks.y[b])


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


@bare_kernel
def _describe_chains(
    start: int, stop: int, tracks: BaseTracks, film: I32, members: I32, pitch: float, out: F32
) -> None:
    low = high = 0  # the film's tracks within CROWD_RADIUS in y
    for i in range(start, stop):
        for side in range(2):
            step, at = 2 * side - 1, side * len(LINK)
            near, far = members[i, 2 + step], members[i, 2 + 2 * step]
            if near < 0:
                for column in range(at, at + len(LINK)):
                    out[i, column] = -1
                out[i, at], out[i, at + 7] = UNLINKED, UNLINKED
                continue
            gap = abs(film[near] - film[i])
            dx, dy = midplane_offset(tracks, i, near)
            kx, ky = kink(tracks, i, near)
            out[i, at] = scatter(tracks, i, near, gap, pitch)
            out[i, at + 1] = norm(kx, ky)
            out[i, at + 2] = impact_parameter(tracks, i, near)
            out[i, at + 3] = abs(dx * ky - dy * kx)  # (first direction x second direction) . (vector between them)
            out[i, at + 4] = abs(dx * kx + dy * ky)  # the offset projected on the kink
            out[i, at + 5] = gap
            out[i, at + 6] = members[near, 2 - step] == i
            out[i, at + 7] = scatter(tracks, near, far, abs(film[far] - film[near]), pitch) if far >= 0 else UNLINKED
        out[i, _OWN] = norm(tracks.tx[i], tracks.ty[i])
        low, high = max(low, tracks.first[film[i]]), max(high, i)
        while tracks.y[low] <= tracks.y[i] - CROWD_RADIUS:
            low += 1
        while high < tracks.first[film[i] + 1] and tracks.y[high] < tracks.y[i] + CROWD_RADIUS:
            high += 1
        sibling, crowd = _neighbourhood(tracks, i, low, high, pitch)
        out[i, _OWN + 1], out[i, _OWN + 2], out[i, _OWN + 3] = sibling, crowd, -1
        a, b = members[i, 1], members[i, 3]
        if a >= 0 and b >= 0:
            share = (tracks.z[i] - tracks.z[a]) / (tracks.z[b] - tracks.z[a])
            dx = tracks.x[i] - tracks.x[a] - share * (tracks.x[b] - tracks.x[a])
            dy = tracks.y[i] - tracks.y[a] - share * (tracks.y[b] - tracks.y[a])
            out[i, _OWN + 3] = norm(dx, dy)


@kernel
def _describe_tracklets(tracks: BaseTracks, film: I32, members: I32, linked: LinkedTracks, out: F32) -> None:
    crowd, chi2 = np.zeros(len(linked.head), np.float32), np.zeros(len(linked.head), np.float32)
    for i, t in enumerate(linked.number):
        crowd[t] += out[i, _OWN + 2]
        if len(tracks.chi2):
            chi2[t] += tracks.chi2[i]
    for i, t in enumerate(linked.number):
        length = linked.length[t]
        out[i, _TRACKLET], out[i, _TRACKLET + 1] = length, film[i] - film[linked.head[t]]
        out[i, _TRACKLET + 2], out[i, _TRACKLET + 3] = linked.scatter[t], linked.evidence[t]
        out[i, _TRACKLET + 4], out[i, _TRACKLET + 5] = linked.room_before[t], linked.room_after[t]
        out[i, _TRACKLET + 6] = crowd[t] / length
        if len(tracks.chi2):
            out[i, _CHI2], out[i, _CHI2 + 3] = tracks.chi2[i], chi2[t] / length
            out[i, _CHI2 + 1] = tracks.chi2[members[i, 1]] if members[i, 1] >= 0 else -1
            out[i, _CHI2 + 2] = tracks.chi2[members[i, 3]] if members[i, 3] >= 0 else -1
