"""Energies and axes from a shower's true tracks, against the library's own showers."""

import functools

import numpy as np
import pytest
from msgspec.structs import replace
from physics_helpers import SETTINGS
from simulation_helpers import PERFECT, bundled, shape_of

from emshower.data.background import Scan
from emshower.data.library import Volume
from emshower.data.links import Links, Muons
from emshower.data.tracks import coordinates
from emshower.physics.background.measuring import even_background
from emshower.physics.brick.films import stack_films
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.showers.aiming import aimed, grouped
from emshower.physics.showers.carrying import carried_back, larger_rivals
from emshower.physics.showers.claiming import Pairs
from emshower.physics.showers.energy import Estimate, corrected, estimate, fit_energy
from emshower.physics.showers.entering import entry_depth, missed_films, moved
from emshower.physics.showers.halo import axes_of
from emshower.physics.showers.profile import library_profile
from emshower.physics.showers.sharing import Members
from emshower.physics.simulate import measure, place_showers
from emshower.physics.tracking.chains import chain_up

SCAN = replace(PERFECT, slope_error=0.002, position_error=1, acceptance=0.6, merge_distance=2, merge_angle=0.01)


@functools.cache
def profile_of(detector):
    return library_profile(bundled(f"{detector}_showers"), shape_of(detector).reference, SCAN)


def true_members(detector, chosen, start_film=0, missed=0, most=60):
    """The library's `chosen` showers, far apart, in a stack that lacks its first `missed` films; and their energies."""
    library, rng = bundled(f"{detector}_showers"), np.random.default_rng(0)
    particles = np.flatnonzero(chosen(library) & (np.diff(library.offsets) > 0))[:most]
    film_z = np.where(np.arange(57) < missed, np.nan, np.arange(57) * library.pitch).astype(np.float32)
    volume, starts = Volume(film_z, 0, 3e5, 0, 3e5), (start_film, start_film)
    tracks, truth = measure(*place_showers(library, particles, volume, rng, margin=8e4, start_films=starts), SCAN, rng)
    stack = stack_films(tracks, SETTINGS.films, SETTINGS.limits)
    own, geometry = stack.base_tracks, stack.geometry._replace(acceptance=SCAN.acceptance)
    rows, none = np.arange(len(own.x), dtype=np.int32), np.full(len(own.x), -1, np.int32)
    links = Links(own, rows, none, none, geometry, even_background(geometry, 1.0))
    chains = chain_up(links, Muons(take_tracks(own, rows[:0]), rows[:0], 0, 0.0), 1.0, Scan(1.0, 1, []))
    start, label = np.column_stack(coordinates(truth.origins)) - np.r_[geometry.origin, 0, 0], truth.shower[own.row]
    return Members(chains, start, label, rows, label, np.ones(len(rows), np.float32)), truth.origins.energy


def axes_for(members, start):
    return axes_of(shape_of(), start, np.bincount(members.label).astype(np.float64))


def slope(library):
    return np.hypot(library.primary_tx, library.primary_ty)


def medium(library):
    return (library.energy > 5) & (library.energy < 25) & (slope(library) < 0.2)


@pytest.mark.parametrize(
    ("detector", "chosen", "missed"),
    [
        ("opera", medium, 0),
        ("opera", medium, 15),
        ("opera", lambda library: (library.energy > 2) & (slope(library) > 0.28), 0),
        ("snd", lambda library: (library.energy > 150) & (library.energy < 700), 0),
    ],
    ids=["plain", "incoming", "steep", "large"],
)
def test_the_library_gives_the_energy_of_a_whole_shower_and_of_its_core(detector, chosen, missed):
    members, true = true_members(detector, chosen, missed=missed)
    rough = estimate(members, shape_of(detector), profile_of(detector))
    assert len(true) >= 10
    assert np.median(rough.energy / true) == pytest.approx(1, abs=0.07)
    assert np.median(rough.core / true) == pytest.approx(1, abs=0.1)
    assert (np.median(rough.containment) < 0.9) == bool(missed)


def test_the_core_sets_the_energy_where_the_outer_tracks_are_in_doubt():
    members, _ = true_members("snd", lambda library: (library.energy > 60) & (library.energy < 100))
    sure, doubtful = (
        estimate(members._replace(weight=members.weight * np.float32(weight)), shape_of("snd"), profile_of("snd")).trust
        for weight in (1, 0.45)
    )
    assert sure.max() < 0.4 and doubtful.min() > 0.85


