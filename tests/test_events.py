"""Neutrino events in a muon beam, with no labels: from dense cores to energies and causes."""

from pathlib import Path

import numpy as np
import pytest

import emshower
from emshower import config, scenarios
from emshower.data.errors import InputError
from emshower.data.models import TubeScale
from emshower.data.tracks import Tracks, coordinates
from emshower.identity import train_identity
from emshower.physics.density.energy import library_tube, tube_energy
from emshower.physics.density.scene import scene_of
from emshower.physics.showers.profile import library_profile, measured_at
from emshower.physics.showers.shape import library_shape
from emshower.physics.simulate.tables import take_tracks
from emshower.steps import Products

pytestmark = pytest.mark.slow

BEAM = {
    "detector": "snd",
    "calibrate.showers": 100,
    "refine.adapt_steps": 0,
    "simulate.scenario": "lhc",
    "simulate.width": 7000,
    "simulate.height": 7000,
    "simulate.margin": 1800,
    "simulate.muons": 150,
}


@pytest.fixture(scope="module")
def bricks():
    return emshower.simulate("lhc", "test", BEAM | {"simulate.bricks": 3, "simulate.neutrinos": 7})


@pytest.fixture(scope="module")
def model(bricks):
    return emshower.calibrate(bricks[0], BEAM)


def test_a_scratch_is_no_shower(bricks, model):
    rng, tracks = np.random.default_rng(0), bricks[0].tracks
    at, slopes = rng.normal(3500, 15, (2, 3000)), rng.normal(0, 0.01, (2, 3000))
    scratch = *at, np.unique(tracks.z)[rng.integers(20, 23, 3000)], *slopes
    scratched = Tracks(*(np.append(*both).astype(np.float32) for both in zip(tracks[:5], scratch, strict=True)))
    assert (emshower.reconstruct(scratched, model).shower[-3000:] >= 0).mean() < 0.1


def test_electrons_are_told_from_hadrons_and_muons_and_measured(bricks, model):
    results = [emshower.reconstruct(brick, model) for brick in bricks]
    figures = emshower.evaluate(bricks, results)
    assert not any("NaN" in result.verdict for result in results)
    assert figures["electrons"] >= 8
    assert figures["electrons_located"] >= 0.85
    assert figures["electrons_identified"] >= 0.7
    assert figures["events_mistaken"] <= 0.2
    assert figures["false_electrons_per_cm2"] < 1
    assert abs(figures["electron_energy_bias"]) < 0.12
    assert figures["muon_showers_found"] >= 0.7  # of about a dozen, some at the edge

    showers = results[0].showers
    assert showers.muon_start.sum() > 10
    assert (showers.muon_start == (showers.muon_probability >= 0.5)).all()
    without = emshower.reconstruct(bricks[0], model, config={"showers.knock_on_tracks": 100_000}).showers
    assert without.x.tolist() == showers.x[~showers.muon_start].tolist()


def test_a_vertex_with_only_its_hadrons_listed_is_no_shower():
    (brick,) = emshower.simulate("ship", "test", {"simulate.bricks": 1, "simulate.neutrinos": 30})
    hadrons = take_tracks(brick.tracks, brick.truth, (brick.truth.shower < 0) & (brick.truth.events.of_track >= 0))[0]
    result = emshower.reconstruct(hadrons, emshower.calibrate(hadrons, {"calibrate.showers": 100}))
    assert len(result.showers.x) <= 3


def test_a_tube_measures_energies_whatever_the_background():
    changes = {"neutrinos": 0, "showers": 8, "min_energy": 60, "tail": True, "fakes": 500, "bricks": 2}
    settings = config.load(BEAM, {f"simulate.{key}": value for key, value in changes.items()})
    library, ratios = scenarios.shower_library(settings.detector), []
    profile = library_profile(library, library_shape(library).reference, settings.detector.response)
    for brick in scenarios.simulate(settings):
        products, origins = Products(settings, brick=brick), brick.truth.origins
        scene, own = scene_of(products["aligned"], products["chains"]), origins.pdg != 13
        start = (np.column_stack(coordinates(origins)) - np.r_[scene.geometry.origin, 0, 0])[own]
        scale = TubeScale(library_tube(library), 0.0)
        energy, variance = tube_energy(scene, start, profile, scale, measured_at(products["chains"]))
        ratios += list((energy / origins.energy[own])[np.isfinite(variance)])
        elsewhere = start + np.array([0, 0, 0, 0.3, 0.3])
        assert np.isinf(tube_energy(scene, elsewhere, profile, scale, 0.03)[1]).all()
    assert len(ratios) >= 14
    assert np.median(ratios) == pytest.approx(1, abs=0.1)
    assert np.subtract(*np.percentile(ratios, [84, 16])) / 2 < 0.2


def test_classifiers_of_starts_are_trained_on_a_mix():
    changes = BEAM | {"simulate.neutrinos": 10, "simulate.muons": 60, "calibrate.showers": 40}
    trained = train_identity(config.load({"identity": {"mix": {"beam": {"changes": changes}}}}), Path(), print)
    telling = {trained.causes.muon.names[column] for column in np.argsort(-trained.causes.muon.importance)[:10]}
    assert any(name.startswith(("near_", "far_", "on_axis", "angle_to_beam", "muon_distance")) for name in telling)
    assert trained.cores.start.importance.sum() == pytest.approx(1)
    with pytest.raises(InputError, match=r"identity\.mix is empty"):
        train_identity(config.load())
