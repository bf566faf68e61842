"""A brick as the search for cores and starts needs it: every base track, and how well it was measured."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask, Real
from emshower.data.background import Background
from emshower.data.links import Chains
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.brick.beam import peak_of
from emshower.physics.compute.gathering import gather, rows_of, take_tracks
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.tracking.errors import measure_errors
from emshower.physics.tracking.pairs import MISS, RESOLUTION

BEAM_WIDTHS = 3  # a muon's track that lies farther from the beam is a stray muon's, or was picked up from a shower
WORTH_COPYING = 0.5  # share of the tracks that are muons'


class Scene(NamedTuple):
    tracks: BaseTracks
    geometry: Geometry
    background: Background  # without the muons
    muon: Mask  # per base track
    position_error: float  # um; with what alignment has left, and the scattering of the stiffest tracks
    slope_error: float
    efficiency: float
    beam: F64  # the slopes of most muons, and their median distance from those
    rest: BaseTracks  # all, or all but the beam's muons if those are many; wide searches that pass over them use this
    stray: Mask  # per track of `rest`: a muon's
    strays: BaseTracks  # those


def scene_of(stack: Stack, chains: Chains) -> Scene:
    tracks, muons = stack.base_tracks, chains.muons.stack_row
    muon = np.zeros(len(tracks.x), bool)
    muon[muons] = True
    stiff = chains.links.stack_row[chains.linked.scatter[chains.linked.number] < RESOLUTION]
    position, slope = measure_errors(tracks, stack.geometry, muons if len(muons) > len(stiff) else stiff)
    efficiency = float(np.clip(np.nan_to_num(chains.efficiency, nan=1 - MISS), 0.3, 0.98))
    sample = chains.muons.sample
    beam = np.array(peak_of(sample.tx, sample.ty)[:3] if len(muons) else (0.0, 0.0, 1.0))
    rest, stray = tracks, muon
    if len(muons) > WORTH_COPYING * len(muon):
        rows = np.concatenate(spread(_beside_beam, len(muon), tracks.tx, tracks.ty, muon, beam, grain=2**18))
        rest, stray = take_tracks(tracks, rows), gather(muon, rows)
    background, strays = chains.links.background, take_tracks(rest, rows_of(stray, True))
    return Scene(tracks, stack.geometry, background, muon, position, slope, efficiency, beam, rest, stray, strays)


@inline
def along_beam(beam: F64, tx: Real, ty: Real) -> bool:
    return bool((tx - beam[0]) ** 2 + (ty - beam[1]) ** 2 < (BEAM_WIDTHS * beam[2]) ** 2)


@kernel
def _beside_beam(start: int, stop: int, tx: F32, ty: F32, muon: Mask, beam: F64) -> I32:
    rows, count = np.empty(stop - start + 1, np.int32), np.uint64(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        rows[count] = i
        count += np.uint64(not (muon[i] & along_beam(beam, tx[i], ty[i])))
    return rows[:count]
