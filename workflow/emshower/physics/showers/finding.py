"""From clusters to whole showers: judge the seeds, share out the tracks, and fit what remains."""

import numpy as np

from emshower.data.arrays import F32, F64, I32, Floats, Ints, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import Shape, ShowerModel
from emshower.data.results import Reconstruction, Showers
from emshower.data.stack import Stack
from emshower.data.tracks import Origins, coordinates
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.learning.forest import calibrated, log_odds, logistic, logit
from emshower.physics.showers import primary
from emshower.physics.showers import seeds as seeding
from emshower.physics.showers.assignment import Halos, gather_halos
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.energy import corrected, estimate
from emshower.physics.showers.seeds import FEATURES, MANY_MUONS, Description, describe_seeds, find_seeds
from emshower.physics.showers.sharing import Members, in_any, pair_probability, share_out, shares
from emshower.settings import Settings

PLAUSIBLE = 0.08  # seeds this likely get their tracks, and are judged again with them
UNLINKED_ODDS = 0.3  # a track too far out for the trees is unlinked, which lowers its odds by about this
UNREPORTED = 0.3  # the most confidence that a seed which is not reported lends its tracks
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
        members = bare_cores(chains, scores, cores, model.shape)
        score = np.zeros(len(stack.base_tracks.x), np.float32)
        score[chains.links.stack_row] = scores.probability
        confidence = np.bincount(members.shower, members.weight) / np.bincount(members.shower)
        return _report(stack, members, score, confidence, model._replace(energy=model.core_energy), settings)

    if origins is None:
        seeds = find_seeds(chains, scores, cores, model.shape)[0]
        odds = log_odds(model.seeds, describe_seeds(chains, scores, seeds).values, list(FEATURES))
        seeds = seeding.only(seeds, logistic(odds) >= PLAUSIBLE, chains, scores, model.shape)
        axes = seeds.axes
    else:
        start = np.column_stack(coordinates(origins)) - np.r_[stack.geometry.origin, 0, 0]
        axes = seeding.with_support(chains, scores, start, model.shape)
    halos = gather_halos(stack, chains, axes, settings)
    probability = pair_probability(halos, model.pairs, settings)
    confidence, keep = np.ones(len(axes.size)), np.ones(len(axes.size), bool)
    if origins is None:
        described = describe_seeds(chains, scores, seeds)
        values, tracks = describe_yield(described, halos, probability)
        confidence = logistic(log_odds(model.confidence, values, [*FEATURES, *YIELD])).astype(np.float64)
        keep = confidence >= settings.showers.min_confidence
        if chains.muons.number >= MANY_MUONS:
            keep &= ~_one_line(described, tracks)
        keep &= ~(primary.starts_on_muon(chains, axes.start) & (tracks < settings.showers.knock_on_tracks))
    members, keep = share_out(halos, probability, axes, keep, model.shape, settings, refit=origins is None)

    score, in_a_shower = halos.odds, shower_odds(halos, probability, confidence, keep)
    spread(_odds_to_probability, len(score), score, grain=2**18)
    score[chains.muons.stack_row] = 0
    score[chains.links.stack_row] = model.leftover * scores.probability
    score[halos.chains.links.stack_row] = logistic(calibrated(in_a_shower, model.calibration))
    return _report(stack, members, score, confidence[keep], model, settings)


def shower_odds(halos: Halos, probability: F32, confidence: Floats, keep: Mask) -> F32:
    """Per track, the log-odds of being in some shower. A seed that is not reported lends what confidence it has."""
    lent = np.where(keep, 1, np.minimum(confidence, UNREPORTED)).astype(np.float32)
    return logit(in_any(halos, probability * lent[halos.pairs.shower]))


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


def bare_cores(chains: Chains, scores: Scores, cores: Cores, shape: Shape) -> Members:
    """Each cluster as a shower, just as it is."""
    track = np.flatnonzero(cores.label >= 0).astype(np.int32)
    _, start = fit_axes(
        chains.links, cores.label, int(cores.label.max(initial=-1)) + 1, np.zeros_like(scores.chosen), shape
    )
    return Members(chains, start, cores.label, track, cores.label[track], scores.probability[track])


def describe_yield(seeds: Description, halos: Halos, probability: F32) -> tuple[F32, Floats | Ints]:
    """The seeds' FEATURES followed by the YIELD of each, and the number of tracks that each gets."""
    count, shower, weight = len(seeds.values), halos.pairs.shower, shares(halos, probability)
    tracks, sure, squares = (np.bincount(shower, term, count) for term in (weight, weight > 0.9, weight**2))
    values = np.column_stack([seeds.values, *np.log1p([tracks, sure]), squares / (tracks + 1)])
    return values.astype(np.float32), tracks


def _one_line(seeds: Description, tracks: Floats | Ints) -> Mask:
    """Groups that are little but a single track, as a muon is that was not followed from end to end.

    They are too rare in training for the trees to learn, yet thousands of muons make some in every brick.
    """
    return (seeds.crowd > 0.6 * tracks) & (seeds.multiplicity < 0.15 * tracks)


def _report(
    stack: Stack, members: Members, score: F32, confidence: F64, model: ShowerModel, settings: Settings
) -> Reconstruction:
    """Back in the input's frame and row order."""
    chains, start, label = members.chains, members.start, members.label
    rough = estimate(members, model.shape, model.profile)
    energy, error = corrected(rough, model.energy)
    odds = log_odds(model.electron, primary.describe_primaries(chains.links, label, start), primary.NAMES)
    electron, on_muon = logistic(odds).astype(np.float64), primary.starts_on_muon(chains, start)
    x, y, z, tx, ty = np.ascontiguousarray((start + np.r_[stack.geometry.origin, 0, 0]).T)
    size = np.bincount(label + 1, minlength=len(start) + 1)[1:].astype(np.int32)
    contained = rough.containment >= settings.showers.containment
    beyond = (energy < model.profile.energy[0]) | (energy > model.profile.energy[-1])
    showers = Showers(x, y, z, tx, ty, energy, error, size, confidence, electron, contained, on_muon, beyond)

    by_row, shower = np.zeros(stack.rows, np.float32), np.full(stack.rows, -1, np.int32)
    spread(_scatter, len(score), score, stack.base_tracks.row, by_row, grain=2**17)
    shower[chains.links.tracks.row[label >= 0]] = label[label >= 0]
    repeat, original = stack.duplicates.T
    by_row[repeat], shower[repeat] = by_row[original], shower[original]
    return Reconstruction(by_row, shower, showers)
