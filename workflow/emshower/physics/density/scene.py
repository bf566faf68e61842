"""A brick as the search for cores and starts needs it: every base track, and how well it was measured."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, Mask
from emshower.data.background import Background
from emshower.data.links import Chains
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import MISS, RESOLUTION, band, film_of, norm, project

SAMPLE = 1500  # stiff tracks, which measure the errors to 2 %
FEWEST = 20
USUAL = (1.5, 0.002)  # um and slope: the errors of a scan that has too few stiff tracks to show its own
LEAST = (0.2, 0.0005)  # no microscope does better, though a simulation may
RAYLEIGH = 1 - np.exp(-0.5)  # the share of errors in a plane that lie within one standard deviation
REACH = 12.0  # um, from where a stiff track points on the next film


class Scene(NamedTuple):
    tracks: BaseTracks
    geometry: Geometry
    background: Background  # without the muons
    muon: Mask  # per base track
    position_error: float  # um; with what alignment has left, and the scattering of the stiffest tracks
    slope_error: float
    efficiency: float
    beam: F64  # the slopes of most muons, and their median distance from those


def scene_of(stack: Stack, chains: Chains) -> Scene:
    tracks, muons = stack.base_tracks, chains.muons.stack_row
    muon = np.zeros(len(tracks.x), bool)
    muon[muons] = True
    stiff = chains.links.stack_row[chains.linked.scatter[chains.linked.number] < RESOLUTION]
    rows = muons if len(muons) > len(stiff) else stiff
    offset, turn = _triplets(tracks, stack.geometry, rows[:: len(rows) // SAMPLE + 1].copy())
    errors = USUAL
    if len(offset) >= FEWEST:
        # The middle of a chord adds half the variance of one position.
        errors = (np.quantile(offset, RAYLEIGH) / np.sqrt(1.5), np.quantile(turn, RAYLEIGH))
    position, slope = np.maximum(errors, LEAST).tolist()
    efficiency = float(np.clip(np.nan_to_num(chains.efficiency, nan=1 - MISS), 0.3, 0.98))
    return Scene(tracks, stack.geometry, chains.links.background, muon, position, slope, efficiency, _beam(chains))


def _beam(chains: Chains) -> F64:
    muons = chains.muons.tracks
    if not len(muons.x):
        return np.array([0.0, 0.0, 1.0])
    tx, ty = (slopes[:: len(slopes) // SAMPLE + 1] for slopes in (muons.tx, muons.ty))
    middle = np.median(tx), np.median(ty)
    return np.array([*middle, np.median(np.hypot(tx - middle[0], ty - middle[1]))], np.float64)


@kernel
def _triplets(tracks: BaseTracks, geometry: Geometry, rows: I32) -> tuple[F64, F64]:
    """How far each of `rows` lies from the chord between its continuations on both sides, and turns from it."""
    offset, turn, count, ends = np.empty(len(rows)), np.empty(len(rows)), 0, np.empty(2, np.int64)
    for i in rows:
        film = film_of(tracks, i)
        for side in range(2):
            other, least, ends[side] = film + 2 * side - 1, 1.0, -1
            if 0 <= other < len(geometry.film_z):
                x, y = project(tracks, i, geometry.film_z[other])
                low, high = band(tracks, other, y, REACH)
                for j in range(low, high):
                    kink = norm(tracks.tx[j] - tracks.tx[i], tracks.ty[j] - tracks.ty[i])
                    miss = norm(norm(tracks.x[j] - x, tracks.y[j] - y) / REACH, kink / RESOLUTION)
                    if miss < least:
                        least, ends[side] = miss, j
        a, b = ends
        if min(a, b) >= 0:
            span, step = tracks.z[b] - tracks.z[a], tracks.z[i] - tracks.z[a]
            tx, ty = (tracks.x[b] - tracks.x[a]) / span, (tracks.y[b] - tracks.y[a]) / span
            offset[count] = norm(tracks.x[i] - tracks.x[a] - tx * step, tracks.y[i] - tracks.y[a] - ty * step)
            turn[count] = norm(tracks.tx[i] - tx, tracks.ty[i] - ty)
            count += 1
    return offset[:count], turn[:count]
