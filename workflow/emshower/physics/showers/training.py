"""Train the models that refine clusters into showers and fit them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.data.models import (
    Assumption,
    EnergyModel,
    Forest,
    Identity,
    Network,
    Profile,
    Shape,
    ShowerModel,
    TubeScale,
)
from emshower.data.tracks import BACKGROUND, Truth, unknown_origins
from emshower.physics.clustering.groups import best_of_each, majority
from emshower.physics.density.energy import library_tube, tube_energy
from emshower.physics.learning.boosting import MOST_ROWS, fit_calibration, fit_forest, fit_small, thin
from emshower.physics.learning.descent import Schedule, descend
from emshower.physics.learning.folds import out_of_fold
from emshower.physics.learning.forest import columns_of, log_odds, logistic
from emshower.physics.learning.networks import pass_messages
from emshower.physics.showers import primary
from emshower.physics.showers.assignment import Halos, gather_halos
from emshower.physics.showers.energy import CORE_SCALE_ERROR, PER_TRACK, Estimate, estimate, fit_energy, robust_offset
from emshower.physics.showers.examples import (
    Clustered,
    Example,
    leading_seeds,
    network_batches,
    pair_labels,
    study,
    true_showers,
    with_plausible_seeds,
)
from emshower.physics.showers.growing import YIELD, bare_cores, describe_yield, shower_odds
from emshower.physics.showers.pairing import Primaries, fit_electron, library_primaries
from emshower.physics.showers.profile import library_profile, measured_at
from emshower.physics.showers.seeds import FEATURES, describe_seeds
from emshower.physics.showers.shape import library_shape
from emshower.physics.showers.sharing import Members, pair_probability, share_out, tree_odds
from emshower.physics.showers.twins import without_twins
from emshower.settings import Settings

FOLDS = 4
ADAPTING = (1e-3, 2.0)  # the learning rate, and the standard errors by which it must help
ADAPTING_EPOCHS = 3  # with more, it learns a few hundred showers by heart
FEWEST_TO_ADAPT = (80, 15)  # showers to learn from and to validate on; with fewer, no gain can be told from luck


def train_showers(
    train: Sequence[Clustered],
    validation: Sequence[Clustered],
    library: Library,
    assumed: Assumption,
    identity: Identity,
    network: Network | None,
    settings: Settings,
) -> ShowerModel:
    """The pair model learns from `train` and is calibrated on `validation`; showers are few, so the rest use both.

    With no `validation`, it is calibrated on each half of the showers as a model of the other half sees them.
    Reads the sections seed, neighbours, score, refine, showers and detector.
    """
    shape = library_shape(library)
    examples = [study(brick, shape, identity.cores) for brick in [*train, *validation]]
    if not any((example.shower >= 0).any() for example in examples):
        raise InputError("no shower was clustered in the training bricks; check their truth, or loosen `cluster`")
    seed_forest, odds = _fit_seeds(examples, settings.seed)
    examples = [with_plausible_seeds(example, own, shape) for example, own in zip(examples, odds, strict=True)]

    halos = [gather_halos(example.stack, example.chains, example.seeds.axes, settings) for example in examples]
    pair_forest = _fit_pairs(examples[: len(train)], halos, list(map(leading_seeds, examples)), settings)
    odds, judged = [], []
    for index, (example, halo) in enumerate(zip(examples, halos, strict=True)):
        seeds, own, twin = without_twins(example.seeds, halo.pairs, tree_odds(halo, pair_forest))
        examples[index] = example._replace(seeds=seeds, shower=np.where(twin, BACKGROUND, example.shower))
        odds.append(own)
        judged.append(~twin)
    leading, rows = list(map(leading_seeds, examples)), np.concatenate(judged)
    network = network and _adapted(network, examples, halos, odds, len(train), settings)
    probability = [pair_probability(halo, own, network, settings) for halo, own in zip(halos, odds, strict=True)]
    yields = [
        describe_yield(describe_seeds(example.chains, example.scores, example.seeds), halo, chance)
        for example, halo, chance in zip(examples, halos, probability, strict=True)
    ]
    signs = FEATURES | dict.fromkeys(YIELD, 1)
    confidence = fit_small(np.concatenate(yields)[rows], np.concatenate(leading)[rows], signs, settings.seed)

    held = slice(len(train) if validation else 0, None)
    unseen = probability[held] if validation else _unseen_pairs(examples, halos, leading, network, settings)
    signal = [
        true_showers(halo.chains, example.truth) != BACKGROUND for example, halo in zip(examples, halos, strict=True)
    ]
    sure = [logistic(log_odds(confidence, values, list(signs))) * judged[k] for k, values in enumerate(yields)][held]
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
        network,
    )


def _fit_seeds(examples: list[Example], seed: int) -> tuple[Forest, list[F32]]:
    """The seed model, and each seed's log-odds by a model that has not seen it, as in a new brick."""
    values = np.concatenate([example.values for example in examples])
    label = np.concatenate([leading_seeds(example) for example in examples])
    fold = np.where(label, np.cumsum(label), np.cumsum(~label)) % FOLDS
    folds = np.split(fold, np.cumsum([len(example.values) for example in examples])[:-1])

    def predict(rows: Mask) -> F32:
        return log_odds(fit_small(values[~rows], label[~rows], FEATURES, seed), values[rows], list(FEATURES))

    return fit_small(values, label, FEATURES, seed), out_of_fold(predict, folds)


