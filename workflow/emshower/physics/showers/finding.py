"""From clusters to whole showers: judge the seeds, share out the tracks, and fit what remains."""

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import ShowerModel
from emshower.data.results import Reconstruction, Showers
from emshower.data.stack import Stack
from emshower.data.tracks import Origins
from emshower.physics.compute.kernels import bare_kernel, spread
from emshower.physics.learning.forest import calibrated, log_odds, logistic, logit
from emshower.physics.showers.assignment import Halos, gather_halos
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.energy import corrected, estimate
from emshower.physics.showers.primary import FAR, describe_primaries, starts_on_muon
from emshower.physics.showers.seeds import (
    FEATURES,
    MANY_MUONS,
    Seeds,
    describe_seeds,
    find_seeds,
    supported,
    with_support,
)
from emshower.physics.showers.sharing import Members, in_any, pair_probability, share_out, shares
from emshower.settings import Settings
from emshower.settings.reconstruction import ShowerSettings

PLAUSIBLE = 0.08  # seeds this likely get their tracks, and are judged again with them
UNLINKED_ODDS = 0.3  # a track too remote for the trees is unlinked, which lowers its odds by about this
NEAR_MUON = 1.5  # how many times more tracks a shower needs if a muon passes near its start
DOUBTED = 0.3
YIELD = ("tracks", "sure_tracks", "mean_track_probability")


def find_showers(
    stack: Stack,
    chains: Chains,
    scores: Scores,
    cores: Cores,
    model: ShowerModel,
    settings: Settings,
    origins: Origins | None = None,
) -> Reconstruction:
    """Reconstruct a brick's showers, from its clusters or else from known `origins` (one shower each, in order).

    Reads the sections neighbours, score, refine and showers.
    """
    if origins is None and not settings.refine.enabled:
        members = bare_cores(chains, scores, cores)
        score = np.zeros(len(stack.base_tracks.x), np.float32)
        score[chains.links.place] = scores.probability
        confidence = np.bincount(members.shower, members.weight) / np.bincount(members.shower)
        return _report(stack, members, score, confidence, model._replace(energy=model.core_energy), settings)

    if origins is None:
        seeds = find_seeds(chains, scores, cores)[0]
        odds = log_odds(model.seeds, describe_seeds(chains, scores, seeds)[0])
        plausible = logistic(odds) >= PLAUSIBLE
        seeds = supported(chains, scores, seeds.take(plausible))
        axes = seeds.axes
    else:
        start = np.column_stack(origins[:5]) - np.r_[stack.geometry.origin, 0, 0]
        axes = with_support(chains, scores, start)
    halos = gather_halos(stack, chains, axes, settings)
    probability = pair_probability(halos, model.pairs, settings)
    confidence, keep = np.ones(len(axes.size)), np.ones(len(axes.size), bool)
    if origins is None:
        values = describe_yield(chains, scores, seeds, halos, probability)
        confidence = logistic(log_odds(model.confidence, values)).astype(np.float64)
        keep = (confidence >= settings.showers.min_confidence) & ~_muon_like(chains, values, settings.showers)
    members, keep = share_out(halos, probability, axes, keep, settings, refit=origins is None)

    # A seed that is not reported still lends its tracks what confidence it has.
    probability *= np.where(keep, 1, np.minimum(confidence, DOUBTED)).astype(np.float32)[halos.pairs.shower]
    score = halos.odds
    spread(_odds_to_probability, len(score), score, grain=2**18)
    score[chains.muons.place] = 0
    score[chains.links.place] = model.leftover * scores.probability
    score[halos.chains.links.place] = logistic(calibrated(logit(in_any(halos, probability)), model.calibration))
    return _report(stack, members, score, confidence[keep], model, settings)


@bare_kernel
def _odds_to_probability(start: int, stop: int, values: F32) -> None:
    part = values[start:stop]
    for k in range(len(part)):
        part[k] = min(part[k] * np.float32(UNLINKED_ODDS), np.float32(1))


@bare_kernel
def _scatter(start: int, stop: int, score: F32, row: I32, by_row: F32) -> None:
    for i in range(start, stop):
        if score[i] > 0:
            by_row[row[i]] = score[i]


def bare_cores(chains: Chains, scores: Scores, cores: Cores) -> Members:
    """Each cluster as a shower, just as it is."""
    track = np.flatnonzero(cores.label >= 0).astype(np.int32)
    _, start = fit_axes(chains.links, cores.label, int(cores.label.max(initial=-1)) + 1, np.zeros_like(scores.chosen))
    return Members(chains, start, cores.label, track, cores.label[track], scores.probability[track])


def describe_yield(chains: Chains, scores: Scores, seeds: Seeds, halos: Halos, probability: F32) -> F32:
    """The seeds' features among the plausible ones, followed by the YIELD of each."""
    count, shower = len(seeds.core), halos.pairs.shower
    weight = shares(halos, probability)
    tracks, sure, squares = (np.bincount(shower, term, count) for term in (weight, weight > 0.9, weight**2))
    counts = np.log1p([tracks, sure])
    return np.column_stack([describe_seeds(chains, scores, seeds)[0], *counts, squares / (tracks + 1)]).astype(
        np.float32
    )


def _muon_like(chains: Chains, values: F32, settings: ShowerSettings) -> Mask:
    """In a brick with muons: groups no larger than a knock-on electron's, and groups that are little but one line.

    Each kind is too rare in training for the trees to learn, yet thousands of muons make some in every brick.
    """
    of = dict(zip((*FEATURES, *YIELD), values.T, strict=True))
    tracks, on_line, companions = (np.expm1(of[name]) for name in ("tracks", "crowd", "multiplicity"))
    lone = (on_line > 0.6 * tracks) & (companions < 0.15 * tracks)
    least = settings.knock_on_tracks * np.where(10 * np.expm1(of["muon_distance"]) < FAR - 1, NEAR_MUON, 1)
    return ((tracks < least) | lone) & (chains.muons.number >= MANY_MUONS)


def _report(
    stack: Stack, members: Members, score: F32, confidence: F64, model: ShowerModel, settings: Settings
) -> Reconstruction:
    """Back in the input's frame and row order."""
    chains, start, label = members.chains, members.start, members.label
    rough = estimate(chains, start, members.track, members.shower, members.weight, model.profile)
    energy, error = corrected(rough, model.energy)
    electron = logistic(log_odds(model.electron, describe_primaries(chains.links, label, start))).astype(np.float64)
    x, y, z, tx, ty = np.ascontiguousarray((start + np.r_[stack.geometry.origin, 0, 0]).T)
    size = np.bincount(label + 1, minlength=len(start) + 1)[1:].astype(np.int32)
    contained = rough.containment >= settings.showers.containment
    showers = Showers(
        x, y, z, tx, ty, energy, error, size, confidence, electron, contained, starts_on_muon(chains, start)
    )

    by_row, shower = np.zeros(stack.rows, np.float32), np.full(stack.rows, -1, np.int32)
    spread(_scatter, len(score), score, stack.base_tracks.row, by_row, grain=2**17)
    shower[chains.links.tracks.row[label >= 0]] = label[label >= 0]
    repeat, original = stack.duplicates.T
    by_row[repeat], shower[repeat] = by_row[original], shower[original]
    return Reconstruction(by_row, shower, showers)
