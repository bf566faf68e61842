"""Alignment of simulated bricks: what it recovers, in which frame, what it leaves alone, and what it reports."""

import numpy as np
import pytest
from alignment_helpers import (
    AFFINE,
    BEAM,
    COSMICS,
    FILMS,
    LOOSE,
    SHOWERS,
    SIDE,
    align,
    between_neighbours,
    errors,
    film_of,
    joined,
    kept,
    rms,
    scan,
    shifted,
)
from physics_helpers import PITCH, SETTINGS, muons, stacked

from emshower import config
from emshower.data import alignment
from emshower.data.tracks import Tracks
from emshower.physics.alignment.efficiency import with_efficiency
from emshower.physics.alignment.in_place import showers_in_place
from emshower.physics.alignment.measuring import measure_alignment
from emshower.physics.alignment.moving import aligned
from emshower.physics.brick.films import stack_films
from emshower.physics.compute import kernels
from emshower.physics.simulate import draw_films


@pytest.mark.parametrize("keys", [COSMICS, BEAM, {**COSMICS, "pitch_alternation": 0.5, "lost_films": 3}])
def test_an_aligned_brick_stays_exactly_where_it_is(keys):
    found, stack = align(scan(**keys))
    scanned = np.flatnonzero(stack.geometry.scanned)
    assert (found.verdict, found.applied) == ("well aligned", False)
    assert np.array_equal(found.aligned_to[scanned[1:]], scanned[:-1])
    assert aligned(stack, found) is stack


@pytest.mark.parametrize(
    "keys", [{"muons": 0}, {"muons": 0, "showers": 1, "fakes": 0}, {"muons": 0, "fakes": 150, "films": 6}]
)
def test_nothing_is_said_without_stiff_tracks(keys):
    found, _ = align(scan(**COSMICS | keys))
    assert (found.verdict, found.applied, found.broken.any()) == ("too few tracks to measure", False, False)


@pytest.mark.parametrize(
    "keys",
    [
        {**COSMICS, "slip_film": 4},
        {**COSMICS, "slip_film": 16, "lost_films": 6},
        {**COSMICS, "pitch_alternation": 0.22},
        {**COSMICS, "fakes": 150, "films": 8},
        pytest.param(BEAM, marks=pytest.mark.slow),
    ],
)
def test_the_back_of_a_stack_returns_to_the_frame_of_its_front(keys):
    found, stack = align(scan(**keys, slip=2000, slip_rotation=0.01))
    assert found.verdict == "corrected"
    assert np.nanmax(abs(errors(stack, scan(**keys)))) < 3
    assert rms(errors(stack, scan(**keys))[0]) < 0.1


@pytest.mark.parametrize("off", [{0: 1500}, {7: -2000}, {7: 900, 8: 900}, {19: 12}])
def test_films_that_are_far_off_move_and_the_others_stay(off):
    true = scan(**COSMICS)
    _, stack = align(shifted(true, np.array([off.get(film, 0) for film in range(FILMS)])[film_of(true)]))
    assert abs(errors(stack, true)).max() < 3


def test_showers_alone_show_a_slip():
    assert not align(scan(**SHOWERS))[0].applied
    found, stack = align(scan(**SHOWERS, slip=1000))
    assert found.verdict == "corrected where measured"
    assert abs(errors(stack, scan(**SHOWERS))).max() < 10


CROWDED = {**SHOWERS, "width": 50_000, "height": 50_000, "showers": 120, "fakes": 0}
SLIGHT_FLAWS = {
    "shift": 2,
    "rotation": 3e-4,
    "scale_error": 5e-4,
    "z_error": 30,
    "slope_offset": 0.003,
    "distortion": 5,
}


def quick_look(tracks):
    return showers_in_place(stack_films(tracks, SETTINGS.films, SETTINGS.limits), SETTINGS.align)


@pytest.mark.parametrize("keys", [SHOWERS, CROWDED])
def test_showers_in_place_spare_the_search_however_many_they_are(keys):
    assert (quick_look(scan(**keys)).aligned_to[20:40] == np.arange(19, 39)).all()


