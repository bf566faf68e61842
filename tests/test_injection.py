"""Injecting showers into a brick, and shuffling its films."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from simulation_helpers import PERFECT, brick_of, bundled, reconstruction, shape_of

from emshower import config
from emshower.data.tracks import Brick, Truth
from emshower.physics.calibration.injection import chance_rate, inject_showers, injection_table, shuffle_films
from emshower.physics.calibration.survey import survey, tracks_of
from emshower.physics.evaluation.figures import tally_brick
from emshower.physics.simulate import part_of
from emshower.steps import Products

SETTINGS = replace(config.load().inject, showers=40, spacing=3000.0, margin=2000.0)


def surveyed(brick):
    """The brick in its stack's frame, and its survey with a perfect microscope."""
    products = Products(config.load(), brick=brick)
    stack = products["aligned"] = products["stack"]
    own = Brick(tracks_of(stack.base_tracks), Truth(brick.truth.shower[stack.base_tracks.row]))
    return own, survey(stack, products["chains"], shape_of(), PERFECT)._replace(response=PERFECT)


def copies_of(brick, found, settings=SETTINGS):
    return list(inject_showers(brick, bundled("opera_showers"), found, settings, np.random.default_rng(0)))


def test_copies_hold_the_brick_and_distinct_test_showers():
    (brick, found), library = surveyed(brick_of(chi2=True, lost_films=4)), bundled("opera_showers")
    copies, own = copies_of(brick, found._replace(chi2=np.float32([7, 8]))), len(brick.tracks.x)
    assert [len(copy.truth.origins.x) for copy in copies] == [14, 13, 13]
    energies = {energy for copy in copies for energy in copy.truth.origins.energy}
    assert len(energies) == 40 and energies <= set(library.energy[part_of(library, "test")].tolist())
    for tracks, truth, *_ in copies:
        np.testing.assert_array_equal(np.array(tracks)[:, :own], np.array(brick.tracks))
        assert truth.shower[:own].max() == -1 and truth.shower[own:].min() == 0
        assert set(tracks.chi2[own:]) == {7, 8} and set(tracks.z[own:]) <= set(brick.tracks.z)


def test_a_small_brick_gets_fewer_showers_rather_than_endless_copies():
    copies = copies_of(*surveyed(brick_of()), replace(SETTINGS, spacing=50_000.0, max_copies=3))
    assert [len(copy.truth.origins.x) for copy in copies] == [1, 1, 1] and copies[0].tracks.chi2 is None


def test_the_table_counts_injected_showers_only():
    (brick, scan), tallies, passed = surveyed(brick_of()), [], []
    for _, truth, *_ in copies_of(brick, scan):
        energy, found = truth.origins.energy, truth.shower.copy()
        found[energy[found] < 4] = -1
        found[np.flatnonzero(brick.truth.shower >= 0)] = len(energy)
        tallies.append(tally_brick(truth, reconstruction(found, energy=np.append(0.9 * energy, 1))))
        passed += np.isin(np.arange(len(energy)), found).tolist()
    overall, *rows = json.loads(json.dumps(injection_table(tallies, SETTINGS), allow_nan=False))
    assert overall["found_low"] < overall["found"] == np.mean(passed) < overall["found_high"]
    assert overall["response"] == pytest.approx(0.9)
    assert all((row["found"] > 0.5) == (row["from"] >= 4) for row in rows if row["against"] == "energy")
    assert [sum(row["showers"] for row in rows if row["against"] == name) for name in ("energy", "depth")] == [40, 40]


def test_shuffling_keeps_each_film_whole_and_dissolves_the_showers():
    brick, found = surveyed(brick_of(showers=1, min_energy=20, fakes=0.5, muons=0))
    before, after = brick.tracks, shuffle_films(brick, found, np.random.default_rng(0)).tracks
    assert len(set(zip(before.z, after.z, strict=True))) == 57 and set(after.z) == set(before.z)
    assert (after.z != before.z).mean() > 0.8 and np.array_equal(after.tx, before.tx)
    assert after.x.min() >= 0 and after.x.max() <= 12_000
    peaks = [np.histogram2d(tracks.x, tracks.y, 8)[0].max() for tracks in (before, after)]
    assert peaks[1] < peaks[0] / 2


def test_injection_and_shuffling_keep_to_separate_areas():
    brick, found = surveyed(brick_of(width=50_000, gap=26_000, fakes=5))
    copies = copies_of(brick, found)
    shuffled = shuffle_films(brick, found, np.random.default_rng(0))
    assert all(abs(each.tracks.x - 25_000).min() > 11_500 for each in [*copies, shuffled])
    starts = np.concatenate([copy.truth.origins.x for copy in copies])
    assert abs(starts - 25_000).min() > 14_000 and 0.2 < (starts > 25_000).mean() < 0.8


def test_no_chance_shower_still_has_an_upper_limit():
    none = {"copies": 4, "showers": 0, "per_brick": 0, "low": 0, "high": 1.841 / 4}
    assert chance_rate([0, 0, 0, 0]) == pytest.approx(none, abs=1e-3)
    assert chance_rate([2, 4]) == pytest.approx(
        {"copies": 2, "showers": 6, "per_brick": 3, "low": 1.81, "high": 4.79}, abs=0.01
    )
