"""The track classifier: train it, check that it suits a brick, and score candidates."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import F32, Ints, Mask
from emshower.data.conditions import span, unsuited
from emshower.data.errors import InputError
from emshower.data.links import Chains, Features, Scores
from emshower.data.models import Forest, TrackModel
from emshower.data.tracks import BACKGROUND, Truth
from emshower.physics.learning.boosting import fit_calibration, fit_forest, thin
from emshower.physics.learning.field import agree
from emshower.physics.learning.folds import out_of_fold
from emshower.physics.learning.forest import calibrated, columns_of, log_odds, logistic
from emshower.settings.reconstruction import ModelSettings, ScoreSettings

Examples = Sequence[tuple[Features, Truth]]
RECALL_WEIGHT = 2.0  # a lost core track costs more than a stray one, which clustering drops anyway


def train_tracks(
    train: Examples, validation: Examples, settings: ModelSettings, seed: int, folds: Sequence[Ints] = ()
) -> TrackModel:
    """Fit on `train`; calibrate and choose the cut on `validation`. chi2 is used only if every brick has it.

    With no `validation`, each of the `folds` of the training bricks stands in for it, scored by a forest of the others.
    """
    names = min((features.names for features, _ in [*train, *validation]), key=len)
    values, label = _table(train, names)
    if not label.any():
        raise InputError("the training bricks hold no linked shower tracks; check their truth column and their units")
    forest = _fit(values, label, names, settings, seed)
    if validation:
        values, label = _table(validation, names)
        odds = log_odds(forest, values, names)
    else:
        odds = np.concatenate(unseen_odds(train, folds, names, settings, seed))
    calibration = fit_calibration(odds, label)
    cut = best_cut(logistic(calibrated(odds, calibration)), label)
    return TrackModel(forest, calibration, cut, *span([features.conditions for features, _ in [*train, *validation]]))


def _fit(values: F32, label: Mask, names: list[str], settings: ModelSettings, seed: int) -> Forest:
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
    """Each training brick's log-odds, by forests that have not learnt from the candidates that they score."""
    values, label = _table(train, names)
    return out_of_fold(lambda rows: _fit(values[rows], label[rows], names, settings, seed), values, names, folds)


def _table(bricks: Examples, names: list[str]) -> tuple[F32, Mask]:
    values = np.concatenate([features.values.take(columns_of(names, features.names), 1) for features, _ in bricks])
    return values, np.concatenate([truth.shower[features.row] != BACKGROUND for features, truth in bricks])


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
    return scores_from(log_odds(model.forest, features.values, features.names), chains, features, model, settings)


def scores_from(odds: F32, chains: Chains, features: Features, model: TrackModel, settings: ScoreSettings) -> Scores:
    odds = calibrated(odds, model.calibration)
    if settings.field:
        odds = agree(odds, np.arange(len(odds) + 1), np.zeros(len(odds), np.int32), chains.links, settings.coupling)
    probability, cut = logistic(odds), model.cut if isinstance(settings.cut, str) else settings.cut
    before, after = (features.values[:, features.names.index(f"{side}_scatter")] for side in ("previous", "next"))
    return Scores(probability, (probability >= cut) & (np.minimum(before, after) <= settings.max_scatter), cut)
