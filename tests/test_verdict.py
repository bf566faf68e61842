"""What a run says of a brick, and what it does about the detector, the beam and bricks that differ."""

import h5py
import numpy as np
import pytest
from workflow_helpers import assert_same_arrays, datasets, tiny_bricks
from workflow_helpers import emshower as command

import emshower
from emshower.data.checks import UNKNOWN_SCALE, DepthScale
from emshower.data.errors import InputError
from emshower.data.models import Assumption
from emshower.data.tracks import Brick, mirrored
from emshower.formats.tracks.native import write_native
from emshower.physics.brick.verdict import named_films
from emshower.physics.calibration.detector import detector_problem
from emshower.steps import Products

QUICK = {"calibrate.showers": 120, "refine.adapt_steps": 0}
CROWDED = {"width": 20_000, "height": 20_000, "showers": 14, "min_tracks": 150, "muons": 0.5}
AGREES, DIFFERS = DepthScale(1.02, 0.03, 20), DepthScale(1.6, 0.05, 20)


def brick_of(detector="opera", **keys):
    return emshower.simulate("tiny", "test", {"detector": detector, "simulate": CROWDED | keys})[0]


@pytest.fixture(scope="module")
def model():
    return emshower.calibrate(brick_of(), QUICK)


def test_films_are_named_in_runs():
    assert [named_films(np.array(films)) for films in ([3], [0, 1, 2, 7])] == ["film 3", "films 0 to 2, 7"]


@pytest.mark.parametrize(
    ("pitch", "origin", "scale", "assumed", "words", "withheld"),
    [
        (1293, "", UNKNOWN_SCALE, {}, "", False),
        (1293, "", DIFFERS, {}, "1.6 times as fast", True),
        (1293, "", DIFFERS, {"guessed": False}, "1.6 times as fast", True),
        (1293, "", DIFFERS, {"learnt_ratio": 1.55}, "", False),
        (1293, "", AGREES, {"learnt_ratio": 1.55}, "the training bricks", True),
        (1273, "", AGREES, {}, "", False),
        (1273, "", UNKNOWN_SCALE, {}, "No preset is known to fit", True),
        (1360, "opera", UNKNOWN_SCALE, {}, "", False),
        (1293, "snd", UNKNOWN_SCALE, {"guessed": False}, "format is that of detector snd", True),
        (2000, "", AGREES, {}, "No preset is known to fit", True),
        (2000, "", AGREES, {"guessed": False}, "The pitch is 2000 um", False),
    ],
)
def test_energies_are_withheld_where_the_detector_is_in_doubt(pitch, origin, scale, assumed, words, withheld):
    stack = Products(emshower.config.load(), brick=tiny_bricks("a")[0])["stack"]
    stack = stack._replace(geometry=stack.geometry._replace(pitch=pitch), detector=origin)
    assumption = Assumption("opera", 1293.0, True, np.nan)._replace(**assumed)
    problem, without = detector_problem(stack, scale, assumption, ["opera", "snd"], True)
    assert (words in problem, "--detector" in problem, without) == (True, bool(words), withheld)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({}, "Clean."),
        ({"lost_films": 1}, "Lost: no tracks on film "),
        ({"slip": 1000, "slip_film": 30}, "(at film 30)"),
        ({"slip": 9000, "slip_film": 30}, "Not aligned: no stiff tracks join film 30 "),
        ({"fog": 5000}, "Fog on films "),
        ({"views": {"overlap": 40}}, "repeat another track"),
        ({"films": 35}, "35 films is too short to hold a shower"),
    ],
)
def test_the_verdict_names_the_flaw(model, flaw, words):
    verdict = emshower.reconstruct(brick_of(**flaw), model).verdict
    assert words in verdict and ("Clean" in verdict) == (not flaw)


@pytest.mark.slow
def test_a_stack_that_is_too_short_gives_showers_without_energies():
    brick = brick_of(films=16, start_depth=0.2, min_energy=10)
    result = emshower.reconstruct(brick, emshower.calibrate(brick, QUICK))
    assert len(result.showers.x) > 7 and np.isnan(result.showers.energy).all() and "too short" in result.verdict


