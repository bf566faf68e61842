import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, muons, noise, stacked
from sklearn.linear_model import Ridge

from emshower.physics.brick.alignment import aligned, measure_alignment, with_efficiency
from emshower.physics.brick.residuals import ridge_solve

FILMS = 24


def crossed_brick(rng, count=500):
    films = np.delete(np.arange(FILMS), 9)
    return np.vstack([muons(rng, count, films), noise(rng, 30_000, films)])


def displaced(rows, dx, dy, rotation, dtx, dty):
    film = np.rint(rows[:, 2] / PITCH).astype(int)
    turn, centre = np.exp(1j * rotation[film]), 10_000 + 10_000j
    at = (rows[:, 0] + 1j * rows[:, 1] - centre) * turn + centre + (dx + 1j * dy)[film]
    slope = (rows[:, 3] + 1j * rows[:, 4]) * turn + (dtx + 1j * dty)[film]
    return np.column_stack([at.real, at.imag, rows[:, 2], slope.real, slope.imag])


@pytest.mark.parametrize("seed", range(3))
def test_known_residuals_are_measured_and_removed(seed):
    rng = np.random.default_rng(seed)
    true = rng.normal(0, [30, 30, 5e-4, 3e-3, 3e-3], (FILMS, 5)).T
    stack = stacked(displaced(crossed_brick(rng), *true))
    found = measure_alignment(stack, SETTINGS.align)
    assert found.applied
    scanned = np.flatnonzero(stack.geometry.scanned)
    for measured, wanted, tolerance in zip(found[:5], true, (1.5, 1.5, 1e-4, 6e-4, 6e-4), strict=False):
        error = (measured - wanted)[scanned]  # the whole brick's place and shear cannot be known
        assert abs(error - np.polyval(np.polyfit(scanned, error, 1), scanned)).max() < tolerance
    after = aligned(stack, found)
    assert measure_alignment(after, SETTINGS.align).verdict == "well aligned"
    assert all((np.diff(y) >= 0).all() for y in np.split(after.base_tracks.y, after.base_tracks.first))
    assert np.array_equal(np.sort(after.base_tracks.row), np.arange(stack.rows))


@pytest.mark.parametrize(("count", "verdict"), [(500, "well aligned"), (3, "too few tracks to measure")])
def test_a_brick_that_needs_or_allows_no_correction_is_left_as_it_is(count, verdict):
    stack = stacked(crossed_brick(np.random.default_rng(0), count))
    found = measure_alignment(stack, SETTINGS.align)
    assert found.verdict == verdict
    assert aligned(stack, found) is stack
    assert abs(np.r_[found.dx, found.dy]).max() < 1


def test_a_poor_film_shows_in_its_efficiency():
    rng = np.random.default_rng(0)
    rows = muons(rng, 500, np.delete(np.arange(FILMS), 9), slope=0.02)
    poor = np.flatnonzero(rows[:, 2] == 15 * PITCH)
    stack = stacked(np.delete(rows, poor[np.arange(len(poor)) % 5 < 2], axis=0))
    efficiency = with_efficiency(stack, measure_alignment(stack, SETTINGS.align), SETTINGS).efficiency
    assert efficiency[[5, 9, 15]] == pytest.approx([1, 0, 0.6], abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_matches_ridge_regression(seed):
    rng = np.random.default_rng(seed)
    design, target = rng.normal(0, 10, (30, 40)) * (rng.random((30, 40)) < 0.1), rng.normal(size=30)
    assert ridge_solve(design, target) == pytest.approx(Ridge(fit_intercept=False).fit(design, target).coef_)
