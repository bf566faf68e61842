import functools

import numpy as np
import pytest
from physics_helpers import SETTINGS
from simulation_helpers import brick_of, bundled, reconstruction, shape_of

import emshower
from emshower import config
from emshower.data.checks import UNKNOWN_SCALE, DepthScale, agreement, best_fitting
from emshower.data.tracks import COORDINATES, Brick, Tracks
from emshower.physics.calibration.ranking import rough_depth_scales
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.depth_scale import depth_scale
from emshower.physics.showers.profile import development_of
from emshower.steps import Products

DETECTORS = ("opera", "snd")


@functools.cache
def development(detector):
    return development_of(bundled(f"{detector}_showers"))


def brick(detector="opera", **keys):
    keys = {"width": 30_000, "height": 30_000, "showers": 12, "min_tracks": 200, "fakes": 0, "muons": 0, **keys}
    return brick_of(detector=detector, **keys)


def part(brick, keep):
    tracks = Tracks(*(column[keep] for column in brick.tracks[:5]))
    return Brick(tracks, brick.truth._replace(shower=brick.truth.shower[keep]))


def film_of(brick):
    return np.unique(brick.tracks.z, return_inverse=True)[1]


def true_scale(brick, detector="opera"):
    """With the true tracks of each shower, and an axis that is fitted to them."""
    own, count = Products(SETTINGS, brick=brick), len(brick.truth.origins.x)
    label = brick.truth.shower[own["links"].tracks.row]
    present = np.isin(np.arange(count), label)
    number = np.append(np.cumsum(present) - 1, -1).astype(np.int32)
    start = fit_axes(own["links"], number[label], int(present.sum()), label >= 0, shape_of(detector))[1]
    start[:, :3] += own["aligned"].geometry.origin
    columns = dict(zip(COORDINATES, start.T, strict=True), confidence=np.ones(len(start)))
    shower = np.where(np.append(present, False)[brick.truth.shower], number[brick.truth.shower], -1)
    return depth_scale(own["aligned"], own["chains"], reconstruction(shower, **columns), development(detector))


@pytest.mark.parametrize("real", DETECTORS)
@pytest.mark.parametrize("assumed", DETECTORS)
def test_twelve_showers_tell_lead_from_tungsten(real, assumed):
    scale = true_scale(brick(real), assumed)
    expected = 1.58 ** (DETECTORS.index(real) - DETECTORS.index(assumed))
    assert abs(np.log(scale.ratio / expected)) < 2.5 * scale.error < 0.3
    assert agreement(scale) == ("agrees" if real == assumed else "contradicts")


def test_plates_twice_as_thick_are_measured():
    whole = brick(showers=20)
    scale = true_scale(part(whole, film_of(whole) % 2 == 0))
    assert scale.ratio == pytest.approx(2, rel=0.2)
    assert agreement(scale) == "contradicts"


def test_plates_half_as_thick_are_contradicted():
    whole, half = brick(start_depth=0.2), 1293 / 2
    x, y, z, tx, ty, _ = whole.tracks
    between = (x + tx * half, y + ty * half, z + half, tx, ty)
    doubled = Brick(
        Tracks(*map(np.append, whole.tracks[:5], between)), whole.truth._replace(shower=np.tile(whole.truth.shower, 2))
    )
    scale = true_scale(doubled)
    assert scale.ratio == pytest.approx(0.5, rel=0.3)
    assert agreement(scale) == "contradicts"


@pytest.mark.parametrize(
    "flaw",
    [
        {"lost_films": 10},
        {"films": 35},
        {"margin": 500, "width": 15_000},
        {"response": {"efficiency": 0.6}},
        {"response": {"acceptance": 0.3}},
    ],
)
def test_a_flawed_scan_of_the_right_detector_keeps_its_ratio(flaw):
    scale = true_scale(brick(showers=60, **flaw))
    assert scale.showers >= 20
    assert scale.ratio == pytest.approx(1, abs=0.15)


def test_showers_that_began_before_the_first_film_are_left_out():
    whole = brick(start_depth=0.2)
    late = part(whole, film_of(whole) >= 25)
    assert true_scale(whole).showers > 3
    assert true_scale(late).showers == 0


def test_showers_that_are_mostly_unrelated_tracks_tell_nothing():
    whole = brick()
    slope, origins = whole.tracks.tx + 1j * whole.tracks.ty, whole.truth.origins
    axis = (origins.tx + 1j * origins.ty)[whole.truth.shower]
    turned = axis + (slope - axis) * np.exp(2j * np.pi * np.random.default_rng(0).random(len(slope)))
    tracks = whole.tracks._replace(tx=turned.real.astype(np.float32), ty=turned.imag.astype(np.float32))
    assert true_scale(whole._replace(tracks=tracks)).showers == 0


def test_the_call_needs_enough_showers_and_precision():
    assert agreement(UNKNOWN_SCALE) == agreement(DepthScale(3, 0.1, 2)) == "cannot tell"
    assert agreement(DepthScale(1, 0.3, 5)) == "cannot tell"
    assert agreement(DepthScale(1.1, 0.001, 5000)) == "agrees"
    assert best_fitting([DepthScale(1.26, 0.1, 5), DepthScale(0.8, 0.1, 5)]) is None
    assert best_fitting([DepthScale(3.2, 0.05, 20), DepthScale(2, 0.05, 20)]) is None


@pytest.mark.parametrize("real", DETECTORS)
def test_libraries_are_ranked_without_a_model(real):
    chains = Products(SETTINGS, brick=brick(real, fakes=2))["chains"]
    assert best_fitting(
        rough_depth_scales(chains, shape_of(), [development(name) for name in DETECTORS])
    ) == DETECTORS.index(real)


@pytest.mark.slow
@pytest.mark.parametrize("real", DETECTORS)
def test_a_reconstruction_contradicts_the_model_of_another_detector(real):
    model = emshower.train([brick_of("train", name, showers=6) for name in "abcd"])
    own = Products(
        config.load(),
        brick=brick(real, fakes=1),
        origins=None,
        track_model=model.tracks,
        shower_model=model.showers,
    )
    scale = depth_scale(own["aligned"], own["chains"], own["result"], model.showers.profile.development)
    assert agreement(scale) == ("agrees" if real == "opera" else "contradicts")
