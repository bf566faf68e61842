"""What the truth of whole events says about dense cores and finished showers."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.tracks import BACKGROUND, MUON, Truth, coordinates
from emshower.physics.clustering.groups import majority
from emshower.physics.density.axes import tube
from emshower.physics.density.peaks import CELL, HALF_WINDOW
from emshower.physics.density.scene import Scene
from emshower.physics.identity import upstream
from emshower.physics.identity.causes import NAMES, off_axis
from emshower.physics.identity.cores import Guesses
from emshower.physics.showers.halo import Line, X, Y, Z
from emshower.physics.showers.sharing import Members

TRACKS = 0  # in place of a cause: hadrons' tracks, with no cascade
NOISE = -1
PER_FILM = 5.0  # um from the true line that count like a film's error in depth
AS_GOOD = 0.7  # films by which a guess may be worse than the best
NEAR_AXIS = (10.0, 0.003)  # um and slope; tracks within this cone say whose a shower is
OWN_SHARE = 0.1  # of those must be its own; in a crowd, most of the others are unrelated
COLLISIONS = 0.03  # of a muon's large showers, about so many come from its hitting a nucleus
ON_ITS_LINE = 3.0  # um from the muon, within which such a shower is seen to start
_ARRIVAL = [NAMES.index(name) for name in (*upstream.NAMES, "muon_distance")]


class LabelledGuesses(NamedTuple):
    guesses: Guesses
    cascade: I32  # per core: the true one, or BACKGROUND
    error: F64  # per guess, in films
    pitch: float


class LabelledShowers(NamedTuple):
    values: F32
    cause: I32  # a particle code without its sign, TRACKS or NOISE
    incoming: Mask
    weight: F64


def label_guesses(scene: Scene, guesses: Guesses, truth: Truth) -> LabelledGuesses:
    assert truth.origins is not None
    tracks, geometry, cascade = scene.tracks, scene.geometry, np.full(len(guesses.axes), BACKGROUND, np.int32)
    for core, axis in enumerate(guesses.axes):
        film = int(np.searchsorted(geometry.film_z, axis[Z]))
        rows = tube(tracks, geometry, Line(*axis), film - HALF_WINDOW, film + HALF_WINDOW, CELL, 0.03)
        true = truth.shower[tracks.row[rows[~scene.muon[rows]]]]
        cascade[core] = np.bincount(true + 1, minlength=1).argmax() - 1
    start = guesses.start + np.r_[geometry.origin, 0, 0]
    true = np.append(np.column_stack(coordinates(truth.origins)), start[:1] * 0, axis=0)[cascade[guesses.core]]
    error = np.abs(start[:, Z] - true[:, Z]) / geometry.pitch + off_axis(true, *start[:, [X, Y, Z]].T) / PER_FILM
    return LabelledGuesses(guesses, cascade, error, geometry.pitch)


def good_guesses(labelled: LabelledGuesses) -> Mask:
    least = np.full(len(labelled.cascade), np.inf)
    np.minimum.at(least, labelled.guesses.core, labelled.error)
    return labelled.error <= least[labelled.guesses.core] + AS_GOOD


def label_showers(values: F32, members: Members, truth: Truth, event_weight: float) -> LabelledShowers:
    """By the tracks near each axis. Showers of events weigh `event_weight`, and those of muons 1."""
    assert truth.origins is not None
    assert truth.events is not None
    tracks, rows = members.chains.links.tracks, np.flatnonzero(members.label >= 0)
    shower, start = members.label[rows], members.start[members.label[rows]]
    depth = tracks.z[rows] - start[:, Z]
    off = off_axis(start, tracks.x[rows], tracks.y[rows], tracks.z[rows])
    weight = 1 / (1 + (off / (NEAR_AXIS[0] + NEAR_AXIS[1] * np.abs(depth))) ** 2)

    # Each cascade stands for itself, and all the other tracks of events stand together after the last.
    cascade, others = truth.shower[tracks.row[rows]], len(truth.origins.x)
    source = np.where((cascade < 0) & (truth.events.of_track[tracks.row[rows]] != BACKGROUND), others, cascade)
    leading, votes, _ = majority(np.where(source < 0, -1, shower), source, len(values), weight)
    leading[votes < OWN_SHARE * np.bincount(shower, weight, len(values))] = -1
    unrelated = MUON if members.chains.muons.number else NOISE  # knock-on electrons have no origin in the truth
    cause = np.append(np.abs(truth.origins.pdg), [TRACKS, unrelated])[leading]
    incoming = np.append(truth.events.incoming, [False, False])[leading]
    return LabelledShowers(values, cause, incoming, np.where(cause == MUON, 1, event_weight))


def with_muon_collisions(showers: LabelledShowers, rng: np.random.Generator) -> LabelledShowers:
    """Add a copy of each shower of a vertex, with what lies upstream of a muon's shower, as a muon's.

    A muon that hits a nucleus makes a vertex like a neutrino's. Libraries hold too few to show that the muon decides.
    """
    values, cause, incoming, weight = showers
    of_muon = (cause == MUON) & ~incoming
    donors = np.flatnonzero(of_muon & (values[:, NAMES.index("near_nearest_distance")] < ON_ITS_LINE))
    rows = np.flatnonzero((cause > TRACKS) & (cause != MUON) & (values[:, NAMES.index("vertex_tracks")] > 1))
    if not (len(donors) and len(rows)):
        return showers
    copies, count = values[rows], len(rows)
    copies[:, _ARRIVAL] = values[rng.choice(donors, count)][:, _ARRIVAL]
    share = COLLISIONS * weight[of_muon].sum() / count
    added = np.append(cause, [MUON] * count), np.append(incoming, [False] * count), np.append(weight, [share] * count)
    return LabelledShowers(np.concatenate([values, copies]), *added)
