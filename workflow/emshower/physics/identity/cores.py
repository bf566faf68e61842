"""Seeds from dense cores: choose each core's start, and judge whether it is a shower of its own."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64
from emshower.data.models import CoreModel
from emshower.physics.clustering.groups import best_of_each
from emshower.physics.density.axes import FILMS_FOLLOWED, core_axes, distinct
from emshower.physics.density.peaks import find_peaks
from emshower.physics.density.starts import guess_starts
from emshower.physics.identity import neighbours, starts
from emshower.physics.identity.starts import Surroundings, describe_starts
from emshower.physics.learning.forest import log_odds, logistic
from emshower.physics.showers.entering import moved
from emshower.physics.showers.halo import Z

_AMONG = ("excess", "films_to_peak", "films_from_first_guess", "films_to_last_guess", "guesses")
GUESS_NAMES = (*starts.NAMES, *_AMONG)
CORE_NAMES = (*GUESS_NAMES, *neighbours.NAMES, "start_odds")
_VERTEX_TRACKS, _VERTEX_DEPTH = (starts.NAMES.index(f"earlier_vertex_{name}") for name in ("tracks", "depth"))
# Chains find a shower, and its start, better than counting does for as long as links hold. They fail in a core of
# this many tracks (about 80 GeV), or in a crowd. There, the fewest are more than a muon and a knock-on leave.
UNLINKABLE, IN_A_CROWD = 70, 17
VERTEX = 2  # tracks that make a point upstream on the axis worth a guess


class Guesses(NamedTuple):
    """Where the dense cores may have begun."""

    start: F64
    core: I32
    values: F32  # GUESS_NAMES
    axes: F64  # per core, at its peak
    excess: F64  # per core: the tracks of its peak


class DenseSeeds(NamedTuple):
    start: F64
    excess: F64
    confidence: F64


def guess_cores(around: Surroundings) -> Guesses:
    scene, pitch = around.scene, around.scene.geometry.pitch
    if around.crowded:
        fewest, peaks = IN_A_CROWD, find_peaks(scene.rest, scene.geometry, scene.stray, IN_A_CROWD)
    else:  # most of a core's tracks are candidates, however wrong their links are, and those are far fewer to count
        none = np.zeros(len(around.candidates.x), bool)
        fewest, peaks = UNLINKABLE, find_peaks(around.candidates, scene.geometry, none, UNLINKABLE // 2)
    axes, film, excess = core_axes(scene.rest, scene.geometry, scene.stray, peaks, fewest)
    start, core = guess_starts(scene, axes, film)
    values = describe_starts(around, start)

    # An electron that gives nearly all its energy to one photon leaves no trail, but its vertex shows where it began.
    # Deep in a cascade many tracks point at the axis, so only the first guess and the most upstream one are asked.
    best = np.union1d(best_of_each(core, np.zeros(len(core))), best_of_each(core, -start[:, Z]))
    best = best[values[best, _VERTEX_TRACKS] >= VERTEX]
    earlier = moved(start[best], values[best, _VERTEX_DEPTH] * pitch)
    start, core = np.concatenate([start, earlier]), np.concatenate([core, core[best]])
    values = np.concatenate([values, describe_starts(around, earlier)])

    depth, (first, last) = start[:, Z] / pitch, np.full((2, len(axes)), [[np.inf], [-np.inf]])
    np.minimum.at(first, core, depth)
    np.maximum.at(last, core, depth)
    among = np.log(excess)[core], axes[core, Z] / pitch - depth, depth - first[core], last[core] - depth
    values = np.column_stack([values, *among, np.bincount(core)[core]]).astype(np.float32)
    return Guesses(start, core, values, axes, excess)


def choose_starts(guesses: Guesses, odds: F32, pitch: float) -> tuple[I64, F32]:
    """The best guess of each core that has a start of its own, and its CORE_NAMES."""
    best = best_of_each(guesses.core, odds)
    best = best[distinct(guesses.start[best], FILMS_FOLLOWED * pitch)]
    core = guesses.core[best]
    among = neighbours.describe_neighbours(guesses.start[best], guesses.excess[core], pitch)
    return best, np.column_stack([guesses.values[best], among, odds[best]])


def dense_seeds(around: Surroundings, model: CoreModel) -> DenseSeeds:
    guesses = guess_cores(around)
    best, values = choose_starts(
        guesses, log_odds(model.start, guesses.values, GUESS_NAMES), around.scene.geometry.pitch
    )
    confidence = logistic(log_odds(model.own, values, CORE_NAMES)).astype(np.float64)
    return DenseSeeds(guesses.start[best], guesses.excess[guesses.core[best]], confidence)
