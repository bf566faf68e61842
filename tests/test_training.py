"""Training on samples that are lopsided, incomplete or small."""

import numpy as np
import pytest

import emshower
from emshower import config
from emshower.data.tracks import ELECTRON, PHOTON, UNNAMED, Truth
from emshower.formats.versions import migrations
from emshower.physics.evaluation.figures import pooled_matches, tally_brick
from emshower.physics.learning.boosting import fit_forest
from emshower.physics.learning.folds import FOLDS, track_folds
from emshower.physics.learning.forest import log_odds
from emshower.physics.showers import training
from emshower.physics.showers.energy import Estimate, corrected, fit_energy
from emshower.physics.showers.pairing import SIGNS, Primaries, fit_electron
from emshower.physics.showers.sharing import _cuts
from emshower.steps import Products

pytestmark = pytest.mark.slow


def bricks(role, count, **changes):
    keys = {"bricks": count, "fakes": 1, **changes}
    return emshower.simulate("demo", role, {f"simulate.{key}": value for key, value in keys.items()})


def relabelled(brick, **columns):
    return brick._replace(truth=Truth(brick.truth.shower, brick.truth.origins._replace(**columns)))


@pytest.fixture(scope="module")
def labelled():
    return bricks("train", 3)


@pytest.fixture(scope="module")
def unseen():
    return bricks("test", 4)


def quality(model, unseen):
    return emshower.evaluate(unseen, [emshower.reconstruct(brick, model) for brick in unseen])


