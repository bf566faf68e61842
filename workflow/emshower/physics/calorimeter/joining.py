"""Join pieces into showers, the surest joins first."""

import math
from collections.abc import Callable

import numpy as np

from emshower.data.arrays import F32, I64, Floats
from emshower.data.errors import InputError
from emshower.data.hits import Joiner
from emshower.physics.calorimeter.pairs import Joins, pairs
from emshower.physics.calorimeter.pieces import Pieces, regrouped, roots
from emshower.physics.compute.kernels import kernel
from emshower.settings.calorimeter import JoinSettings

Judge = Callable[[Pieces, Joins], Floats]


def join(pieces: Pieces, judge: Judge, settings: JoinSettings) -> I64:
    """Each hit's cluster. `judge` gives the log-odds that a pair's child and parent come from one particle.

    In a round, every group joins its likeliest parent if that passes the round's threshold. Groups are then
    described anew, so that uncertain joins are judged on grown showers. The last round repeats until nothing joins.
    """
    waiting = [_logit(threshold) for threshold in settings.thresholds]
    while len(pieces.contacts.a):
        candidates = pairs(pieces)
        odds = np.where(candidates.gap <= settings.max_gap, judge(pieces, candidates), -np.inf)
        while waiting[1:] and odds.max() <= waiting[0]:
            del waiting[0]
        if odds.max() <= waiting[0]:
            # A fragment between two showers is likely of neither in particular, yet is no particle of its own.
            fragment = np.bincount(pieces.label)[candidates.child] <= settings.fragment_hits
            odds = np.where(fragment, odds, -np.inf)
            return _joined(pieces, candidates, odds, _logit(settings.fragment_threshold)).label
        pieces = _joined(pieces, candidates, odds, waiting[0])
        waiting = waiting[1:] or waiting
    return pieces.label


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _joined(pieces: Pieces, candidates: Joins, odds: Floats, least: float) -> Pieces:
    parent = np.arange(pieces.label.max() + 1)
    best = np.full(len(parent), -np.inf, odds.dtype)
    np.maximum.at(best, candidates.child, odds)
    chosen = (odds > least) & (odds == best[candidates.child])
    parent[candidates.child[chosen]] = candidates.parent[chosen]
    group = roots(parent)[1]
    return Pieces(pieces.deposits, group[pieces.label], regrouped(pieces.contacts, group))


def log_odds(joiner: Joiner, candidates: Joins) -> F32:
    if joiner.features != " ".join(candidates.features):
        raise InputError("calorimeter.join.model was trained by another version of emshower; train it again")
    matrix = candidates.matrix()
    odds = np.empty(matrix.shape[1], np.float32)
    for start in range(0, len(odds), 256):  # A block's activations stay in the processor's cache.
        values = np.ascontiguousarray(matrix[:, start : start + 256])
        for weights, biases in zip(joiner.weights, joiner.biases, strict=True):
            least = 0.0 if len(biases) > 1 else -np.inf
            inputs, values = values, np.empty((len(biases), values.shape[1]), np.float32)
            _layer(inputs, weights, biases, least, values)
        odds[start : start + 256] = values[0]
    return odds


@kernel
def _layer(inputs: F32, weights: F32, biases: F32, least: float, outputs: F32) -> None:
    """Unlike BLAS, this rounds a pair's sums the same way whatever other pairs come with it."""
    for unit in range(len(biases)):
        for pair in range(inputs.shape[1]):
            outputs[unit, pair] = biases[unit]
        for source in range(len(inputs)):
            weight = weights[source, unit]
            for pair in range(inputs.shape[1]):
                outputs[unit, pair] += weight * inputs[source, pair]
        for pair in range(inputs.shape[1]):
            outputs[unit, pair] = max(outputs[unit, pair], np.float32(least))
