import numpy as np
import pytest
from msgspec.structs import replace
from physics_helpers import SETTINGS, line, noise, tracks

import emshower
from emshower import config
from emshower.data.tracks import Brick, Tracks
from emshower.formats.library import read_library
from emshower.physics.brick.films import stack_films
from emshower.physics.calibration.embedding import calibration_bricks
from emshower.physics.calibration.survey import survey

EXPECTED = config.load().detector.response
QUICK = {"calibrate.showers": 100}


def brick_of(**changes):
    return emshower.simulate("demo", "test", {f"simulate.{key}": value for key, value in changes.items()})[0]


def stack_of(own):
    return stack_films(own, SETTINGS.films, SETTINGS.limits)


def test_the_survey_measures_the_scanning_and_finds_the_bricks_own_showers():
    brick = brick_of(muons=1, showers=8, response={"efficiency": 0.8, "position_error": 3, "slope_error": 0.004})
    stack = stack_of(brick.tracks)
    found = survey(stack, EXPECTED, SETTINGS)
    assert found.response.efficiency == pytest.approx(0.8, abs=0.04)
    assert (found.response.position_error, found.response.slope_error) == pytest.approx((3, 0.004), rel=0.25)
    signal = brick.truth.shower[stack.base_tracks.row] >= 0
    assert found.quiet[signal].mean() < 0.15
    assert found.quiet[~signal].mean() > 0.9


def test_embedded_showers_share_the_bricks_films_and_its_chi2():
    own = brick_of(lost_films=4, pitch_spread=20).tracks
    stack = stack_of(own._replace(chi2=np.zeros_like(own.chi2)))
    library = read_library(config.RESOURCES / "opera_showers.h5")
    settings = replace(SETTINGS, calibrate=replace(SETTINGS.calibrate, showers=40, core_only=0))
    train, validation = calibration_bricks(stack, library, EXPECTED, settings)
    for brick in [*train, *validation]:
        signal = brick.truth.shower >= 0
        assert not brick.tracks.chi2.any()
        assert (
            abs(np.unique(brick.tracks.z[signal])[:, None] - np.unique(brick.tracks.z[~signal])).min(axis=1).max() < 1
        )
    energies = [set(np.concatenate([brick.truth.origins.energy for brick in part])) for part in (train, validation)]
    assert not energies[0] & energies[1]


@pytest.mark.parametrize("background", [{}, {"fakes": 0, "muons": 0}])
def test_an_unlabelled_brick_gives_up_its_own_showers(background):
    brick = brick_of(**background)
    model = emshower.calibrate(Brick(brick.tracks))
    figures = emshower.evaluate([brick], [emshower.reconstruct(brick, model)])
    assert figures["found"] > 0.9
    assert figures["genuine"] > 0.9
    assert abs(figures["energy_bias"]) < 0.12


@pytest.mark.parametrize("kind", ["line", "noise", "one film"])
def test_ten_tracks_are_enough_to_run(kind):
    rng = np.random.default_rng(0)
    rows = line(rng, range(10), 0, 0, 0.1) if kind == "line" else noise(rng, 10, 5 if kind == "noise" else 1)
    own = Brick(Tracks(*tracks(rows)[:5]))
    result = emshower.reconstruct(own, emshower.calibrate(own, QUICK))
    assert len(result.score) == 10
    assert len(result.showers.x) <= (kind == "line")
