"""Fit the classifiers of starts to labelled cores and showers."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import F32, Floats, Mask
from emshower.data.models import CauseModel, CoreModel, Forest
from emshower.data.tracks import ELECTRON, HADRON, MUON
from emshower.physics.clustering.groups import best_of_each
from emshower.physics.identity import causes
from emshower.physics.identity.cores import CORE_NAMES, GUESS_NAMES, choose_starts
from emshower.physics.identity.labelling import (
    NOISE,
    TRACKS,
    LabelledGuesses,
    LabelledShowers,
    good_guesses,
    with_muon_collisions,
)
from emshower.physics.learning.boosting import fit_calibration, fit_forest
from emshower.physics.learning.forest import log_odds

ROUNDS = 250
OPTIONS = {"max_depth": 5, "eta": 0.06, "min_child_weight": 1, "lambda": 5, "subsample": 0.7, "colsample_bynode": 0.3}


def fit_cores(bricks: Sequence[LabelledGuesses], held: Sequence[bool], seed: int) -> CoreModel:
    """The bricks that are `held` out share no event with the others."""
    real = np.concatenate([each.cascade[each.guesses.core] >= 0 for each in bricks])
    good = np.concatenate([good_guesses(each) for each in bricks])
    start = _fit([each.guesses.values for each in bricks], good, real * 1.0, held, GUESS_NAMES, seed)

    chosen, own = [], []
    for guesses, cascade, _, pitch in bricks:
        best, described = choose_starts(guesses, log_odds(start, guesses.values, GUESS_NAMES), pitch)
        core = guesses.core[best]
        leads = np.isin(np.arange(len(core)), best_of_each(cascade[core], guesses.excess[core]))
        chosen.append(described)
        own.append(leads & (cascade[core] >= 0))
    label = np.concatenate(own)
    return CoreModel(start, _fit(chosen, label, np.ones(len(label)), held, CORE_NAMES, seed))


def fit_causes(bricks: Sequence[LabelledShowers], held: Sequence[bool], seed: int) -> CauseModel:
    rng = np.random.default_rng(seed)
    values, *columns = zip(*(with_muon_collisions(brick, rng) for brick in bricks), strict=True)
    cause, incoming, weight = map(np.concatenate, columns)
    cascade = (cause != TRACKS) & (cause != NOISE)
    questions = (
        (cause != TRACKS, cause != NOISE),
        (incoming, cascade),
        (cause == MUON, cascade * weight),
        (cause == HADRON, cascade & (cause != MUON)),
        (cause == ELECTRON, cascade & (cause != MUON) & (cause != HADRON)),
    )
    return CauseModel(*(_fit(values, yes, asked * 1.0, held, causes.NAMES, seed) for yes, asked in questions))


def _fit(
    bricks: Sequence[F32], label: Mask, weight: Floats, held: Sequence[bool], names: Sequence[str], seed: int
) -> Forest:
    """A forest of all the rows, calibrated as one without the held bricks turns out to need on them."""
    values, used = np.concatenate(bricks), weight > 0
    unseen, weight = np.repeat(held, list(map(len, bricks))) & used, weight / weight[used].mean()

    def fitted(rows: Mask) -> Forest:
        options = OPTIONS | {"seed": seed}
        return fit_forest(values[rows], label[rows], weight[rows].astype(np.float32), names, ROUNDS, options)

    odds = log_odds(fitted(used & ~unseen), values[unseen], names)
    (slope, offset), forest = fit_calibration(odds, label[unseen], weight[unseen]), fitted(used)
    leaf = forest.leaf * np.float32(slope)
    leaf[0] += offset
    # XGBoost's own copy of the trees would be uncalibrated.
    return forest._replace(leaf=leaf, booster=forest.booster[:0])
