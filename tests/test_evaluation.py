"""The figures of merit, against cases worked by hand, scikit-learn and the independent scorer."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.stats import binomtest, gamma
from simulation_helpers import brick_of, reconstruction
from sklearn import metrics

from emshower.data.errors import InputError
from emshower.data.evaluation import Tally
from emshower.data.tracks import UNNAMED, Origins, Truth
from emshower.formats import store
from emshower.formats.tracks.native import write_native
from emshower.physics.evaluation import figures as evaluation
from emshower.physics.evaluation import tally
from emshower.physics.evaluation.figures import curves, efficiencies, figures, shower_table, tally_brick
from emshower.physics.evaluation.statistics import binomial_interval, poisson_interval

SCORER = Path(__file__).parents[2] / "shared" / "reference" / "score.py"


def spoiled(truth, seed):
    """The truth with showers thinned, split, joined and polluted, a false one, a muon's, and mostly tied scores."""
    rng, origins = np.random.default_rng(seed), truth.origins
    count, true = len(origins.x), truth.shower
    found = np.where(rng.random(len(true)) < rng.choice([0.05, 0.4, 0.9, 0.95], count)[true], true, -1)
    found[(found == 0) & (rng.random(len(true)) < 0.35)] = count
    found[found == 1] = 2
    found[rng.random(len(true)) < 0.01] = 3
    found[rng.random(len(true)) < 0.002] = count + 1
    found[(true < 0) & (rng.random(len(true)) < 0.002)] = count + 2
    score = np.where(rng.random(len(true)) < np.where(true >= 0, 0.9, 0.1), rng.beta(1 + 2 * (true >= 0), 2), 1e-7)
    columns = {name: np.append(getattr(origins, name), [1, 1, 1]) for name in Origins._fields[:6]}
    noisy = {name: column * rng.normal(1.02, 0.1, count + 3) for name, column in columns.items()}
    return reconstruction(found, score, muon_probability=np.arange(count + 3) == count + 2, **noisy)


@pytest.fixture(scope="module")
def bricks():
    made = [brick_of(name=name, showers=12) for name in "abc"]
    return [(brick, spoiled(brick.truth, seed)) for seed, brick in enumerate(made)]


@pytest.fixture(scope="module")
def tallies(bricks):
    return [tally_brick(brick.truth, result) for brick, result in bricks]


def without_the_muons(result):
    """The labels, with the last shower of `spoiled` taken out."""
    return np.where(result.shower == len(result.showers.x) - 1, -1, result.shower)


def pooled(bricks):
    columns = [(brick.truth.shower >= 0, result.score, without_the_muons(result)) for brick, result in bricks]
    return map(np.concatenate, zip(*columns, strict=True))


def labelled(*groups):
    """A tally from (true shower, reconstructed shower, tracks) triples."""
    true, found, counts = np.array(groups).T
    return tally_brick(Truth(np.repeat(true, counts).astype(np.int32)), reconstruction(np.repeat(found, counts)))


def test_each_verdict():
    result = labelled(
        *[(0, 0, 40), (0, -1, 60)],
        *[(1, 1, 80), (-1, 1, 20)],
        *[(2, 2, 70), (2, 3, 30)],
        *[(3, 4, 10), (3, -1, 90)],
        (-1, 5, 9),
    )
    table, numbers = shower_table([result]), figures([result])
    assert table["verdict"] == ["recovered", "stuck", "broken", "lost"]
    assert table["found"] == [False, True, True, False]
    assert (numbers["completeness"], numbers["genuine"], numbers["false_per_brick"]) == (0.4, 0.5, 1)
    assert table["energy"] == [None] * 4 and not {"mae_x", "energy_bias"} & set(numbers)


