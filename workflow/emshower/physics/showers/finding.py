"""A brick's showers as they are reported: grown from its seeds, measured, and each with its cause."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import ShowerModel
from emshower.data.results import CALLED, Reconstruction, Showers
from emshower.data.stack import Stack
from emshower.data.tracks import Origins, coordinates
from emshower.physics.compute.kernels import both, kernel, spread
from emshower.physics.density.axes import BLEMISH_FILMS
from emshower.physics.density.energy import tube_energy
from emshower.physics.identity.causes import cascade_probability, causes_of, describe_showers, with_energies
from emshower.physics.identity.starts import Surroundings, surroundings_of
from emshower.physics.learning.forest import calibrated, log_odds, logistic
from emshower.physics.showers import primary
from emshower.physics.showers.energy import corrected, estimate
from emshower.physics.showers.entering import missed_films
from emshower.physics.showers.growing import bare_cores, grow_from, grow_showers, shower_odds
from emshower.physics.showers.profile import measured_at
from emshower.physics.showers.sharing import Members
from emshower.settings import Settings

UNLINKED_ODDS = 0.3  # a track too far out for the trees is unlinked, which lowers its odds by about this
SCRATCH_TRACKS = 100  # more than a shower has that begins in the last films
SCRATCH_STEP = 4.0  # times the next film's tracks; a shower takes a film or more to double
BESIDE = 0.1  # the error that a vertex's other showers add to the count of all a shower's tracks


class Measured(NamedTuple):
    energy: F64
    error: F64
    containment: F64
    values: F32  # what the causes are judged by


def find_showers(
    stack: Stack,
    chains: Chains,
    scores: Scores,
    cores: Cores,
    model: ShowerModel,
    settings: Settings,
    origins: Origins | None = None,
) -> Reconstruction:
    """Reconstruct a brick's showers, from its seeds or else from known `origins` (one shower each, in order).

    Reads the sections neighbours, score, refine and showers.
    """
    around = surroundings_of(stack, chains)
    if origins is None and not settings.refine.enabled:
        members, model = bare_cores(chains, scores, cores, model.shape), model._replace(energy=model.core_energy)
        score, every = np.zeros(len(stack.base_tracks.x), np.float32), np.ones(len(members.start), bool)
        score[chains.links.stack_row] = scores.probability
        confidence = np.bincount(members.shower, members.weight) / np.bincount(members.shower)
        showers = _showers(members, measure_showers(around, members, ~every, model), confidence, model, settings)
        return _in_input_order(stack, members, score, showers, every)

    if origins is None:
        grown = grow_showers(stack, around, chains, scores, cores, model, settings)
    else:
        start = np.column_stack(coordinates(origins)) - np.r_[stack.geometry.origin, 0, 0]
        grown = grow_from(start, stack, chains, scores, model, settings)
    members, halos, probability, confidence, keep, dense = grown
    measured = measure_showers(around, members, dense[keep], model)
    if origins is None:
        confidence[keep] *= cascade_probability(measured.values, model.identity.causes)
    showers, reported = _showers(members, measured, confidence[keep], model, settings), np.ones(keep.sum(), bool)
    if origins is None:
        reported = showers.confidence >= settings.showers.min_confidence
        reported &= ~_scratches(members)
        reported &= ~showers.muon_start | (showers.tracks >= settings.showers.knock_on_tracks)
    keep[keep] = reported

    score, in_a_shower = halos.odds, shower_odds(halos, probability, confidence, keep)
    spread(_odds_to_probability, len(score), score, grain=2**18)
    score[chains.muons.stack_row] = 0
    score[chains.links.stack_row] = model.leftover * scores.probability
    score[halos.chains.links.stack_row] = logistic(calibrated(in_a_shower, model.calibration))
    return _in_input_order(stack, members, score, showers, reported)


def _scratches(members: Members) -> Mask:
    """Groups with far more tracks on a few films than on any other. A shower's count changes slowly."""
    links, rows = members.chains.links, np.flatnonzero(members.label >= 0)
    shape = len(members.start), len(links.geometry.film_z)
    cell = np.ravel_multi_index((members.label[rows], links.tracks.film()[rows]), shape)
    counts = np.sort(np.bincount(cell, minlength=np.prod(shape)).reshape(shape), axis=1)
    fullest, following = counts[:, -BLEMISH_FILMS:].sum(axis=1), counts[:, :-BLEMISH_FILMS].max(axis=1, initial=0)
    return np.asarray((fullest > SCRATCH_TRACKS) & (fullest > SCRATCH_STEP * BLEMISH_FILMS * following))