@pytest.mark.parametrize("flaw", SLIGHT_FLAWS)
def test_a_slight_flaw_among_showers_calls_for_the_search(flaw):
    assert quick_look(scan(**CROWDED, **{flaw: SLIGHT_FLAWS[flaw]})) is None


def test_a_part_of_one_film_that_is_off_among_showers_calls_for_the_search():
    true = scan(**CROWDED)
    assert quick_look(shifted(true, 10 * ((film_of(true) == 30) & (true.x > 27_000)))) is None


OUTLINES = {
    "whole": lambda t: t.x > -1,
    "two areas": lambda t: (abs(t.x - SIDE / 2) > 2000) & ((t.x - SIDE / 2) * (t.y - SIDE / 2) > 0),
    "ring": lambda t: abs(np.hypot(t.x - SIDE / 2, t.y - SIDE / 2) - 6000) < 2000,
    "cone": lambda t: np.maximum(abs(t.x - SIDE / 2), abs(t.y - SIDE / 2)) < 4000 + t.z / 6,
}


@pytest.mark.parametrize("outline", OUTLINES)
def test_loose_films_are_aligned_in_their_mean_frame(outline):
    rows = OUTLINES[outline](scan(**COSMICS))
    found, stack = align(kept(scan(**COSMICS, **LOOSE), rows))
    assert found.verdict == "corrected"
    assert between_neighbours(stack, kept(scan(**COSMICS), rows)) < 2
    assert max(abs(found.dx.mean()), abs(found.dy.mean()), SIDE * abs(found.rotation.mean())) < 5
    # The volume is that of the aligned tracks, which are again in order.
    tracks, geometry = stack.base_tracks, stack.geometry
    assert np.quantile(tracks.x, [0, 1]) == pytest.approx([0, geometry.width], abs=100)
    assert all((np.diff(y) >= 0).all() for y in np.split(tracks.y, tracks.first))
    assert np.array_equal(np.sort(tracks.row), np.arange(stack.rows))


def test_each_residual_is_measured_with_its_documented_meaning():
    keys = {**COSMICS, **AFFINE, "rotation": 0.001, "muons": 3}
    scenario = config.load({"simulate": {"scenario": "tiny", **keys}}).simulate
    true = draw_films(scenario, SETTINGS.detector.cell.pitch(), np.random.default_rng([SETTINGS.seed, 0]))
    found, _ = align(scan(**keys))
    for name in (*alignment.RIGID, *alignment.AFFINE):
        error = getattr(found, name) - getattr(true, name)  # the whole brick's place and shear cannot be known
        error -= np.polyval(np.polyfit(np.arange(FILMS), error, 1), np.arange(FILMS))
        assert error.std() < 0.3 * getattr(true, name).std(), name  # 500 muons a film give shrinkage to a fifth
    assert not found.local_shift.any()


def test_only_the_levels_that_link_more_tracks_are_kept():
    found, _ = align(scan(**COSMICS, shift=30, rotation=5e-4, slope_offset=0.003))
    assert found.applied and found.dtx.any()
    assert not np.any([getattr(found, name) for name in (*alignment.AFFINE, "local_shift")])


def test_slopes_that_are_all_off_do_not_move_the_films():
    true = scan(**COSMICS)
    found, stack = align(true._replace(tx=true.tx + np.float32(0.005)))
    assert found.dtx == pytest.approx(0.005, abs=3e-4)
    assert abs(errors(stack, true)).max() < 2


@pytest.mark.slow
@pytest.mark.parametrize("coarse", [{}, LOOSE])
def test_distorted_films_are_aligned_to_a_micrometre_among_parallel_muons(coarse):
    keys = {"shift": 20, "scale_error": 0.002, "distortion": 5, **coarse}
    found, stack = align(scan(**BEAM, **keys))
    assert found.verdict == "corrected" and found.local_shift.min() > 0
    assert between_neighbours(stack, scan(**BEAM), cells=8) < 1