@pytest.mark.parametrize(("low", "high"), [(2, 4), (15, 40)])
def test_leaking_showers_have_no_bias_at_any_energy(low, high):
    members, true = true_members("opera", lambda library: (library.energy > low) & (library.energy < high), 29, 0, 250)
    assert np.median(estimate(members, shape_of(), profile_of("opera")).energy / true) == pytest.approx(1, abs=0.06)


def test_the_trained_correction_leaves_no_pull_to_the_usual_energy():
    rng, count = np.random.default_rng(0), 4000
    true, error = np.exp(rng.normal(2, 0.8, count)), rng.choice([0.1, 0.4], count)
    energy, variances = (
        true * np.exp(rng.normal(0, error)),
        np.column_stack([error**2, np.zeros(count), np.ones(count)]),
    )
    terms = np.column_stack([np.log(energy), error, error * np.log(energy)])
    rough = Estimate(energy, energy, np.zeros(count), terms, variances, np.ones(count))
    miss = np.log(corrected(rough, fit_energy(rough, true, measured=True))[0] / true)
    for rows in (true < 4, true > 15):
        assert [miss[rows & (error == each)].mean() for each in (0.1, 0.4)] == pytest.approx([0, 0], abs=0.05)


def test_an_axis_is_aimed_at_the_middle_of_its_tracks():
    members, _ = true_members("opera", medium)
    axes = axes_for(members, members.start + np.array([15, -15, 0, 0.008, 0.008]))
    found = aimed(members.chains.links, axes, grouped(members.track, members.shower, members.weight, len(axes.size)))
    assert np.median(np.hypot(*(found - members.start)[:, 3:].T)) < 0.003
    assert np.median(np.hypot(*(found - members.start)[:, :2].T)) < 8


def refitted(members, start, rivals=0.0):
    """With next to no background, as these are the showers' true tracks."""
    densities = (np.full(len(members.track), each) for each in (1e-10, rivals))
    return carried_back(members.chains.links, axes_for(members, start), members.track, members.shower, *densities)


def test_a_late_or_askew_start_is_mended_and_a_true_one_is_left():
    members, _ = true_members("opera", lambda library: medium(library) & (library.pdg != 22), 10)
    true, pitch = members.start, members.chains.links.geometry.pitch
    assert (refitted(members, true) == true).all(axis=1).mean() > 0.8
    assert abs(np.median(refitted(members, moved(true, 8 * pitch))[:, 2] - true[:, 2])) < 3 * pitch
    turned = refitted(members, true + np.array([0, 0, 0, 0.02, 0]))
    assert np.median(np.hypot(*(turned - true)[:, 3:].T)) < 0.004


def test_a_start_stays_where_its_tracks_may_as_well_be_a_larger_showers():
    members, _ = true_members("opera", medium, 10)
    late = moved(members.start, 8 * members.chains.links.geometry.pitch)
    assert (refitted(members, late, rivals=0.1) == late).all()


def test_larger_rivals_agree_with_brute_force():
    rng, own = np.random.default_rng(0), np.array([4, 0, 2])
    size = rng.integers(1, 4, 6).astype(float)
    mine, rivals = (
        Pairs(np.sort(rng.integers(0, 30, 80)), rng.integers(0, seeds, 80), rng.random(80), np.empty(0))
        for seeds in (3, 6)
    )
    rank = size + np.arange(6) / 10
    counts = (mine.track[:, None] == rivals.track) & (rank[rivals.shower] > rank[own[mine.shower], None])
    assert larger_rivals(mine, own, rivals, size) == pytest.approx(counts @ rivals.odds)


@pytest.mark.parametrize(("start_film", "missed"), [(0, 0), (2, 0), (0, 10), (0, 20)])
def test_a_shower_is_carried_back_only_if_it_began_before_the_first_film(start_film, missed):
    members, _ = true_members("opera", lambda library: medium(library) & (library.pdg != 22), start_film, missed)
    links = members.chains.links
    seen = moved(members.start, np.maximum(entry_depth(links, members.start), 0))
    start = refitted(members, seen)
    films = missed_films(links, start)
    assert np.median(films) == pytest.approx(missed, rel=0.3)
    assert ((films > 0) == (missed > 0)).mean() > 0.85
