"""A brick as the search for cores and starts needs it: every base track, and how well it was measured."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, Mask
from emshower.data.background import Background
from emshower.data.links import Chains
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.brick.beam import peak_of
from emshower.physics.tracking.errors import measure_errors
from emshower.physics.tracking.pairs import MISS, RESOLUTION


class Scene(NamedTuple):
    tracks: BaseTracks
    geometry: Geometry
    background: Background  # without the muons
    muon: Mask  # per base track
    position_error: float  # um; with what alignment has left, and the scattering of the stiffest tracks
    slope_error: float
    efficiency: float
    beam: F64  # the slopes of most muons, and their median distance from those
    steepest: float  # of the muons' slopes, but for 1 in some thousands


def scene_of(stack: Stack, chains: Chains) -> Scene:
    tracks, muons = stack.base_tracks, chains.muons.stack_row
    muon = np.zeros(len(tracks.x), bool)
    muon[muons] = True
    stiff = chains.links.stack_row[chains.linked.scatter[chains.linked.number] < RESOLUTION]
    position, slope = measure_errors(tracks, stack.geometry, muons if len(muons) > len(stiff) else stiff)
    efficiency = float(np.clip(np.nan_to_num(chains.efficiency, nan=1 - MISS), 0.3, 0.98))
    sample = chains.muons.sample
    beam = np.array(peak_of(sample.tx, sample.ty)[:3] if len(muons) else (0.0, 0.0, 1.0))
    steepest = float(np.abs([sample.tx, sample.ty]).max(initial=0))
    return Scene(tracks, stack.geometry, chains.links.background, muon, position, slope, efficiency, beam, steepest)