def test_a_film_that_fits_nowhere_is_reported_and_passed_over():
    true = scan(**COSMICS)
    found, stack = align(shifted(true, 7000 * (film_of(true) == 8) + 500 * (film_of(true) > 8)))
    assert (found.verdict, np.flatnonzero(found.broken).tolist()) == ("partly aligned", [8])
    assert found.aligned_to[7:11].tolist() == [6, -1, 7, 9]
    assert abs(np.delete(errors(stack, true), 8, axis=0)).max() < 3


def test_a_slip_beyond_the_search_is_reported():
    found, _ = align(scan(**COSMICS, slip=9000, slip_film=12))
    assert (found.verdict, np.flatnonzero(found.broken).tolist(), found.applied) == ("partly aligned", [12], False)


def test_a_part_of_a_film_that_is_off_is_reported_and_does_not_move_the_rest():
    true = scan(**COSMICS | {"muons": 3})
    found, _ = align(shifted(true, 300 * ((film_of(true) == 8) & (true.x > 10_000))))
    assert (found.verdict, found.applied, found.regions.film.tolist()) == ("partly aligned", False, [8, 9])
    assert found.regions.x_min == pytest.approx(10_000, abs=3000)
    assert found.regions.x_max == pytest.approx(SIDE, abs=100)


def test_a_part_that_was_not_scanned_is_no_fault():
    true = scan(**COSMICS | {"muons": 3})
    assert align(kept(true, (film_of(true) != 8) | (true.x < 6000)))[0].verdict == "well aligned"


@pytest.mark.parametrize("spread", [(300, 300, 0.2), (5000, 3, 0.01), (3, 5000, 0.01)])
def test_fog_and_scratches_on_neighbouring_films_do_not_match(spread):
    rng, true, count = np.random.default_rng(0), scan(**COSMICS), 30_000
    x, y, tx, ty = rng.normal([SIDE / 2, SIDE / 2, 0, 0], [*spread, spread[2]], (count, 4)).T
    clump = Tracks(x.clip(0, SIDE), y.clip(0, SIDE), rng.choice(np.unique(true.z)[8:12], count), tx, ty)
    assert not align(joined(true, clump))[0].applied
    assert abs(errors(align(joined(scan(**COSMICS, slip=1000), clump))[1], true)).max() < 3


def test_dirt_that_repeats_on_every_film_does_not_hide_the_misalignment():
    rng, true = np.random.default_rng(0), scan(**COSMICS)
    x, y = np.tile(rng.uniform(0, SIDE, (2, 50)), FILMS)
    dirt = Tracks(x, y, np.repeat(np.unique(true.z), 50), 0 * x, 0 * x)
    assert between_neighbours(align(joined(scan(**COSMICS, **LOOSE), dirt))[1], true) < 2


def test_a_brick_tiled_from_one_window_stays_in_place():
    true = scan(**COSMICS | {"muons": 30})
    window = kept(true, true.y < 2000)
    assert not align(joined(*(shifted(window, 2000 * copy) for copy in range(8))))[0].applied


def test_neither_the_order_of_rows_nor_the_threads_matter(monkeypatch):
    tracks = scan(**COSMICS, **AFFINE, distortion=5)
    monkeypatch.setattr(kernels, "_threads", 1)
    _, first = align(tracks)
    monkeypatch.setattr(kernels, "_threads", 3)
    _, second = align(kept(tracks, np.random.default_rng(0).permutation(len(tracks.x))))
    assert np.array_equal(first.base_tracks[:5], second.base_tracks[:5])


def test_a_poor_film_shows_in_its_efficiency():
    rng = np.random.default_rng(0)
    rows = muons(rng, 500, np.delete(np.arange(24), 9), slope=0.02)
    poor = np.flatnonzero(rows[:, 2] == 15 * PITCH)
    stack = stacked(np.delete(rows, poor[np.arange(len(poor)) % 5 < 2], axis=0))
    efficiency = with_efficiency(stack, measure_alignment(stack, SETTINGS.align), SETTINGS).efficiency
    assert efficiency[[5, 9, 15]] == pytest.approx([1, 0, 0.6], abs=0.02)
