"""From seeds to whole showers: judge the seeds, and share out the tracks."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, Floats, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import Shape, ShowerModel
from emshower.data.stack import Stack
from emshower.physics.identity.starts import Surroundings
from emshower.physics.learning.forest import log_odds, logistic, logit
from emshower.physics.showers.assignment import Halos, gather_halos
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.merging import all_seeds
from emshower.physics.showers.seeds import FEATURES, Description, Seeds, describe_seeds, only, with_support
from emshower.physics.showers.sharing import Members, in_any, pair_probability, share_out, shares, tree_odds
from emshower.physics.showers.twins import without_twins
from emshower.physics.tracking.crowds import halos_overlap
from emshower.settings import Settings

PLAUSIBLE = 0.08  # seeds this likely get their tracks, and are judged again with them
PLAUSIBLE_AMID_MANY = 0.3  # the others are then pieces of overlapping halos, and would only take tracks from them
UNREPORTED = 0.3  # the most confidence that a seed which is not reported lends its tracks
YIELD = ("tracks", "sure_tracks", "mean_track_probability")


class Grown(NamedTuple):
    members: Members  # of the seeds that are kept
    halos: Halos
    probability: F32  # per pair
    confidence: F64  # this and the rest are per seed
    keep: Mask
    dense: Mask


def grow_showers(
    stack: Stack,
    around: Surroundings,
    chains: Chains,
    scores: Scores,
    cores: Cores,
    model: ShowerModel,
    settings: Settings,
) -> Grown:
    seeds = all_seeds(around, chains, scores, cores, model.shape, model.identity.cores)[0]
    odds = log_odds(model.seeds, describe_seeds(chains, scores, seeds).values, list(FEATURES))
    seeds = only(seeds, plausible(seeds, odds, chains), chains, scores, model.shape)
    halos, dense = gather_halos(stack, chains, seeds.axes, settings), seeds.dense > 0
    seeds, odds, twin = without_twins(seeds, halos.pairs, tree_odds(halos, model.pairs))
    probability = pair_probability(halos, odds, model.network, settings)
    values = describe_yield(describe_seeds(chains, scores, seeds), halos, probability)
    confidence = np.where(dense, seeds.dense, logistic(log_odds(model.confidence, values, [*FEATURES, *YIELD])))
    confidence[twin] = 0
    keep = confidence >= settings.showers.min_confidence
    members, keep = share_out(halos, probability, seeds.axes, keep, model.shape, settings, refit=~dense)
    return Grown(members, halos, probability, confidence, keep, dense)


def plausible(seeds: Seeds, odds: F32, chains: Chains) -> Mask:
    least = PLAUSIBLE_AMID_MANY if halos_overlap(chains, int(np.count_nonzero(seeds.dense))) else PLAUSIBLE
    return (logistic(odds) >= least) | (seeds.dense > 0)


def grow_from(
    start: F64, stack: Stack, chains: Chains, scores: Scores, model: ShowerModel, settings: Settings
) -> Grown:
    """A shower for each of the known starts."""
    axes, every = with_support(chains, scores, start, model.shape), np.ones(len(start), bool)
    halos = gather_halos(stack, chains, axes, settings)
    probability = pair_probability(halos, tree_odds(halos, model.pairs), model.network, settings)
    members = share_out(halos, probability, axes, every, model.shape, settings, refit=None)[0]
    return Grown(members, halos, probability, np.ones(len(start)), every, ~every)


def bare_cores(chains: Chains, scores: Scores, cores: Cores, shape: Shape) -> Members:
    """Each cluster as a shower, just as it is."""
    track, count = np.flatnonzero(cores.label >= 0).astype(np.int32), int(cores.label.max(initial=-1)) + 1
    _, start = fit_axes(chains.links, cores.label, count, np.zeros_like(scores.chosen), shape)
    return Members(chains, start, cores.label, track, cores.label[track], scores.probability[track])


def describe_yield(seeds: Description, halos: Halos, probability: F32) -> F32:
    """The seeds' FEATURES followed by the YIELD of each."""
    count, shower, weight = len(seeds.values), halos.pairs.shower, shares(halos, probability)
    tracks, sure, squares = (np.bincount(shower, term, count) for term in (weight, weight > 0.9, weight**2))
    return np.column_stack([seeds.values, *np.log1p([tracks, sure]), squares / (tracks + 1)]).astype(np.float32)


def shower_odds(halos: Halos, probability: F32, confidence: Floats, keep: Mask) -> F32:
    """Per track, the log-odds of being in some shower. A seed that is not reported lends what confidence it has."""
    lent = np.where(keep, 1, np.minimum(confidence, UNREPORTED)).astype(np.float32)
    return logit(in_any(halos, probability * lent[halos.pairs.shower]))
