"""From clusters to whole showers: judge the seeds, share out the tracks, and fit what remains."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import Forest, ShowerModel
from emshower.data.results import Reconstruction, Showers
from emshower.data.settings import Settings, ShowerSettings
from emshower.data.stack import Stack
from emshower.data.tracks import Origins
from emshower.physics.assignment import Halos, gather_halos
from emshower.physics.axes import fit_axes
from emshower.physics.energy import corrected, estimate
from emshower.physics.field import agree
from emshower.physics.forest import calibrated, log_odds, logistic, logit
from emshower.physics.halo import Axes
from emshower.physics.primary import describe_primaries, starts_on_muon
from emshower.physics.seeds import FEATURES, MANY_MUONS, Seeds, describe_seeds, find_seeds, supported, with_support

PLAUSIBLE = 0.08  # seeds this likely get their tracks, and are judged again with them
UNLINKED_ODDS = 0.3  # a track too remote for the trees is unlinked, which lowers its odds by about this
MOST, LEAST_PURITY, CUT_STEPS = 0.62, 0.62, 100
YIELD = ("tracks", "sure_tracks", "mean_track_probability")


class Members(NamedTuple):
    """Showers with their tracks: `track` (of `chains`) belongs to `shower` with probability `weight`."""

    chains: Chains
    start: F64
    label: I32  # per track: its shower, or -1
    track: I32
    shower: I32
    weight: F32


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
        score = np.zeros(len(stack.segments.x), np.float32)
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

    score = halos.odds
    score *= np.float32(UNLINKED_ODDS)
    score[chains.muons.place] = 0
    score[chains.links.place] = model.leftover * scores.probability
    score[halos.chains.links.place] = logistic(calibrated(logit(in_any(halos, probability)), model.calibration))
    np.minimum(score, 1, out=score)
    return _report(stack, members, score, confidence[keep], model, settings)


def bare_cores(chains: Chains, scores: Scores, cores: Cores) -> Members:
    """Each cluster as a shower, just as it is."""
    track = np.flatnonzero(cores.label >= 0).astype(np.int32)
    _, start = fit_axes(chains.links, cores.label, int(cores.label.max(initial=-1)) + 1, np.zeros_like(scores.chosen))
    return Members(chains, start, cores.label, track, cores.label[track], scores.probability[track])


def pair_probability(halos: Halos, forest: Forest, settings: Settings) -> F32:
    """Each shower's size is corrected to its tracks' summed probability: once, as repeats amplify errors."""
    odds, shower = log_odds(forest, halos.values) + halos.prior, halos.pairs.shower
    scale = (np.bincount(shower, shares(halos, logistic(odds)), len(halos.expected)) + 1) / (halos.expected + 1)
    odds += np.log(scale).astype(np.float32)[shower]
    if settings.score.field:
        odds = agree(odds, halos.first, halos.pairs.shower, halos.chains.links, settings.score.coupling)
    return logistic(odds)


def shares(halos: Halos, probability: F32) -> F32:
    """The pairs' probabilities, lowered where a track's add up to more than 1."""
    return np.divide(probability, np.maximum(in_any(halos, probability), 1)[halos.pairs.track], dtype=np.float32)


def in_any(halos: Halos, probability: F32) -> F32:
    """Per track, the probability of belonging to some shower."""
    return np.add.reduceat(probability, halos.first[:-1])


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
    return ((tracks < settings.knock_on_tracks) | lone) & (chains.muons.number >= MANY_MUONS)


def share_out(
    halos: Halos, probability: F32, axes: Axes, keep: Mask, settings: Settings, *, refit: bool
) -> tuple[Members, Mask]:
    """Give each track to its likeliest shower among those kept.

    With `refit`, showers left with too few tracks go too, and the others' starts are fitted to their tracks.
    """
    pairs, firsts = halos.pairs, halos.first[:-1]
    while True:
        kept = probability * keep[pairs.shower]
        total = in_any(halos, kept)
        best = (kept == np.maximum.reduceat(kept, firsts)[pairs.track]) & (kept > 0)
        weight = shares(halos, kept)
        best &= kept >= settings.showers.min_share * total[pairs.track]
        best &= total[pairs.track] >= _cuts(pairs.shower, weight, len(keep), settings.showers.min_probability)
        label = np.full(len(firsts), -1, np.int32)
        label[pairs.track[best]] = pairs.shower[best]
        enough = np.bincount(label + 1, minlength=len(keep) + 1)[1:] >= settings.showers.min_tracks
        if not refit or enough[keep].all():
            break
        keep = keep & enough
    number = np.append(np.cumsum(keep, dtype=np.int32) - 1, np.int32(-1))
    label, used = number[label], keep[pairs.shower]
    start = fit_axes(halos.chains.links, label, int(keep.sum()), label >= 0)[1] if refit else axes.start
    return Members(halos.chains, start, label, pairs.track[used], number[pairs.shower[used]], weight[used]), keep


def _cuts(shower: I32, weight: F32, count: int, setting: float | str) -> F64 | float:
    """Per pair, the probability that a track needs.

    "auto" takes each shower's cut with the best expected F1. In heavy background that would leave most of the shower
    out, so there it is lowered towards MOST of its tracks, as long as most of those taken are expected to be its own.
    """
    if not isinstance(setting, str):
        return setting
    cell = shower * CUT_STEPS + np.clip(((1 - weight) * CUT_STEPS).astype(np.int32), 0, CUT_STEPS - 1)
    taken, own = (
        np.bincount(cell, w, count * CUT_STEPS).reshape(count, CUT_STEPS).cumsum(axis=1) for w in (None, weight)
    )
    best = (own / (taken + own[:, -1:] + 1e-9)).argmax(axis=1)
    wanted = ((own < MOST * own[:, -1:]) & (own >= LEAST_PURITY * taken)).sum(axis=1)
    return np.minimum(1 - (np.maximum(best, wanted) + 1) / CUT_STEPS, 0.5)[shower]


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
    scored = np.flatnonzero(score)
    by_row[stack.segments.row[scored]], shower[chains.links.tracks.row] = score[scored], label
    repeat, original = stack.duplicates.T
    by_row[repeat], shower[repeat] = by_row[original], shower[original]
    return Reconstruction(by_row, shower, showers)
