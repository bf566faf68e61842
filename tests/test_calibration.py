import numpy as np
import pytest
from msgspec.structs import replace
from physics_helpers import PITCH, SETTINGS, line, noise, tracks
from simulation_helpers import bundled, shape_of

import emshower
from emshower import config
from emshower.data.tracks import Brick
from emshower.formats.library import read_library
from emshower.physics.calibration.embedding import calibration_bricks
from emshower.physics.calibration.injection import inject_showers
from emshower.physics.calibration.survey import survey
from emshower.steps import Products

EXPECTED = config.load().detector.response
QUICK = {"calibrate.showers": 100}


def brick_of(**changes):
    return emshower.simulate("demo", "test", {f"simulate.{key}": value for key, value in changes.items()})[0]


def chained(own):
    products = Products(SETTINGS, brick=Brick(own))
    products["aligned"] = products["stack"]
    return products["stack"], products["chains"]


def test_the_survey_measures_the_scanning_and_finds_the_bricks_own_showers():
    brick = brick_of(muons=1, showers=8, response={"efficiency": 0.8, "position_error": 3, "slope_error": 0.004})
    stack, chains = chained(brick.tracks)
    found = survey(stack, chains, shape_of(), EXPECTED)
    assert found.response.efficiency == pytest.approx(0.8, abs=0.04)
    assert (found.response.position_error, found.response.slope_error) == pytest.approx((3, 0.004), rel=0.25)
    signal = brick.truth.shower[stack.base_tracks.row] >= 0
    assert found.quiet[signal].mean() < 0.15
    assert found.quiet[~signal].mean() > 0.9


def test_embedded_showers_share_the_bricks_films_and_its_chi2():
    own = brick_of(lost_films=4, pitch_spread=20).tracks
    stack, chains = chained(own._replace(chi2=np.zeros_like(own.chi2)))
    library = read_library(config.RESOURCES / "opera_showers.h5")
    settings = replace(SETTINGS, calibrate=replace(SETTINGS.calibrate, showers=40, core_only=0))
    train, validation = calibration_bricks(stack, chains, library, EXPECTED, settings)
    for brick in [*train, *validation]:
        signal = brick.truth.shower >= 0
        assert not brick.tracks.chi2.any()
        assert (
            abs(np.unique(brick.tracks.z[signal])[:, None] - np.unique(brick.tracks.z[~signal])).min(axis=1).max() < 1
        )
    energies = [set(np.concatenate([brick.truth.origins.energy for brick in part])) for part in (train, validation)]
    assert not energies[0] & energies[1]


def test_validation_bricks_share_no_background_with_training_bricks():
    stack, chains = chained(brick_of(showers=0).tracks)
    settings = replace(SETTINGS, calibrate=replace(SETTINGS.calibrate, showers=40))
    train, validation = (
        {slopes for tracks, truth, *_ in part for slopes in (tracks.tx + 1j * tracks.ty)[truth.shower < 0].tolist()}
        for part in calibration_bricks(stack, chains, bundled("opera_showers"), EXPECTED, settings)
    )
    assert len(validation) > 10_000
    assert not train & validation


@pytest.mark.slow
@pytest.mark.parametrize("background", [{}, {"fakes": 0, "muons": 0}])
def test_an_unlabelled_brick_gives_up_its_own_showers_and_those_of_its_like(background):
    bricks = emshower.simulate("demo", "test", {"simulate": {"bricks": 5, **background}})
    model = emshower.calibrate(Brick(bricks[0].tracks))
    figures = emshower.evaluate(bricks, [emshower.reconstruct(brick, model) for brick in bricks])
    assert figures["found"] > 0.9
    assert figures["genuine"] > 0.9
    assert abs(figures["energy_bias"]) < 0.12


@pytest.mark.slow
@pytest.mark.parametrize("films", [1, 5])
def test_ten_stray_tracks_are_no_shower(films):
    own = Brick(tracks(noise(np.random.default_rng(0), 10, films)))
    result = emshower.reconstruct(own, emshower.calibrate(own, QUICK))
    assert result.shower.tolist() == [-1] * 10
    assert result.score.max() < 0.5


@pytest.mark.slow
def test_a_file_with_nothing_but_one_small_core_gives_that_shower():
    rng = np.random.default_rng(0)
    branches = [(range(12), 0.1, 0), (range(4, 11), 0.11, 0.01), (range(4, 9), 0.09, -0.015)]
    rows = np.vstack([line(rng, films, (0.1 - tx) * 3 * PITCH, -ty * 3 * PITCH, tx, ty) for films, tx, ty in branches])
    own = Brick(tracks(rows))
    result = emshower.reconstruct(own, emshower.calibrate(own, QUICK))
    assert result.shower.tolist() == [0] * len(rows)
    assert result.showers.tx == pytest.approx([0.1], abs=0.005)


@pytest.mark.slow
def test_injection_into_the_brick_that_calibrated_measures_the_efficiency_of_a_fresh_one():
    """The same small showers go into both, so any gap is what the model remembers of its own background."""
    own, fresh = emshower.simulate("demo", "test", {"simulate.bricks": 2, "simulate.showers": 0, "simulate.fakes": 20})
    model, library = emshower.calibrate(own, QUICK), bundled("opera_showers")
    found = survey(*chained(own.tracks), shape_of(), EXPECTED)
    settings = replace(SETTINGS.inject, showers=192, spacing=5000.0, start_depth=0.85)

    def figures(brick):
        rng = np.random.default_rng(0)
        copies = list(inject_showers(brick, library, found, settings, rng))
        return emshower.evaluate(copies, [emshower.reconstruct(copy, model) for copy in copies])

    measured, true = figures(own), figures(fresh)
    assert 0.5 < true["found"] < 0.95
    assert measured["found"] == pytest.approx(true["found"], abs=0.04)
    assert measured["average_precision"] == pytest.approx(true["average_precision"], abs=0.01)
