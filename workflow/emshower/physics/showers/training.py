"""Train the models that refine clusters into showers and fit them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F32, F64, I32, Floats, Mask
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import (
    Assumption,
    CoreModel,
    EnergyModel,
    Forest,
    Identity,
    Profile,
    Shape,
    ShowerModel,
    TubeScale,
)
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND, UNNAMED, Origins, Truth, unknown_origins
from emshower.physics.clustering.groups import best_of_each, majority
from emshower.physics.density.energy import library_tube, tube_energy
from emshower.physics.density.scene import Scene
from emshower.physics.identity.starts import surroundings_of
from emshower.physics.learning.boosting import MOST_ROWS, fit_calibration, fit_forest, fit_small, thin
from emshower.physics.learning.folds import out_of_fold
from emshower.physics.learning.forest import columns_of, log_odds, logistic
from emshower.physics.showers import primary
from emshower.physics.showers.assignment import Halos, gather_halos
from emshower.physics.showers.claiming import Gate
from emshower.physics.showers.energy import CORE_SCALE_ERROR, PER_TRACK, Estimate, estimate, fit_energy, robust_offset
from emshower.physics.showers.growing import YIELD, bare_cores, describe_yield, plausible, shower_odds
from emshower.physics.showers.halo import Axes
from emshower.physics.showers.merging import all_seeds
from emshower.physics.showers.pairing import Primaries, fit_electron, library_primaries
from emshower.physics.showers.profile import library_profile, measured_at
from emshower.physics.showers.seeds import FEATURES, Seeds, describe_seeds, halo_tracks, only
from emshower.physics.showers.shape import library_shape
from emshower.physics.showers.sharing import Members, pair_probability, share_out
from emshower.settings import Settings

Clustered = tuple[Stack, Chains, Scores, Cores, Truth]
FOLDS = 4
RUNNERS_UP = 4


class _Example(NamedTuple):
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


def train_showers(
    train: Sequence[Clustered],
    validation: Sequence[Clustered],
    library: Library,
    assumed: Assumption,
    identity: Identity,
    settings: Settings,
) -> ShowerModel:
    """The pair model learns from `train` and is calibrated on `validation`; showers are few, so the rest use both.

    With no `validation`, it is calibrated on each half of the showers as a model of the other half sees them.
    Reads the sections seed, neighbours, score, refine, showers and detector.
    """
    shape = library_shape(library)
    examples = [_study(*brick, shape, identity.cores) for brick in [*train, *validation]]
    if not any((example.shower >= 0).any() for example in examples):
        raise InputError("no shower was clustered in the training bricks; check their truth, or loosen `cluster`")
    seed_forest, odds = _fit_seeds(examples, settings.seed)
    examples = [_plausible(example, own, shape) for example, own in zip(examples, odds, strict=True)]

    halos = [gather_halos(example.stack, example.chains, example.seeds.axes, settings) for example in examples]
    leading = [_leading(example) for example in examples]
    pair_forest = _fit_pairs(examples[: len(train)], halos, leading, settings)
    probability = [pair_probability(halo, pair_forest, settings) for halo in halos]
    yields = [
        describe_yield(describe_seeds(example.chains, example.scores, example.seeds), halo, chance)
        for example, halo, chance in zip(examples, halos, probability, strict=True)
    ]
    signs = FEATURES | dict.fromkeys(YIELD, 1)
    confidence = fit_small(np.concatenate(yields), np.concatenate(leading), signs, settings.seed)

    held = slice(len(train) if validation else 0, None)
    unseen = probability[held] if validation else _unseen_pairs(examples, halos, leading, settings)
    signal = [_true(halo.chains, example.truth) != BACKGROUND for example, halo in zip(examples, halos, strict=True)]
    sure = [logistic(log_odds(confidence, values, list(signs))) for values in yields[held]]
    total = map(shower_odds, halos[held], unseen, sure, (each >= settings.showers.min_confidence for each in sure))
    calibration = fit_calibration(np.concatenate(list(total)), np.concatenate(signal[held]))

    showers = [
        share_out(halo, chance, example.seeds.axes, keep, shape, settings, refit=example.seeds.dense == 0)[0]
        for example, halo, chance, keep in zip(examples, halos, probability, leading, strict=True)
    ]
    efficiencies = [example.chains.efficiency for example in examples if np.isfinite(example.chains.efficiency)]
    acceptance = float(np.median([example.stack.geometry.acceptance for example in examples]))
    response = replace(settings.detector.response, acceptance=acceptance)
    profile = library_profile(library, shape.reference, replace(response, efficiency=float(np.mean(efficiencies or 1))))
    truths = [example.truth for example in examples]
    measured = any(
        (_true_energies(truth, _matched(found, truth)[1]) > 0).any()
        for found, truth in zip(showers, truths, strict=True)
    )
    cores = [bare_cores(example.chains, example.scores, example.cores, shape) for example in examples]
    energy, core_energy = (_fit_energies(found, truths, shape, profile, measured) for found in (showers, cores))
    simulated = library_primaries(library, response, examples[0].chains.links, settings.seed)
    electron = fit_electron(_primaries(showers, truths), simulated, settings.seed)
    leftover, source = _leftover(examples, halos), "training" if measured else "library"
    return ShowerModel(
        seed_forest,
        pair_forest,
        calibration,
        leftover,
        confidence,
        electron,
        shape,
        profile,
        energy,
        core_energy,
        _fit_tube(examples, showers, TubeScale(library_tube(library), 0.0), profile),
        source,
        assumed,
        identity,
    )


def _true(chains: Chains, truth: Truth) -> I32:
    return truth.shower[chains.links.tracks.row]


def _study(
    stack: Stack, chains: Chains, scores: Scores, cores: Cores, truth: Truth, shape: Shape, model: CoreModel
) -> _Example:
    seeds, label = all_seeds(around := surroundings_of(stack, chains), chains, scores, cores, shape, model)
    described = describe_seeds(chains, scores, seeds)
    values, pairs = described.values, described.claims
    if (truth.shower == UNNAMED).any():
        truth = _named(truth, stack, chains, Axes(*(column[described.alone] for column in seeds.axes)))
    true = np.maximum(_true(chains, truth), BACKGROUND)
    shower = majority(label, true, len(seeds.core))[0]
    own = true[pairs.track] == shower[pairs.shower]
    weight = np.bincount(pairs.shower, own * np.log1p(pairs.odds), len(shower)).astype(np.float64)
    return _Example(stack, around.scene, chains, scores, cores, truth, seeds, values, shower, weight)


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


def _leading(example: _Example) -> Mask:
    """The one seed of each true shower that explains it best."""
    return np.isin(np.arange(len(example.shower)), best_of_each(example.shower, example.weight))


def _fit_seeds(examples: list[_Example], seed: int) -> tuple[Forest, list[F32]]:
    """The seed model, and each seed's log-odds by a model that has not seen it, as in a new brick."""
    values = np.concatenate([example.values for example in examples])
    label = np.concatenate([_leading(example) for example in examples])
    fold = np.where(label, np.cumsum(label), np.cumsum(~label)) % FOLDS
    folds = np.split(fold, np.cumsum([len(example.values) for example in examples])[:-1])
    odds = out_of_fold(lambda rows: fit_small(values[rows], label[rows], FEATURES, seed), values, list(FEATURES), folds)
    return fit_small(values, label, FEATURES, seed), odds


