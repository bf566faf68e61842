"""Figures of merit for whole events, and events and muons injected along a brick's beam."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from simulation_helpers import PERFECT, brick_of, bundled, reconstruction, shape_of

from emshower import config
from emshower.data.tracks import Brick, Events, Origins, Scope, Truth
from emshower.physics.calibration import beam as along
from emshower.physics.calibration.injection import rate_per_cm2
from emshower.physics.calibration.survey import survey, tracks_of
from emshower.physics.evaluation.events import electron_curve, owners
from emshower.physics.evaluation.figures import event_tallies, figures, tally_brick
from emshower.steps import Products

SETTINGS = config.load()


def made_up():
    """Each row is an origin with ten tracks, and the shower that was reported for it."""
    rows = [
        # kind of event, cause, energy, incoming; then the shower's errors in x and z, energy, and probability
        (12, 11, 100, False, 50, 2000, 90, 0.95),  # identified
        (-12, -11, 200, False, 0, 0, 180, 0.25),  # only located
        (12, 11, 100, False, 0, 5000, 100, 0.9),  # starts too late
        (12, 11, 100, False, 150, 0, 100, 0.9),  # beside the line
        (12, 11, 20, False, 0, 0, 30, 0.9),  # too soft to count, but not false
        (12, 11, 100, True, 0, 0, 100, 0.9),  # came in
        (14, 22, 60, False, 0, 0, 60, 0.7),  # mistaken
        (23, 22, 20, False, 0, 0, 20, 0.9),  # too soft to be a candidate
        (0, 13, 80, False, 0, 9000, 80, 0.6),  # found on its line, and false
        (0, 13, 80, False, 500, 0, 80, 0.15),
    ]
    kind, cause, energy, incoming, dx, dz, fitted, probability = map(np.array, zip(*rows, strict=True))
    x, zero, number = 1e4 * np.arange(10), np.zeros(10), np.where(kind != 0, np.arange(10), -1).astype(np.int32)
    vertices = (column[:8] for column in (kind, energy, x, zero, zero))
    events = Events(number.repeat(10), number, 0 * number, incoming, *vertices, Scope(50, 400, 1300))
    truth = Truth(np.arange(10, dtype=np.int32).repeat(10), Origins(x, zero, zero, zero, zero, energy, cause), events)
    columns = {"x": x + dx, "z": dz, "energy": fitted, "electron_probability": probability}
    return tally_brick(truth, reconstruction(truth.shower, **columns))


def test_each_figure_counts_what_it_should():
    expected = {
        "electrons": 8,
        "electrons_located": 0.5,
        "electrons_identified": 0.25,
        "events_mistaken": 0.5,
        "muon_showers_found": 0.5,
        "false_electrons_per_cm2": 0.25,
        "electron_energy_bias": -0.1,
        "electron_energy_resolution": 0,
    }
    result = figures([made_up(), made_up()])
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_the_curve_trades_efficiency_for_false_electrons():
    curve = electron_curve(event_tallies([made_up()]))
    points = {cut: rest for cut, *rest in zip(*curve.values(), strict=True)}
    assert (points[0.1], points[0.5], points[0.9]) == ([0.5, 0.5, 0.5], [0.25, 0.5, 0.25], [0.25, 0, 0])


def test_a_brick_without_event_truth_has_no_such_figure():
    tally = tally_brick(Truth(np.zeros(3, np.int32)), reconstruction([0, 0, 0]))
    assert "electrons" not in figures([tally]) and electron_curve(event_tallies([tally])) == {}


def test_background_that_is_called_a_muons_is_neither_false_nor_genuine():
    truth = Truth(np.array([0, -1, -1], np.int32).repeat(4))
    result = figures([tally_brick(truth, reconstruction(np.arange(3).repeat(4), muon_probability=[0.9, 0.5, 0.4]))])
    assert (result["false_per_brick"], result["genuine"], result["found"]) == (1, 0.5, 1)


def test_a_shower_belongs_to_the_event_that_gave_most_if_that_is_enough():
    event = np.array([-1, -1, -1, 4, 4, 2, -1, -1, -1, -1, 3, 1])
    assert owners(event, reconstruction([0] * 6 + [1] * 5 + [-1])).tolist() == [4, -1]


def surveyed(brick):
    products = Products(SETTINGS, brick=brick)
    own = Brick(tracks_of(products["stack"].base_tracks))
    found = survey(products["stack"], products["chains"], shape_of(), PERFECT)
    return own, found, along.measure_beam(own.tracks, found, products["features"].conditions.muons)


@pytest.fixture(scope="module")
def in_beam():
    keys = {"width": 6000, "height": 6000, "neutrinos": 0, "muons": 30, "fakes": 5, "beam_fakes": 10}
    return surveyed(brick_of(detector="snd", scenario="lhc", beam_slope=(0.03, -0.02), **keys))


def test_the_beam_is_measured_and_cosmic_muons_are_none(in_beam):
    assert in_beam[2].slope == pytest.approx(0.03 - 0.02j, abs=0.001) and in_beam[2].flux == pytest.approx(30, rel=0.15)
    cosmic = surveyed(brick_of(muons=2, showers=0))[2]
    assert cosmic.slope == 0 and 1 < cosmic.flux < 2  # some are too steep or too soft to be seen


def test_events_are_injected_along_the_beam_at_all_depths(in_beam):
    (own, found, beam), tallies, slopes = in_beam, [], []
    settings = replace(SETTINGS.inject, events=24)
    for tracks, truth, *_ in along.inject_events(
        own, bundled("snd_events"), found, beam, 50, settings, np.random.default_rng(0)
    ):
        assert (truth.events.of_track >= 0).tolist() == (np.arange(len(tracks.x)) >= len(own.tracks.x)).tolist()
        origins = truth.origins
        slopes += origins.tx[origins.energy > 100].tolist()
        columns = origins._asdict() | {"electron_probability": origins.z < 40_000}
        tallies.append(tally_brick(truth, reconstruction(truth.shower, **columns)))
    assert np.median(slopes) == pytest.approx(0.03, abs=0.005)
    table = json.loads(json.dumps(along.event_table(event_tallies(tallies), settings), allow_nan=False))
    overall, *_, deepest = table["rows"]
    assert overall["located"] == overall["response"] == 1 and 0 < overall["identified"] < 1 and table["others"] > 5
    assert deepest["to"] > 60_000 and deepest["identified"] == 0
    for against in ("energy", "depth"):
        assert sum(row["electrons"] for row in table["rows"] if row["against"] == against) == overall["electrons"]


def test_injected_muons_stand_for_the_bricks_own_flux(in_beam):
    (own, found, beam), library, rng = in_beam, bundled("snd_muons"), np.random.default_rng(0)
    large = library.follows & (library.energy >= 20) & (library.depth > -59 * 1315)
    natural = 30 * 100 * library.weight[large].sum() / library.weight[~library.follows].sum()
    called = area = 0
    for _ in range(4):
        (_, truth, *_), bricks = along.inject_muons(own, library, found, beam, 40, rng)
        columns = {"energy": truth.origins.energy, "electron_probability": ~truth.events.incoming}
        called += along.injected_candidates(len(own.tracks.x), reconstruction(truth.shower, **columns), 40)
        area += bricks * found.area
    assert bricks > 3 and rate_per_cm2(called, area)["per_cm2"] == pytest.approx(natural, rel=0.35)
    assert along.inject_muons(own, library, found, beam._replace(flux=0), 40, rng) is None