def test_true_energies_count_though_other_bricks_and_tracks_have_none(labelled, unseen):
    doubled = [relabelled(brick, energy=2 * brick.truth.origins.energy) for brick in labelled[:2]]
    for number, brick in enumerate(doubled):
        shower = np.where(brick.truth.shower == 0, UNNAMED, brick.truth.shower)
        doubled[number] = brick._replace(truth=brick.truth._replace(shower=shower))
    nameless = labelled[2]._replace(truth=Truth(labelled[2].truth.shower))
    model = emshower.train([*bricks("train", 1, showers=0), nameless, *doubled])
    assert model.showers.energy_source == "training"
    assert quality(model, unseen[:2])["energy_bias"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("known", [(ELECTRON,), (PHOTON,), ()])
def test_electrons_are_told_from_photons_though_training_lacks_a_kind(labelled, unseen, known):
    codes = [brick.truth.origins.pdg for brick in labelled]
    model = emshower.train(
        [relabelled(b, pdg=pdg * np.isin(abs(pdg), known)) for b, pdg in zip(labelled, codes, strict=True)]
    )
    matches = pooled_matches([tally_brick(brick.truth, emshower.reconstruct(brick, model)) for brick in unseen])
    electrons, photons = (
        matches.electron_probability[matches.found & (abs(matches.pdg) == code)] for code in (ELECTRON, PHOTON)
    )
    assert photons.mean() < 0.45 < 0.55 < electrons.mean()


def test_the_mix_of_particles_says_nothing():
    values = np.random.default_rng(0).random((2000, len(SIGNS)), np.float32)
    mixed, alike = (Primaries(values, np.where(np.arange(2000) < photons, PHOTON, ELECTRON)) for photons in (100, 0))
    assert abs(log_odds(fit_electron(mixed, alike, 0), values, list(SIGNS)).mean()) < 0.3
    assert not log_odds(fit_electron(alike, alike, 0), values, list(SIGNS)).any()


def test_a_stored_model_that_saw_one_kind_gives_even_odds():
    constant = fit_forest(np.zeros((200, 1)), np.ones(200, bool), None, ["opening"], 1, {})
    profile = dict.fromkeys(("acceptance", "tracks", "variance", "leakage"), np.ones(1))
    stored = {"electron": constant._asdict(), "profile": profile, "energy": {}, "core_energy": {}}
    for step in migrations("showers.h5", "shower_model", 1):
        step["shower_model"](stored, config.excerpt(config.load(), ["detector"]))
    assert constant.leaf.all() and not stored["electron"]["leaf"].any()


def test_leaking_and_stuck_showers_do_not_set_the_energy_scale():
    rng = np.random.default_rng(0)
    true, error = np.exp(rng.uniform(0, 4, 600)), np.repeat([0.1, 0.6], [200, 400])
    energy = 0.8 * true * np.exp(rng.normal(0, error)) * np.repeat([3, 1, 1.2], [10, 190, 400])
    variances = np.column_stack([error**2, np.full(600, 0.01), np.ones(600)])
    rough = Estimate(energy, energy, np.zeros(600), rng.normal(size=(600, 2)), variances, 1 - error)
    found = corrected(rough, fit_energy(rough, true, measured=True))[0]
    assert np.median((found / true)[10:200]) == pytest.approx(1, abs=0.04)


MEMORISING = {"model.depth": 10, "model.learning_rate": 1.0}


def test_a_single_brick_is_not_validated_on_what_was_learnt_from_it(labelled):
    # A forest that knows its brick by heart seems to be too timid there, and is far too bold on any other.
    assert emshower.train(labelled[:1], config=MEMORISING).tracks.calibration.slope < 0.8


def test_the_later_models_see_scores_like_those_of_a_new_brick(labelled, monkeypatch):
    errors, study = [], training.study

    def spy(brick, *models):
        _, chains, scores, _, truth = brick
        errors.append(np.mean((scores.probability - (truth.shower[chains.links.tracks.row] >= 0)) ** 2))
        return study(brick, *models)

    monkeypatch.setattr(training, "study", spy)
    emshower.train(labelled[:2], labelled[2:], config=MEMORISING)
    assert 0.6 * errors[2] < np.mean(errors[:2]) < 2 * errors[2]


def test_folds_keep_showers_whole_unless_there_is_only_one(labelled):
    chains, truth = Products(config.load(), brick=labelled[0])["chains"], labelled[0].truth
    true, (fold,) = truth.shower[chains.links.tracks.row], track_folds([(chains, truth)])
    assert all(len(set(fold[true == shower])) == 1 for shower in set(true[true >= 0]))
    (fold,) = track_folds([(chains, Truth(np.where(truth.shower == 0, 0, -1)))])
    assert set(fold[true == 0]) == set(fold[true != 0]) == set(range(FOLDS))


def test_one_brick_with_one_shower_is_enough_to_train_on(unseen):
    model = emshower.train(bricks("train", 1, showers=1, min_tracks=300))
    assert quality(model, unseen[:1])["found"] > 0.5


@pytest.mark.parametrize("power", [1, 4, 30])
def test_a_showers_cut_has_the_best_expected_f1(power):
    weight = np.r_[np.ones(60), 0.4 * np.random.default_rng(0).random(2000) ** power].astype(np.float32)
    cut = _cuts(np.zeros(len(weight), np.int32), weight, 1, "auto")[0]
    f1 = [2 * weight[weight >= at].sum() / ((weight >= at).sum() + weight.sum()) for at in (cut, *weight)]
    assert f1[0] == pytest.approx(max(f1), abs=0.002)


def test_library_showers_make_up_for_few_labelled_ones_and_leave_the_energy_scale_to_them(unseen):
    few = [
        relabelled(brick, energy=2 * brick.truth.origins.energy)
        for brick in bricks("train", 2, showers=5, min_tracks=200)
    ]

    def added(changes):
        settings = config.load(changes)
        train = [Products(settings, brick=brick, truth=brick.truth) for brick in few]
        return [brick["truth"] for brick in Products(settings, train=train, validation=[])["supplement"]]

    truths = added({})
    sizes = np.concatenate([np.unique(each.shower[each.shower >= 0], return_counts=True)[1] for each in truths])
    assert all(np.isnan(each.origins.energy).all() for each in truths)
    assert 30 < len(sizes) < 60
    assert sizes.min() >= min(np.bincount(brick.truth.shower + 1)[1:].min() for brick in few) // 2 > 30
    assert added({"refine.fewest_showers": 0}) == []
    models = (emshower.train(few, config={"refine.fewest_showers": count}) for count in (24, 0))
    with_them, without = (quality(model, unseen)["energy_bias"] for model in models)
    assert with_them == pytest.approx(without, abs=0.2) and without > 0.7
