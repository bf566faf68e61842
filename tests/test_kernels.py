"""Sharing work out between threads, and the sorting and gathering that every step rests on."""

import threading

import numpy as np
import pytest

from emshower.physics.compute import kernels
from emshower.physics.tiles.coarse import Films, film_counts
from emshower.physics.tiles.windows import row_order
from emshower.physics.tracking.pairs import next_near


@pytest.fixture(params=[1, 2, 3])
def threads(request):
    before = kernels.threads()
    kernels.set_threads(request.param)
    yield request.param
    kernels.set_threads(before)


def test_work_may_share_out_work_of_its_own_and_keeps_its_order(threads):
    def squares(count):
        return kernels.each(lambda k: sum(kernels.each(abs, range(-k, 0))), range(count))

    assert kernels.both(lambda: squares(40), lambda: squares(3)) == ([k * (k + 1) // 2 for k in range(40)], [0, 1, 3])


def test_an_error_of_either_piece_is_raised_once_both_are_over(threads):
    over = threading.Event()
    with pytest.raises(ZeroDivisionError):
        kernels.both(lambda: kernels.each(lambda k: 1 / (k - 7), range(20)), lambda: over.wait(0.05) or over.set())
    assert over.is_set() == (threads > 1)
    with pytest.raises(KeyError):
        kernels.both(list, {}.popitem)


@pytest.mark.parametrize("most", [10, 2**32, 10**11])
def test_rows_are_ordered_as_numpy_orders_them(most):
    rows = np.random.default_rng(0).integers(0, most, 5000)
    np.testing.assert_array_equal(row_order(rows), np.argsort(rows, kind="stable"))


@pytest.mark.parametrize("reach", [0.001, 0.03, 2])
def test_the_next_near_row_is_the_one_that_brute_force_finds(reach):
    rng = np.random.default_rng(1)
    xs = rng.random(700).astype(np.float32)
    for low, high in np.sort(rng.integers(0, 701, (50, 2))):
        near = [row for row in range(low, high) if abs(xs[row] - np.float32(0.5)) < np.float32(reach)]
        assert next_near(xs, low, high, 0.5, reach) == (near[0] if near else high)


@pytest.mark.parametrize(("films", "beam"), [(1, 1), (2, 1), (3, -1), (40, 1)])
def test_tracks_are_counted_on_their_nearest_film_however_uneven_the_stack(films, beam):
    rng = np.random.default_rng(films)
    film_z = np.cumsum(rng.choice([300, 1300, 9000], films)).astype(float)
    z, counted = rng.uniform(-20_000, film_z[-1] + 20_000, 3000).astype(np.float32), rng.random(3000) < 0.5
    nearest = abs(z[counted, None] - film_z).argmin(axis=1)
    found = film_counts(Films(film_z, beam, 0j, None), beam * z, counted)
    np.testing.assert_array_equal(found, np.bincount(nearest, minlength=films))