@pytest.mark.slow
def test_tungsten_gets_its_preset_even_at_the_pitch_of_lead_and_no_energy_from_a_model_for_lead(model):
    brick = brick_of("snd", muons=0)
    scale = 1293 / 1315
    brick = brick._replace(
        tracks=brick.tracks._replace(**{name: getattr(brick.tracks, name) * scale for name in "xyz"})
    )
    own = emshower.calibrate(brick, QUICK)
    assert (own.config.detector.name, model.config.detector.name) == ("snd", "opera")
    assert abs(emshower.evaluate([brick], [emshower.reconstruct(brick, own)])["energy_bias"]) < 0.15
    result = emshower.reconstruct(brick, model)
    assert len(result.showers.x) > 10 and np.isnan(result.showers.energy).all() and "--detector" in result.verdict


@pytest.mark.slow
def test_a_brick_the_wrong_way_round_is_refused_and_with_the_beam_given_is_its_mirror_image(model):
    brick = brick_of()
    turned = Brick(mirrored(brick.tracks, -1))
    with pytest.raises(InputError, match=r"input\.beam=-z"):
        emshower.reconstruct(turned, model)
    for origins in (None, brick.truth.origins):
        forwards = emshower.reconstruct(brick, model, origins)
        backwards = emshower.reconstruct(turned, model, origins and mirrored(origins, -1), {"input.beam": "-z"})
        np.testing.assert_equal(backwards, forwards._replace(showers=mirrored(forwards.showers, -1)))


@pytest.mark.slow
def test_origins_are_checked_against_the_volume(model):
    brick = brick_of()
    origins = brick.truth.origins
    with pytest.raises(InputError, match=r"origin 1 of .*no part of the scanned volume"):
        emshower.reconstruct(brick, model, origins._replace(x=origins.x + 1e5))
    in_mm = origins._replace(x=origins.x / 1000, y=origins.y / 1000, z=origins.z / 1000, tx=0 * origins.tx)
    result = emshower.reconstruct(brick, model, in_mm)
    assert "given origins; check their frame and units" in result.verdict
    assert np.isnan(result.showers.energy[result.showers.tracks == 0]).all()


@pytest.mark.slow
def test_origins_take_the_units_of_the_tracks(trained_run, tmp_path):
    (brick,) = tiny_bricks("a")
    for name, table in (("tracks", brick.tracks), ("origins", brick.truth.origins)):
        rows = np.column_stack([table.x / 1000, table.y / 1000, table.z / 1000, table.tx, table.ty])
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header="x,y,z,tx,ty", comments="")
    words = "--origins", tmp_path / "origins.csv", "--set", "input.length_unit=mm", "--model", trained_run.out / "model"
    run = command("run", tmp_path / "tracks.csv", *words, "--out", tmp_path / "out")
    found = datasets(run.out / "reco/tracks.h5")
    np.testing.assert_allclose(found["showers/x"], brick.truth.origins.x, atol=1)
    assert found["showers/tracks"].min() > 50


@pytest.mark.slow
def test_bricks_that_differ_get_models_of_their_own_and_one_verdict_everywhere(tmp_path):
    bricks = {
        "quiet": brick_of(muons=0),
        "muons": brick_of(muons=5, muon_showers=False, lost_films=2),
        "turned": Brick(mirrored(brick_of().tracks, -1)),
    }
    for name, brick in bricks.items():
        write_native(tmp_path / f"{name}.h5", [brick], {})
    files = [tmp_path / f"{name}.h5" for name in bricks]
    run = command(
        "run", *files, "--out", tmp_path / "out", *(f"--set={key}={value}" for key, value in QUICK.items()), check=False
    )
    assert "input.beam" in run.one_line() and len(emshower.load_model(run.out / "model").more) == 1
    assert all(each["found"] > 0.8 and each["genuine"] > 0.8 for each in run.json("evaluation.json")["bricks"])

    verdict = run.json("summary.json")["bricks"][1]["verdict"]
    inspected = command("inspect", *files, check=False)
    assert "Lost: no tracks on films" in verdict and "input.beam" in inspected.one_line()
    with h5py.File(run.out / "reco/muons.h5") as file:
        stored = file["remarks/verdicts"].attrs["0"]
    assert all(
        verdict in text for text in (run.stdout, inspected.stdout, stored, (run.out / "report.html").read_text())
    )

    again = command("run", files[1], "--model", run.out / "model", "--out", tmp_path / "again")
    assert_same_arrays(run.out / "reco/muons.h5", again.out / "reco/muons.h5")
    first = emshower.load_model(run.out / "model")
    with pytest.raises(InputError, match="but the model saw"):
        emshower.reconstruct(bricks["muons"], emshower.Model(first.tracks, first.showers, first.config))