def measure_showers(around: Surroundings, members: Members, dense: Mask, model: ShowerModel) -> Measured:
    def described() -> F32:
        first_tracks = primary.describe_primaries(members.chains.links, members.label, members.start)
        return describe_showers(around, members, log_odds(model.electron, first_tracks, primary.NAMES), dense)

    energies, values = both(lambda: _energies(around, members, dense, model), described)
    energy, error, containment = energies
    return Measured(energy, error, containment, with_energies(values, members, energy))


def _energies(around: Surroundings, members: Members, dense: Mask, model: ShowerModel) -> tuple[F64, F64, F64]:
    """With their errors, and the share of each shower that is contained."""
    rough = estimate(members, model.shape, model.profile)
    energy, error = corrected(rough, model.energy)
    # Where halos overlap, which shower a track is given to says little of its size.
    rows = np.flatnonzero(dense | around.crowded)
    counted, variance = tube_energy(
        around.scene, members.start[rows], model.profile, model.tube, measured_at(members.chains)
    )
    told = np.isfinite(variance) & (around.crowded | (variance < (error / energy)[rows] ** 2 + BESIDE**2))
    energy[rows[told]], error[rows[told]] = counted[told], (counted * np.sqrt(variance))[told]
    return energy, error, rough.containment


def _showers(members: Members, measured: Measured, confidence: F64, model: ShowerModel, settings: Settings) -> Showers:
    links, energy = members.chains.links, measured.energy
    causes = causes_of(measured.values, missed_films(links, members.start) > 0, model.identity.causes)
    x, y, z, tx, ty = np.ascontiguousarray((members.start + np.r_[links.geometry.origin, 0, 0]).T)
    return Showers(
        *(x, y, z, tx, ty, energy, measured.error),
        tracks=np.bincount(members.label + 1, minlength=len(x) + 1)[1:].astype(np.int32),
        confidence=confidence,
        electron_probability=causes.electron,
        photon_probability=causes.photon,
        hadron_probability=causes.hadron,
        muon_probability=causes.muon,
        vertex_tracks=causes.vertex_tracks,
        contained=(measured.containment >= settings.showers.containment) & ~causes.incoming,
        incoming=causes.incoming,
        muon_start=causes.muon >= CALLED,
        beyond_library=(energy < model.profile.energy[0]) | (energy > model.profile.energy[-1]),
    )


def _in_input_order(stack: Stack, members: Members, score: F32, showers: Showers, reported: Mask) -> Reconstruction:
    by_row, shower = np.zeros(stack.rows, np.float32), np.full(stack.rows, -1, np.int32)
    spread(_scatter, len(score), score, stack.base_tracks.row, by_row, grain=2**17)
    assigned = np.flatnonzero(members.label >= 0)
    shower[members.chains.links.tracks.row[assigned]] = np.where(reported, np.cumsum(reported) - 1, -1)[
        members.label[assigned]
    ]
    repeat, original = stack.duplicates.T
    by_row[repeat], shower[repeat] = by_row[original], shower[original]
    return Reconstruction(by_row, shower, Showers._make(column[reported] for column in showers))


@kernel
def _odds_to_probability(start: int, stop: int, values: F32) -> None:
    part = values[start:stop]
    for k in range(len(part)):
        part[k] = min(part[k] * np.float32(UNLINKED_ODDS), np.float32(1))


@kernel
def _scatter(start: int, stop: int, score: F32, row: I32, by_row: F32) -> None:
    for i in range(start, stop):
        if score[i] > 0:
            by_row[row[i]] = score[i]
