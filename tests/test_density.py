"""Dense cores: the count, the axis, the trail of one particle, and the guesses at a start."""

import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, columns, line, muons, noise, stacked

from emshower.physics.density import peaks as counting
from emshower.physics.density.axes import core_axes, distinct, refit, tube
from emshower.physics.density.following import follow_upstream
from emshower.physics.density.scene import scene_of
from emshower.physics.density.starts import guess_starts
from emshower.physics.showers.halo import Line
from emshower.physics.showers.primary import FAR, muon_distances
from emshower.physics.tracking.chains import build_chains
from emshower.physics.tracking.links import find_links

FILMS, SIDE = range(30), 3000


def cascade(rng, first, x, y, tx, ty):
    """One track for four films from `first` on, and then ever more of them, ever wider."""
    parts = []
    for film in range(first, FILMS.stop):
        age = film - first
        rows = line(rng, [film] * int(min(1.5 ** max(age - 2, 0), 40)), x, y, tx, ty, error=0.5)
        parts.append(rows + (age > 3) * age * rng.normal(0, [0.7, 0.7, 0, 5e-4, 5e-4], rows.shape))
    return np.vstack(parts)


def scene(*parts):
    stack = stacked(np.vstack(parts))
    return scene_of(stack, build_chains(find_links(stack, SETTINGS.neighbours), SETTINGS.chains))


def local(scene, x, y, tx, ty, film):
    left, bottom, _ = scene.geometry.origin
    return Line(x + tx * film * PITCH - left, y + ty * film * PITCH - bottom, film * PITCH, float(tx), float(ty))


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(1)
    beam = np.vstack([line(rng, FILMS, *rng.uniform(0, SIDE, 2), *rng.normal(0, 0.003, 2), 0.5) for _ in range(1800)])
    return beam[rng.random(len(beam)) < 0.9], noise(rng, 60_000, FILMS, SIDE)


@pytest.mark.parametrize("seed", range(3))
def test_a_tube_holds_what_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    stack = stacked(noise(rng, 30_000, range(8), SIDE))
    axis = Line(*rng.uniform(500, 2500, 2), 2 * PITCH, *rng.normal(0, 0.1, 2))
    x, y, z, tx, ty = columns(stack.base_tracks).T
    near = np.hypot(x - axis.x - axis.tx * (z - axis.z), y - axis.y - axis.ty * (z - axis.z)) < 600
    near &= (np.hypot(tx - axis.tx, ty - axis.ty) < 0.4) & (z > 0.5 * PITCH) & (z < 5.5 * PITCH)
    assert near.sum() > 256  # more than the first buffer holds
    assert tube(stack.base_tracks, stack.geometry, axis, 1, 5, 600.0, 0.4).tolist() == np.flatnonzero(near).tolist()


def test_a_step_of_the_fit_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    tracks = stacked(line(rng, np.repeat(range(6), 5), 100, 200, 0.01, -0.02, error=3)).base_tracks
    x, y, z, tx, ty = columns(tracks).T
    axis = Line(x[0] + 2, y[0] - 1, 0.0, 0.011, -0.02)
    dx, dy, kx, ky = x - axis.x - axis.tx * z, y - axis.y - axis.ty * z, tx - axis.tx, ty - axis.ty
    scale = np.hypot(5, 0.001 * z)
    root = 1 / (1 + (dx**2 + dy**2) / scale**2 + (kx**2 + ky**2) / 0.01**2)
    design = np.vstack([np.column_stack([root, root * z]) / scale[:, None], np.column_stack([0 * z, root / 0.01])])
    shift, turn = np.linalg.lstsq(design, np.r_[root * dx / scale, root * kx / 0.01])[0]
    fitted = refit(tracks, np.arange(len(x), dtype=np.int32), axis, 5.0, 0.01, 0.001)
    assert (fitted.x, fitted.tx) == pytest.approx((axis.x + shift, axis.tx + turn))


def test_every_peak_holds_the_tracks_that_it_claims(crowd):
    found = scene(*crowd, cascade(np.random.default_rng(2), 5, 1500, 1200, 0.02, 0.01))
    peaks = counting.find_peaks(found.tracks, found.geometry, found.muon, 17)
    x, y, z, tx, ty = columns(found.tracks)[~found.muon].T
    assert len(peaks.x) >= 4
    for at_x, at_y, film in zip(*peaks, strict=True):
        step = film * PITCH - z
        inside = np.maximum(abs(x + tx * step - at_x), abs(y + ty * step - at_y)) <= counting.CELL
        assert (inside & (abs(step) < (counting.HALF_WINDOW + 0.5) * PITCH)).sum() >= 17


