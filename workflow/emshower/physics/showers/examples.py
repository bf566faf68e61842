"""A labelled brick's seeds and pairs, and what its truth says of them."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, Floats, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import (
    CoreModel,
    Shape,
)
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND, UNNAMED, Origins, Truth, unknown_origins
from emshower.physics.clustering.groups import best_of_each, majority
from emshower.physics.density.scene import Scene
from emshower.physics.identity.starts import surroundings_of
from emshower.physics.learning.descent import Batch, batches_of
from emshower.physics.showers.assignment import Halos
from emshower.physics.showers.claiming import Gate
from emshower.physics.showers.graph import graph_of
from emshower.physics.showers.growing import plausible
from emshower.physics.showers.halo import Axes
from emshower.physics.showers.merging import all_seeds
from emshower.physics.showers.seeds import Seeds, describe_seeds, halo_tracks, only

Clustered = tuple[Stack, Chains, Scores, Cores, Truth]
CLUSTERED = ("aligned", "chains", "scores", "cores", "truth")  # the products in it
RUNNERS_UP = 4


class Example(NamedTuple):
    """A training brick's seeds and what the truth says of them."""

    stack: Stack
    scene: Scene
    chains: Chains
    scores: Scores
    cores: Cores
    truth: Truth
    seeds: Seeds
    values: F32  # the FEATURES of all its seeds, the implausible ones too
    shower: I32  # per seed: the true shower that most of its core belongs to, or -1
    weight: Floats  # how well it explains that shower's tracks


def true_showers(chains: Chains, truth: Truth) -> I32:
    return truth.shower[chains.links.tracks.row]


def study(brick: Clustered, shape: Shape, model: CoreModel) -> Example:
    stack, chains, scores, cores, truth = brick
    seeds, label = all_seeds(around := surroundings_of(stack, chains), chains, scores, cores, shape, model)
    described = describe_seeds(chains, scores, seeds)
    values, pairs = described.values, described.claims
    if (truth.shower == UNNAMED).any():
        truth = _named(truth, stack, chains, Axes(*(column[described.alone] for column in seeds.axes)))
    true = np.maximum(true_showers(chains, truth), BACKGROUND)
    shower = majority(label, true, len(seeds.core))[0]
    own = true[pairs.track] == shower[pairs.shower]
    weight = np.bincount(pairs.shower, own * np.log1p(pairs.odds), len(shower)).astype(np.float64)
    return Example(stack, around.scene, chains, scores, cores, truth, seeds, values, shower, weight)


def _named(truth: Truth, stack: Stack, chains: Chains, alone: Axes) -> Truth:
    """Where the truth only says "signal", give each such track to the likeliest of the seeds that stand alone."""
    pairs = halo_tracks(stack, chains, alone, Gate(0.01, 1.0))
    order, guess = np.argsort(pairs.odds, kind="stable"), np.full(stack.rows, UNNAMED, np.int32)
    # The guessed showers come after the named ones, which keep their origins.
    known = truth.origins or unknown_origins(max(truth.shower.max() + 1, 0))
    guess[stack.base_tracks.row[pairs.track[order]]] = len(known.x) + pairs.shower[order]
    added = unknown_origins(len(alone.size))
    origins = Origins(*(np.append(getattr(known, name), getattr(added, name)) for name in Origins._fields))
    return Truth(np.where(truth.shower == UNNAMED, guess, truth.shower), origins)


def leading_seeds(example: Example) -> Mask:
    """The one seed of each true shower that explains it best."""
    return np.isin(np.arange(len(example.shower)), best_of_each(example.shower, example.weight))


def with_plausible_seeds(example: Example, odds: F32, shape: Shape) -> Example:
    """The seeds that a new brick would keep, and the best few others, so that there are false ones to learn from."""
    keep = plausible(example.seeds, odds, example.chains)
    keep[np.argsort(np.where(keep, np.inf, -odds), kind="stable")[:RUNNERS_UP]] = True
    seeds = only(example.seeds, keep, example.chains, example.scores, shape)
    return example._replace(seeds=seeds, shower=example.shower[keep], weight=example.weight[keep])


def pair_labels(example: Example, halos: Halos) -> Mask:
    true = true_showers(halos.chains, example.truth)[halos.pairs.track]
    return np.asarray(((true == example.shower[halos.pairs.shower]) & (true >= 0)) | (true == UNNAMED))


def network_batches(example: Example, halos: Halos, odds: F32, most: int, rng: np.random.Generator) -> list[Batch]:
    """Up to `most` batches of the leading seeds' pairs, whose log-odds by the trees are `odds`."""
    nodes, graph = graph_of(halos, odds, leading_seeds(example))
    batches = list(batches_of(graph, pair_labels(example, halos)[nodes]))
    return [batches[index] for index in np.sort(rng.permutation(len(batches))[:most])]