def test_unnamed_tracks_are_signal_but_judge_no_shower():
    mixed = figures([labelled((0, 0, 10), (UNNAMED, 0, 5), (UNNAMED, 1, 25), (-1, -1, 60))])
    assert (mixed["recovered"], mixed["genuine"], mixed["false_per_brick"], mixed["track_precision"]) == (1, 1, 0, 1)
    flags = figures([labelled((UNNAMED, 0, 30), (UNNAMED, -1, 10), (-1, 1, 10), (-1, -1, 50))])
    assert (flags["track_recall"], flags["false_per_brick"]) == (0.75, 1)
    assert not {"found", "genuine", "fowlkes_mallows"} & set(flags)


@pytest.mark.parametrize("groups", [[(-1, -1, 0)], [(-1, -1, 5)], [(0, -1, 5)], [(0, 0, 1)], [(-1, 0, 5)]])
def test_degenerate_bricks_give_plain_json(groups):
    both = [labelled(*groups)] * 2
    json.dumps([figures(both), curves(both), shower_table(both), efficiencies(both)], allow_nan=False)
    assert figures(both)["tracks"] == 2 * groups[0][2]


def test_another_bricks_reconstruction_is_refused():
    with pytest.raises(InputError, match="2 tracks and the reconstruction 3"):
        tally_brick(Truth(np.zeros(2, np.int32)), reconstruction([0, 0, 0]))


@pytest.mark.parametrize(("levels", "tolerance"), [(tally.MAX_LEVELS, 1e-12), (200, 2e-3)])
def test_track_figures_equal_scikit_learns(bricks, monkeypatch, levels, tolerance):
    monkeypatch.setattr(tally, "CHUNK", 3000)
    monkeypatch.setattr(tally, "MAX_LEVELS", levels)
    made = [tally_brick(brick.truth, result) for brick, result in bricks]
    numbers, (signal, score, found) = figures(made), pooled(bricks)
    assert all(len(each.background.score) <= 2 * levels for each in made)
    assert numbers["roc_auc"] == pytest.approx(metrics.roc_auc_score(signal, score), abs=tolerance)
    assert numbers["average_precision"] == pytest.approx(metrics.average_precision_score(signal, score), abs=tolerance)
    expected = metrics.precision_recall_fscore_support(signal, found >= 0, average="binary")[:3]
    assert [numbers[f"track_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert 0 < numbers["roc_auc_error"] < 0.02


def test_fowlkes_mallows_equals_scikit_learns(bricks, tallies):
    for (brick, result), made in zip(bricks, tallies, strict=True):
        labels = np.array([brick.truth.shower, without_the_muons(result)])
        labels = labels[:, (labels >= 0).any(axis=0)]
        alone = np.where(labels < 0, -1 - np.arange(labels.shape[1]), labels)
        assert made.fowlkes_mallows == pytest.approx(metrics.fowlkes_mallows_score(*alone))


def test_curves_are_short_and_exact(bricks, tallies):
    (signal, score, _), cuts = pooled(bricks), curves(tallies)["cuts"]
    assert 50 < len(cuts["cut"]) <= evaluation.CURVE_POINTS and cuts["background_kept"][-1] == 1
    for cut, *point in zip(*cuts.values(), strict=True):
        kept = score >= np.float32(cut)
        assert point == pytest.approx([kept[signal].mean(), kept[~signal].mean(), signal[kept].mean()])


def test_a_calibrated_score_lies_on_the_diagonal():
    score, chance = np.random.default_rng(0).random((2, 200_000))
    truth = Truth(np.where(chance < score, UNNAMED, -1).astype(np.int32))
    table = curves([tally_brick(truth, reconstruction(np.full(len(score), -1), score))])["calibration"]
    assert table["signal_share"] == pytest.approx(table["score"], abs=0.012) and sum(table["tracks"]) == len(score)


def test_energy_and_identification_figures():
    rng, count = np.random.default_rng(2), 3000
    energy, pdg, zero = rng.uniform(1, 30, count), rng.choice([11, -11, 22, 13], count), np.zeros(count)
    guess, shower = (rng.random(count) + 0.3 * (pdg != 22)).round(1), np.arange(count, dtype=np.int32)
    fitted = energy * rng.normal(1.05, 0.105, count)
    result = reconstruction(shower, energy=fitted, energy_error=0.21 * energy, electron_probability=guess, z=zero + 7)
    made = [tally_brick(Truth(shower, Origins(zero, zero, zero, zero, zero, energy, pdg)), result)]
    numbers, rows = figures(made), efficiencies(made)
    names = ("energy_resolution", "energy_bias", "energy_pull_width", "mae_z")
    assert [numbers[name] for name in names] == pytest.approx([0.1, 0.05, 0.5, 7], rel=0.08)
    low = tally_brick(Truth(shower, Origins(zero, zero, zero, zero, zero, 1.5 * energy, pdg)), result)
    assert figures([low], resample=False)["energy_bias"] == pytest.approx(-0.3, abs=0.01)
    assert numbers["energy_bias_error"] == pytest.approx(1.253 * 0.105 / np.sqrt(count), rel=0.4)
    assert numbers["electron_auc"] == pytest.approx(metrics.roc_auc_score(pdg[pdg != 13] != 22, guess[pdg != 13]))
    assert [row["showers"] for row in rows] == [*np.histogram(energy, [1, 2, 4, 8, 16, 32])[0], count]


@pytest.mark.parametrize(("passed", "total"), [(0, 5), (3, 10), (200, 200)])
def test_the_binomial_interval_is_wilsons(passed, total):
    expected = binomtest(passed, total).proportion_ci(0.682689492, "wilson")
    assert binomial_interval(passed, total) == pytest.approx(tuple(expected), abs=1e-8)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 5000])
