"""Describe finished showers, and say what started each."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Floats, Mask
from emshower.data.models import CauseModel
from emshower.physics.compute.sorting import ascending
from emshower.physics.identity import neighbours, starts
from emshower.physics.identity.starts import Surroundings, describe_starts
from emshower.physics.identity.vertex import PENETRATES, SOFTEST
from emshower.physics.learning.forest import log_odds, logistic
from emshower.physics.showers.halo import TX, TY, X, Y, Z
from emshower.physics.showers.primary import muon_distances
from emshower.physics.showers.sharing import Members
from emshower.physics.tracking.pairs import RESOLUTION

BLOCKS = (0, 2, 4, 7, 11, 17, 25)  # films since the start
_OF_TRACKS = ("long_share", "stiff_share", "soft_share", "runs_per_track", "mean_angle", "longest", "leader_length")
_OF_SHOWER = ("energy", "tracks", "dense", "pair_odds", "muon_distance", "leader_scatter", *_OF_TRACKS)
NAMES = (*starts.NAMES, *neighbours.NAMES, *_OF_SHOWER, *(f"tracks_from_film_{first}" for first in BLOCKS))
_ENERGY = NAMES.index("energy")
_VERTEX_TRACKS = NAMES.index("vertex_tracks")
UNSEEN_PHOTON = 1 / 3  # the most that a start which was not seen is given to a photon, as one kind of e-, e+ and photon


class Causes(NamedTuple):
    electron: F64  # these four add up to 1
    photon: F64
    hadron: F64
    muon: F64
    vertex_tracks: I32
    incoming: Mask


def off_axis(axes: F64, x: Floats, y: Floats, z: Floats) -> F64:
    """How far each point lies from its row of `axes`, in um."""
    depth = z - axes[:, Z]
    return np.hypot(x - axes[:, X] - axes[:, TX] * depth, y - axes[:, Y] - axes[:, TY] * depth)


def describe_showers(around: Surroundings, members: Members, pair_odds: F32, dense: Mask) -> F32:
    """NAMES, but for those of `with_energies`. `pair_odds` are the log-odds of one first track against a pair."""
    chains, start, count = members.chains, members.start, len(members.start)
    tracks, linked, geometry = chains.links.tracks, chains.linked, chains.links.geometry
    rows = np.flatnonzero(members.label >= 0)
    shower, run = members.label[rows], linked.number[rows]
    size = np.maximum(np.bincount(shower, minlength=count), 1)

    def mean(values: Floats | Mask) -> F64:
        return np.bincount(shower, values, count) / size

    length, scatter = linked.length[run], linked.scatter[run]
    depth = tracks.z[rows] - start[shower, Z]
    off = off_axis(start[shower], tracks.x[rows], tracks.y[rows], tracks.z[rows])
    longest, (leader_length, leader_scatter) = np.zeros(count), np.zeros((2, count))
    np.maximum.at(longest, shower, length.astype(np.float64))
    leading = ascending(-(np.abs(depth) + 20 * off).astype(np.float32))  # the last to be written is nearest
    leader_length[shower[leading]], leader_scatter[shower[leading]] = length[leading], scatter[leading]
    own = (
        *(np.zeros(count), np.log(size), dense, pair_odds),
        *(muon_distances(around.scene, start), leader_scatter),
        *(mean(length >= PENETRATES), mean(scatter < RESOLUTION), mean(scatter > SOFTEST), mean(1 / length)),
        *(mean(off / (np.abs(depth) + geometry.pitch)), longest, leader_length),
    )
    block = np.maximum(np.searchsorted(BLOCKS, depth / geometry.pitch, "right") - 1, 0)
    profile = np.bincount(shower * len(BLOCKS) + block, minlength=count * len(BLOCKS)).reshape(count, len(BLOCKS))
    among = np.zeros((count, len(neighbours.NAMES)))
    return np.column_stack([describe_starts(around, start), among, *own, profile]).astype(np.float32)


def with_energies(values: F32, members: Members, energy: F64) -> F32:
    """Fill in the NAMES that depend on the showers' energies."""
    energy, pitch = np.maximum(energy, 0.01), members.chains.links.geometry.pitch
    values[:, len(starts.NAMES) : _ENERGY] = neighbours.describe_neighbours(members.start, energy, pitch)
    values[:, _ENERGY] = np.log(energy)
    return values


def cascade_probability(values: F32, model: CauseModel) -> F64:
    return logistic(log_odds(model.cascade, values, NAMES)).astype(np.float64)


def causes_of(values: F32, developed: Mask, model: CauseModel) -> Causes:
    """`developed` showers were wide where they entered the volume. Others may yet have entered as a single track."""
    entered, muon, hadron, electron = (
        logistic(log_odds(forest, values, NAMES)).astype(np.float64)
        for forest in (model.incoming, model.muon, model.hadron, model.electron)
    )
    incoming = developed | (entered >= 0.5)
    electromagnetic = cascade_probability(values, model) * (1 - hadron)
    hadron, rest = (1 - muon) * (1 - electromagnetic), (1 - muon) * electromagnetic
    electron = np.where(incoming, np.maximum(electron, 1 - UNSEEN_PHOTON), electron)
    vertex_tracks = np.where(incoming, 0, values[:, _VERTEX_TRACKS]).astype(np.int32)
    return Causes(rest * electron, rest * (1 - electron), hadron, muon, vertex_tracks, incoming)