@pytest.mark.parametrize("fakes", [0, 60_000])
def test_the_nearest_muon_is_what_brute_force_finds_in_a_beam_and_beside_it(crowd, fakes):
    rng = np.random.default_rng(6)
    found = scene(crowd[0], crowd[1][:fakes], muons(rng, 60, FILMS, SIDE, 0.05))
    assert (len(found.rest.x) < len(found.tracks.x)) == (fakes == 0)
    start = np.column_stack(
        [rng.uniform(0, SIDE, (30, 2)), rng.uniform(0, 20 * PITCH, 30), rng.normal(0, 0.1, (30, 2))]
    )
    x, y, z, tx, ty = columns(found.tracks)[found.muon].T
    nearest = []
    for own in start:
        beside = np.hypot(x + tx * (own[2] - z) - own[0], y + ty * (own[2] - z) - own[1])
        near = np.argsort(np.where(abs(z - own[2]) < 3 * PITCH, beside, np.inf))[:1000]
        depth = own[2] + np.linspace(-0.5, 0.5, 1001)[:, None] * PITCH
        offset = (x + 1j * y)[near] + (tx + 1j * ty)[near] * (depth - z[near])
        nearest.append(abs(offset - complex(*own[:2]) - complex(*own[3:]) * (depth - own[2])).min())
    assert muon_distances(found, start) == pytest.approx(np.minimum(nearest, FAR), abs=0.3)


def test_a_crowd_alone_has_no_core(crowd):
    found = scene(*crowd)
    peaks = counting.find_peaks(found.tracks, found.geometry, found.muon, 17)
    assert not len(core_axes(found.tracks, found.geometry, found.muon, peaks, 17)[0])
    assert found.position_error == pytest.approx(0.5, rel=0.2)
    assert found.slope_error == pytest.approx(0.001, rel=0.2)


@pytest.mark.parametrize(("first", "tx", "ty"), [(3, 0.0, 0.0), (9, 0.03, -0.02), (12, -0.002, 0.001)])
def test_a_core_among_muons_is_found_once_and_traced_to_its_start(crowd, first, tx, ty):
    found = scene(*crowd, cascade(np.random.default_rng(first), first, 1000, 1800, tx, ty))
    peaks = counting.find_peaks(found.tracks, found.geometry, found.muon, 17)
    axes, film, _ = core_axes(found.tracks, found.geometry, found.muon, peaks, 17)
    assert len(axes) == 1
    guesses, true = guess_starts(found, axes, film)[0], local(found, 1000, 1800, tx, ty, first - 0.5)
    assert (abs(guesses - true) < [2, 2, 0.1 * PITCH, 0.001, 0.001]).all(axis=1).any()


def test_a_sparse_grid_is_folded_without_moving_its_peaks():
    rng = np.random.default_rng(3)
    found = scene(noise(rng, 3000, FILMS, 100_000), cascade(rng, 4, 71_000, 88_000, 0.1, 0))
    peaks = counting.find_peaks(found.tracks, found.geometry, found.muon, 70)
    (axis,), (film,), _ = core_axes(found.tracks, found.geometry, found.muon, peaks, 70)
    assert (abs(axis - local(found, 71_000, 88_000, 0.1, 0, film)) < [4, 4, 1, 0.002, 0.002]).all()


def test_a_trail_crosses_missed_films_and_ends_where_its_particle_began():
    rng = np.random.default_rng(4)
    own = line(rng, [8, 9, 12, 13, 15, 16, 17], 900, 900, 0.01, 0.01, error=0.5)
    found = scene(noise(rng, 60_000, FILMS, SIDE), muons(rng, 40, FILMS, SIDE, 0.003), own)._replace(efficiency=0.85)
    trail = follow_upstream(found, local(found, 900, 900, 0.01, 0.01, 17), 17, 1.0, 0.002, 20)
    assert (trail.film, trail.hits) == (8, 6)
    assert trail.room >= 3


def test_only_the_first_of_lines_that_coincide_is_distinct():
    lines = np.array([[0, 0, 0, 0.01, 0], [55, 0, 5000, 0.012, 0], [0, 60, 0, 0.01, 0], [0, 0, 0, 0.03, 0]], float)
    assert distinct(lines, 10_000.0).tolist() == [True, False, True, True]
    assert distinct(lines, 1000.0).all()


def test_a_scratch_through_three_films_is_no_core(crowd):
    rng = np.random.default_rng(5)
    scratch = line(rng, rng.integers(12, 15, 2000), 1500, 1500) + rng.normal(0, [15, 15, 0, 0.01, 0.01], (2000, 5))
    found = scene(*crowd, scratch)
    peaks = counting.find_peaks(found.tracks, found.geometry, found.muon, 17)
    assert len(peaks.x)
    assert not len(core_axes(found.tracks, found.geometry, found.muon, peaks, 17)[0])