def test_the_poisson_interval_is_garwoods(count):
    expected = gamma.ppf(0.1587, count) if count else 0, gamma.ppf(0.8413, count + 1)
    assert poisson_interval(count) == pytest.approx(expected, rel=1e-6)


def test_without_resampling_only_errors_are_missing(tallies):
    quick, full = figures(tallies, resample=False), figures(tallies)
    assert quick.items() < full.items() and "found_error" in quick
    assert all(name.endswith("_error") for name in full.keys() - quick.keys())


def test_stored_tallies_give_the_same_figures(tallies, tmp_path):
    store.save(tmp_path / "tallies.h5", "tallies", tallies)
    assert figures(store.load(tmp_path / "tallies.h5", "tallies", list[Tally])) == figures(tallies)


@pytest.mark.skipif(not SCORER.exists(), reason="the independent scorer is not in ../shared")
def test_figures_equal_the_independent_scorers(bricks, tallies, tmp_path):
    paths = [tmp_path / f"{number}.h5" for number in range(len(bricks))]
    (tmp_path / "reco").mkdir()
    for path, (brick, result) in zip(paths, bricks, strict=True):
        write_native(path, [brick], {})
        with h5py.File(tmp_path / "reco" / path.name, "w") as file:
            file["tracks/score"], file["tracks/shower"] = result.score, result.shower
            file.create_group("showers").update(result.showers._asdict())
    command = [sys.executable, "-B", SCORER, tmp_path / "reco", *paths]
    expected, numbers = json.loads(subprocess.check_output(command)), figures(tallies)
    numbers["energy_bias"] = abs(numbers["energy_bias"])  # the scorer's has no sign
    assert len(expected) == 21 and all(expected.values())
    assert {name: numbers[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_many_faint_scores_are_pooled_without_moving_the_figures():
    rng = np.random.default_rng(0)
    signal = rng.random(300_000) < 0.01
    score = (10 ** np.minimum(rng.normal(-5, 1, len(signal)) + 3 * signal, 0) * (rng.random(len(signal)) < 0.9)).astype(
        "f4"
    )
    made = tally_brick(Truth(np.where(signal, 0, -1)), reconstruction(np.full(len(signal), -1))._replace(score=score))
    numbers = figures([made])
    assert len(made.background.score) < 20_000 and made.background.tracks.sum() == (~signal).sum()
    assert numbers["roc_auc"] == pytest.approx(metrics.roc_auc_score(signal, score), abs=1e-4)
    assert numbers["average_precision"] == pytest.approx(metrics.average_precision_score(signal, score), abs=1e-4)
