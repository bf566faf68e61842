"""The whole method through the Python interface, on bricks simulated from library particles it has not seen."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import emshower
from emshower.data.errors import InputError
from emshower.data.tracks import Brick, Tracks
from emshower.physics.compute import kernels

pytestmark = pytest.mark.slow


def bricks(role, count, **changes):
    return emshower.simulate(
        "demo", role, {f"simulate.{key}": value for key, value in {"bricks": count, "films": 58, **changes}.items()}
    )


def changed(brick, index=slice(None), **columns):
    tracks = brick.tracks._replace(**columns)
    return Brick(Tracks(*(None if column is None else column[index] for column in tracks)))


def quality(model, labelled, config=None):
    return emshower.evaluate(labelled, [emshower.reconstruct(brick, model, config=config) for brick in labelled])


@pytest.fixture(scope="module")
def model():
    return emshower.train(bricks("train", 8), bricks("validation", 2))


@pytest.fixture(scope="module")
def unseen():
    return bricks("test", 8)


@pytest.fixture(scope="module")
def results(model, unseen):
    return [emshower.reconstruct(brick, model) for brick in unseen]


def test_showers_are_found_and_measured(unseen, results):
    figures = emshower.evaluate(unseen, results)
    assert figures["found"] > 0.93
    assert figures["genuine"] > 0.95
    assert figures["average_precision"] > 0.93
    assert figures["mae_x"] < 80
    assert figures["mae_tx"] < 0.003
    assert figures["energy_resolution"] < 0.18
    assert abs(figures["energy_bias"]) < 0.05
    assert 0.8 < figures["energy_pull_width"] < 1.2
    assert figures["electron_auc"] > 0.75


def test_the_network_is_adapted_and_beats_the_trees_that_it_corrects(model, unseen, results):
    trees = quality(dataclasses.replace(model, showers=model.showers._replace(network=None)), unseen)
    figures = emshower.evaluate(unseen, results)
    assert 1 - figures["average_precision"] < 0.9 * (1 - trees["average_precision"])
    assert figures["fowlkes_mallows"] > trees["fowlkes_mallows"]
    bundled, adaptation = model.showers.network.curves
    assert bundled.kept > adaptation.step[-1] > 0


def test_the_score_is_a_calibrated_probability(unseen, results):
    score = np.concatenate([result.score for result in results])
    signal = np.concatenate([brick.truth.shower >= 0 for brick in unseen])
    for low, high in ((0.02, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        within = (score > low) & (score <= high)
        assert signal[within].mean() == pytest.approx(score[within].mean(), abs=0.06)


def test_known_origins_give_one_shower_each_and_much_the_same_tracks(model, unseen, results):
    known = [emshower.reconstruct(brick, model, brick.truth.origins) for brick in unseen]
    assert known[0].showers.x == pytest.approx(unseen[0].truth.origins.x)
    blind, told = emshower.evaluate(unseen, results), emshower.evaluate(unseen, known)
    assert told["track_f1"] == pytest.approx(blind["track_f1"], abs=0.02)


def test_refinement_completes_the_cores(model, unseen, results):
    bare = quality(model, unseen, {"refine.enabled": False})
    assert bare["completeness"] + 0.3 < emshower.evaluate(unseen, results)["completeness"]
    assert abs(bare["energy_bias"]) < 0.15


@pytest.mark.parametrize("config", [{"cluster.method": "mst"}, {"score.field": True}])
def test_the_other_methods_find_the_showers_too(model, unseen, config):
    assert quality(model, unseen[:3], config)["found"] > 0.9


def test_row_order_threads_and_duplicates_change_nothing(model, unseen, results):
    count, threads = len(results[0].score), kernels.threads()
    order = np.random.default_rng(0).permutation(np.r_[np.arange(count), np.flatnonzero(results[0].shower >= 0)])
    kernels.set_threads(threads + 1)
    try:
        again = emshower.reconstruct(changed(unseen[0], order), model)
    finally:
        kernels.set_threads(threads)
    assert np.array_equal(again.score, results[0].score[order])
    assert np.array_equal(again.shower, results[0].shower[order])
    pd.testing.assert_frame_equal(emshower.shower_table(again), emshower.shower_table(results[0]), check_exact=True)


def test_negative_coordinates_give_the_same_showers_in_the_inputs_frame(model, unseen, results):
    x, y, z = (column - 70_000 for column in unseen[0].tracks[:3])
    moved = emshower.reconstruct(changed(unseen[0], x=x, y=y, z=z), model)
    assert (moved.shower == results[0].shower).mean() > 0.9995
    assert np.allclose(np.array(moved.showers[:3]) + 70_000, results[0].showers[:3], atol=1)


def test_lost_and_misaligned_films_cost_few_showers_and_no_energy(model):
    damage = {"lost_films": 5, "shift": 30, "rotation": 0.0005, "slope_offset": 0.003}
    figures = quality(model, bricks("test", 4, **damage))
    assert figures["found"] > 0.88
    assert abs(figures["energy_bias"]) < 0.08


def test_muons_and_their_knock_ons_are_no_showers(model):
    quiet = bricks("test", 4, showers=0, muons=0.5, muon_showers=False)
    assert sum(len(emshower.reconstruct(brick, model).showers.x) for brick in quiet) <= 1


def test_causes_add_up_and_lone_showers_are_electrons_or_photons(results):
    showers = pd.concat(map(emshower.shower_table, results))
    assert showers.filter(like="_probability").sum(axis=1).to_numpy() == pytest.approx(1)
    assert (showers.electron_probability + showers.photon_probability > 0.5).mean() > 0.95
    assert (showers.vertex_tracks <= 1).mean() > 0.9


def test_a_late_shower_is_not_contained(unseen, results):
    table = pd.concat(map(emshower.shower_table, results))
    assert table.contained.any()
    assert not table.contained[(table.z > 30_000) & (table.energy > 10)].any()


def test_a_saved_model_gives_the_same_result_for_a_data_frame(model, unseen, results, tmp_path):
    model.save(tmp_path)
    again = emshower.reconstruct(pd.DataFrame(unseen[0].tracks._asdict()), emshower.load_model(tmp_path))
    assert np.array_equal(again.score, results[0].score)


def test_an_unsuited_brick_or_setting_is_refused_with_the_remedy(model, unseen):
    brick = unseen[0]
    squeezed = changed(brick, x=brick.tracks.x / 3, y=brick.tracks.y / 3)
    for other, cause in (
        (changed(brick, chi2=None), "chi2"),
        (changed(brick, z=brick.tracks.z * 1.2), "pitch"),
        (squeezed, "per mm"),
    ):
        with pytest.raises(InputError, match=f"{cause}.*retrain"):
            emshower.reconstruct(other, model)
    with pytest.raises(InputError, match=r"neighbours\.max_gap"):
        emshower.reconstruct(brick, model, config={"neighbours.max_gap": 1})


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_few_tracks_give_no_shower(model, unseen, count):
    film = np.flatnonzero((unseen[0].tracks.z < 2000) & (unseen[0].truth.shower < 0))
    result = emshower.reconstruct(changed(unseen[0], film[:: len(film) // count][:count]), model)
    assert (result.shower.tolist(), len(result.showers.x)) == ([-1] * count, 0)


@pytest.mark.parametrize("flag_only", [False, True])
def test_without_true_energies_the_library_sets_the_scale(unseen, flag_only):
    frames = [
        pd.DataFrame(brick.tracks._asdict()).assign(
            **{"signal": 1 * (brick.truth.shower >= 0)} if flag_only else {"shower": brick.truth.shower}
        )
        for brick in bricks("train", 4)
    ]
    model = emshower.train(frames, config={"model.kind": "random_forest" if flag_only else "xgboost"})
    figures = quality(model, unseen[:4])
    assert model.showers.energy_source == "library"
    assert figures["found"] > 0.88
    assert abs(figures["energy_bias"]) < 0.12
