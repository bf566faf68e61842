"""The track classifier: train it, check that it suits a brick, and score candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, Ints, Mask
from emshower.data.conditions import span, unsuited
from emshower.data.errors import InputError
from emshower.data.links import Chains, Features, Scores
from emshower.data.models import Forest, Network, TrackModel
from emshower.data.tracks import BACKGROUND, Truth
from emshower.physics.learning.boosting import constant_forest, fit_calibration, fit_forest, thin
from emshower.physics.learning.descent import Batch
from emshower.physics.learning.field import agree
from emshower.physics.learning.folds import out_of_fold
from emshower.physics.learning.forest import calibrated, columns_of, log_odds, logistic
from emshower.physics.learning.networks import corrected_odds, read_chains
from emshower.physics.tracking.recurrence import chain_batches, chain_graph, fit_recurrent
from emshower.settings.reconstruction import ModelSettings, ScoreSettings

Examples = Sequence[tuple[Chains, Features, Truth]]
RECALL_WEIGHT = 2.0  # a lost core track costs more than a stray one, which clustering drops anyway


class _Table(NamedTuple):
    """The candidates of one brick or of several."""

    values: F32
    names: list[str]
    members: I32


def train_tracks(
    train: Examples, validation: Examples, settings: ModelSettings, seed: int, folds: Sequence[Ints] = ()
) -> TrackModel:
    """Fit on `train`; calibrate and choose the cut on `validation`. chi2 is used only if every brick has it.

    With no `validation`, each of the `folds` of the training bricks stands in for it, scored by a model of the others.
    """
    features = [features for _, features, _ in [*train, *validation]]
    names = min((each.names for each in features), key=len)
    table, label = _labelled(train, names)
    if not label.any():
        raise InputError("the training bricks hold no linked shower tracks; check their truth column and their units")
    held = _labelled(validation, names) if validation else None
    forest, network = _fit(table, label, np.ones(len(label), bool), held, settings, seed)
    if held:
        odds, label = _odds(forest, network, held[0]), held[1]
    else:
        odds = np.concatenate(unseen_odds(train, folds, names, settings, seed))
    calibration = fit_calibration(odds, label)
    cut = best_cut(logistic(calibrated(odds, calibration)), label)
    return TrackModel(forest, calibration, cut, *span([each.conditions for each in features]), network)


def _fit(
    table: _Table, label: Mask, rows: Mask, held: tuple[_Table, Mask] | None, settings: ModelSettings, seed: int
) -> tuple[Forest, Network | None]:
    """Learn from these `rows`. A network starts from a forest of one leaf, which holds the odds of the two classes."""
    if settings.kind != "recurrent":
        return _fit_trees(table.values[rows], label[rows], table.names, settings, seed), None
    forest = constant_forest(label[rows], None, table.names)

    def batches(part: _Table, own: Mask, wanted: Mask) -> list[Batch]:
        graph = chain_graph(*part, log_odds(forest, part.values, part.names))
        return chain_batches(graph, own, wanted, settings.steps, seed)

    train = batches(table, label, rows)
    validation = batches(*held, np.ones(len(held[1]), bool)) if held else []
    return forest, (fit_recurrent(train, validation, settings, seed) if train else None)


def _odds(forest: Forest, network: Network | None, table: _Table) -> F32:
    odds = log_odds(forest, table.values, table.names)
    return corrected_odds(read_chains, network, chain_graph(*table, odds)) if network else odds


def _fit_trees(values: F32, label: Mask, names: list[str], settings: ModelSettings, seed: int) -> Forest:
    keep, weight = thin(label, np.random.default_rng(seed))
    options = {"max_depth": settings.depth, "eta": settings.learning_rate, "seed": seed, "min_child_weight": 3}
    rounds = settings.trees
    if settings.kind == "random_forest":
        options |= {"num_parallel_tree": rounds, "eta": 1, "subsample": 0.63, "colsample_bynode": 0.35}
        options, rounds = options | {"max_depth": min(settings.depth + 4, 12)}, 1
    return fit_forest(values[keep], label[keep], weight, names, rounds, options)


def unseen_odds(
    train: Examples, folds: Sequence[Ints], names: list[str], settings: ModelSettings, seed: int
) -> list[F32]:
    """Each training brick's log-odds, by models that have not learnt from the candidates that they score."""
    table, label = _labelled(train, names)
    return out_of_fold(lambda rows: _odds(*_fit(table, label, ~rows, None, settings, seed), table)[rows], folds)


def _labelled(bricks: Examples, names: list[str]) -> tuple[_Table, Mask]:
    values, members, label, first = [], [], [], 0
    for chains, features, truth in bricks:
        values.append(features.values.take(columns_of(names, features.names), 1))
        members.append(np.where(chains.members >= 0, chains.members + first, -1))
        label.append(truth.shower[features.row] != BACKGROUND)
        first += len(features.row)
    return _Table(np.concatenate(values), names, np.concatenate(members)), np.concatenate(label)


def best_cut(probability: F32, label: Mask) -> float:
    """The cut with the best F-measure, at most one half."""
    if not label.any():
        return 0.5
    order = np.argsort(-probability, kind="stable")
    measure = np.cumsum(label[order]) / (RECALL_WEIGHT**2 * label.sum() + np.arange(1, len(label) + 1))
    return min(float(probability[order[measure.argmax()]]), 0.5)


def score_tracks(chains: Chains, features: Features, model: TrackModel, settings: ScoreSettings) -> Scores:
    """Each candidate's probability of belonging to a shower, and which are worth clustering."""
    if cause := unsuited(model, features.conditions):
        raise InputError(cause)
    odds = _odds(model.forest, model.network, _Table(features.values, features.names, chains.members))
    return scores_from(odds, chains, features, model, settings)


def scores_from(odds: F32, chains: Chains, features: Features, model: TrackModel, settings: ScoreSettings) -> Scores:
    odds = calibrated(odds, model.calibration)
    if settings.field:
        odds = agree(odds, np.arange(len(odds) + 1), np.zeros(len(odds), np.int32), chains.links, settings.coupling)
    probability, cut = logistic(odds), model.cut if isinstance(settings.cut, str) else settings.cut
    before, after = (features.values[:, features.names.index(f"{side}_scatter")] for side in ("previous", "next"))
    return Scores(probability, (probability >= cut) & (np.minimum(before, after) <= settings.max_scatter), cut)