def _fit_pairs(examples: list[Example], halos: list[Halos], seeds: list[Mask], settings: Settings) -> Forest:
    """Learn from the pairs of these `seeds`."""
    rng, names, parts = np.random.default_rng(settings.seed), min((halo.names for halo in halos), key=len), []
    for example, halo, used in zip(examples, halos, seeds, strict=False):
        label = pair_labels(example, halo)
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


def _adapted(
    network: Network, examples: list[Example], halos: list[Halos], odds: list[F32], train: int, settings: Settings
) -> Network:
    """The network after a few more steps on the first `train` examples, if those help on the others."""
    steps, rng = settings.refine.adapt_steps, np.random.default_rng(settings.seed)
    bricks = list(zip(examples, halos, odds, strict=True))
    roles = [[brick for brick in role if not brick[1].overlapping] for role in (bricks[:train], bricks[train:])]
    showers = [sum(leading_seeds(example).sum() for example, *_ in role) for role in roles]
    if not steps or np.less(showers, FEWEST_TO_ADAPT).any():
        return network
    learn, check = (
        [batch for brick in role for batch in network_batches(*brick, steps // len(role) + 1, rng)] for role in roles
    )
    schedule = Schedule(min(steps, ADAPTING_EPOCHS * len(learn)), *ADAPTING)
    return descend(pass_messages, network, learn, check, schedule, settings.seed)


def _unseen_pairs(
    examples: list[Example], halos: list[Halos], leading: list[Mask], network: Network | None, settings: Settings
) -> list[F32]:
    """The pairs' probabilities, by models that have not learnt from their seeds."""
    odd = [np.cumsum(seeds) % 2 == 1 for seeds in leading]
    halves = ([seeds & (part == side) for seeds, part in zip(leading, odd, strict=True)] for side in (False, True))
    forests = [_fit_pairs(examples, halos, half, settings) for half in halves]
    return [
        pair_probability(
            halo, np.where(part[halo.pairs.shower], *(tree_odds(halo, f) for f in forests)), network, settings
        )
        for halo, part in zip(halos, odd, strict=True)
    ]


def _leftover(examples: list[Example], halos: list[Halos]) -> float:
    found, expected = 0.5, 1.0
    for example, halo in zip(examples, halos, strict=True):
        outside = ~np.isin(example.chains.links.stack_row, halo.chains.links.stack_row, kind="table")
        found += (true_showers(example.chains, example.truth)[outside] != BACKGROUND).sum()
        expected += float(example.scores.probability[outside].sum())
    return float(min(found / expected, 1))


def _matched(members: Members, truth: Truth) -> tuple[I32, I32]:
    """The found showers that are mostly one true shower and its largest piece, and those true showers."""
    true = np.maximum(true_showers(members.chains, truth), BACKGROUND)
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


def _fit_tube(examples: list[Example], bricks: list[Members], scale: TubeScale, profile: Profile) -> TubeScale:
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