def _plausible(example: _Example, odds: F32, shape: Shape) -> _Example:
    """The seeds that a new brick would keep, and the best few others, so that there are false ones to learn from."""
    keep = plausible(example.seeds, odds, example.chains)
    keep[np.argsort(np.where(keep, np.inf, -odds), kind="stable")[:RUNNERS_UP]] = True
    seeds = only(example.seeds, keep, example.chains, example.scores, shape)
    return example._replace(seeds=seeds, shower=example.shower[keep], weight=example.weight[keep])


def _fit_pairs(examples: list[_Example], halos: list[Halos], seeds: list[Mask], settings: Settings) -> Forest:
    """Learn from the pairs of these `seeds`."""
    rng, names, parts = np.random.default_rng(settings.seed), min((halo.names for halo in halos), key=len), []
    for example, halo, used in zip(examples, halos, seeds, strict=False):
        true = _true(halo.chains, example.truth)[halo.pairs.track]
        label = ((true == example.shower[halo.pairs.shower]) & (true >= 0)) | (true == UNNAMED)
        # The prior gets each shower's true size here, and seeds that are no shower of their own are left out.
        scale = (np.bincount(halo.pairs.shower, label, len(halo.expected)) + 1) / (halo.expected + 1)
        rows = np.flatnonzero(used[halo.pairs.shower])
        keep, weight = thin(label[rows], rng, MOST_ROWS // len(examples))
        rows = rows[keep]
        prior = halo.prior[rows] + np.log(scale).astype(np.float32)[halo.pairs.shower[rows]]
        parts.append((halo.values[np.ix_(rows, columns_of(names, halo.names))], label[rows], weight, prior))
    values, label, weight, prior = map(np.concatenate, zip(*parts, strict=True))
    options = {"max_depth": settings.refine.depth, "eta": 12 / (settings.refine.trees + 12), "seed": settings.seed}
    options |= {"min_child_weight": 10, "lambda": 10, "colsample_bynode": 0.5}
    return fit_forest(values, label, weight, names, settings.refine.trees, options, prior=prior)


def _unseen_pairs(examples: list[_Example], halos: list[Halos], leading: list[Mask], settings: Settings) -> list[F32]:
    """The pairs' probabilities, by models that have not learnt from their seeds."""
    odd = [np.cumsum(seeds) % 2 == 1 for seeds in leading]
    halves = ([seeds & (part == side) for seeds, part in zip(leading, odd, strict=True)] for side in (False, True))
    forests = [_fit_pairs(examples, halos, half, settings) for half in halves]
    return [
        np.where(part[halo.pairs.shower], *(pair_probability(halo, forest, settings) for forest in forests))
        for halo, part in zip(halos, odd, strict=True)
    ]


def _leftover(examples: list[_Example], halos: list[Halos]) -> float:
    found, expected = 0.5, 1.0
    for example, halo in zip(examples, halos, strict=True):
        outside = ~np.isin(example.chains.links.stack_row, halo.chains.links.stack_row, kind="table")
        found += (_true(example.chains, example.truth)[outside] != BACKGROUND).sum()
        expected += float(example.scores.probability[outside].sum())
    return float(min(found / expected, 1))


def _matched(members: Members, truth: Truth) -> tuple[I32, I32]:
    """The found showers that are mostly one true shower and its largest piece, and those true showers."""
    true = np.maximum(_true(members.chains, truth), BACKGROUND)
    shower, votes, purity = majority(members.label, true, len(members.start))
    found = best_of_each(shower, votes)
    found = found[purity[found] > 0.5]
    return found.astype(np.int32), shower[found]


def _true_energies(truth: Truth, shower: I32) -> F64:
    return (truth.origins or unknown_origins(shower.max(initial=-1) + 1)).energy[shower]


def _fit_energies(
    bricks: list[Members], truths: list[Truth], shape: Shape, profile: Profile, measured: bool
) -> EnergyModel:
    parts = []
    for members, truth in zip(bricks, truths, strict=True):
        found, shower = _matched(members, truth)
        rough = estimate(members, shape, profile)
        rough = Estimate(*(column[found] for column in rough))
        if measured:
            true = _true_energies(truth, shower)
        else:  # what the library would make of all the shower's true tracks
            true = rough.energy * np.bincount(truth.shower[truth.shower >= 0])[shower] * rough.variances[:, PER_TRACK]
        parts.append([column[true > 0] for column in (*rough, true)])
    *columns, true = map(np.concatenate, zip(*parts, strict=True))
    return fit_energy(Estimate(*columns), true, measured=measured)


def _fit_tube(examples: list[_Example], bricks: list[Members], scale: TubeScale, profile: Profile) -> TubeScale:
    parts = []
    for example, members in zip(examples, bricks, strict=True):
        found, shower = _matched(members, example.truth)
        counted = tube_energy(example.scene, members.start[found], profile, scale, measured_at(members.chains))
        parts.append((_true_energies(example.truth, shower), *counted))
    true, energy, variance = map(np.concatenate, zip(*parts, strict=True))
    known = np.isfinite(true * variance)
    if not known.any():
        return scale
    # The smaller half passed the tube's threshold more often by fluctuating upwards.
    known &= true >= np.median(true[known])
    miss, error = np.log(true / energy)[known], np.sqrt(variance[known])
    return scale._replace(offset=robust_offset(miss, error, CORE_SCALE_ERROR))


def _primaries(bricks: list[Members], truths: list[Truth]) -> Primaries:
    values, codes = [np.empty((0, len(primary.NAMES)), np.float32)], [np.empty(0, np.int32)]
    for members, truth in zip(bricks, truths, strict=True):
        if truth.origins is not None:
            found, shower = _matched(members, truth)
            values.append(primary.describe_primaries(members.chains.links, members.label, members.start)[found])
            codes.append(truth.origins.pdg[shower])
    return Primaries(np.concatenate(values), np.concatenate(codes))
