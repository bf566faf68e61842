import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, columns, noise, stacked, tracks

from emshower.data.errors import InputError
from emshower.data.tracks import Tracks
from emshower.physics.brick.films import find_films, stack_films
from emshower.physics.compute.sorting import ascending


def films_of(z):
    return find_films(np.asarray(z, np.float32), SETTINGS.films.z_scatter, SETTINGS.limits.films)


@pytest.mark.parametrize("seed", range(8))
def test_films_are_found_despite_uneven_pitch_scatter_and_lost_films(seed):
    rng = np.random.default_rng(seed)
    pitch = rng.uniform(600, 3000)
    film_z = np.cumsum(rng.uniform(0.97, 1.03, 40) * pitch) - rng.uniform(0, 100_000)
    film = rng.choice(np.delete(np.arange(40), [7, 20, 21]), 3000)
    found = films_of(film_z[film] + rng.uniform(-40, 40, len(film)))
    assert np.array_equal(found.number, film)
    assert found.pitch == pytest.approx(pitch, rel=0.01)


@pytest.mark.parametrize("count", [40, 41])
@pytest.mark.parametrize("lost", [[], [7, 20, 21, 30]])
@pytest.mark.parametrize("pitches", [(525, 820), (820, 525), (650, 1300), (1500, 500), (1338, 1385), (1300, 1300, 500)])
def test_films_are_found_whatever_their_pitches_alternate_between(pitches, lost, count):
    rng = np.random.default_rng(0)
    lost = lost if len(pitches) == 2 else []  # only one or two pitches say how many films a gap has lost
    film_z = np.cumsum(np.resize(pitches, count) + rng.normal(0, 15, count))
    film = rng.choice(np.delete(np.arange(count), lost), 3000)
    assert np.array_equal(films_of(film_z[film] + rng.uniform(-20, 20, len(film))).number, film)


def test_the_two_faces_of_a_film_are_one_film():
    film = np.repeat(np.arange(20), 100)
    assert np.array_equal(films_of(film * PITCH + np.resize([0, 210], len(film))).number, film)


def test_rows_between_films_join_the_nearest_and_far_strays_join_none():
    z = np.r_[np.repeat(np.arange(20) * PITCH, 200), 1.25 * PITCH, 4.7 * PITCH, -999_999]
    found = films_of(z)
    assert found.number[-3:].tolist() == [1, 5, -1]
    assert len(found.z) == 20


@pytest.mark.parametrize("seed", range(4))
def test_order_matches_a_plain_sort_whatever_the_rows_order(seed):
    rng = np.random.default_rng(seed)
    rows = noise(rng, 3000, 10) - [9000, 9000, 5000, 0, 0]
    rows[:, 1] = np.round(rows[:, 1], -3)  # long runs of equal y, of both signs
    rows = np.float32(np.vstack([rows, rows[:50]]))[rng.permutation(3050)]
    stack = stacked(rows)
    unique = np.unique(rows, axis=0)
    assert np.array_equal(rows[stack.base_tracks.row], unique[np.lexsort(unique.T[[0, 1, 2]])])
    assert np.allclose(
        columns(stack.base_tracks) + np.r_[stack.geometry.origin, 0, 0], rows[stack.base_tracks.row], atol=0.01
    )
    repeat, original = stack.duplicates.T
    assert len(repeat) == 50
    assert np.array_equal(rows[repeat], rows[original])


@pytest.mark.parametrize("dtype", ["f8", "f4", ">f4", "i4", "i8"])
def test_columns_of_any_real_type_and_stride_give_the_same_stack(dtype):
    rows = np.rint(noise(np.random.default_rng(0), 3000, 10) - [9000, 9000, 0, 0, 0])
    found = stack_films(Tracks(*rows.astype(dtype).T), SETTINGS.films, SETTINGS.limits)
    for column, wanted in zip(found.base_tracks, stacked(rows).base_tracks, strict=True):
        assert column.dtype == wanted.dtype
        assert np.array_equal(column, wanted)


def test_volume_and_density_ignore_a_stray_position():
    rows = noise(np.random.default_rng(0), 40_000, 12)
    rows[0, :2] = 9e6
    geometry = stacked(rows).geometry
    assert (geometry.width, geometry.height) == pytest.approx((20_000, 20_000), rel=0.01)
    assert (geometry.density, geometry.background) == pytest.approx([40_000 / 12 / 400] * 2, rel=0.07)
    assert geometry.acceptance == pytest.approx(0.6, abs=0.01)


def test_a_film_with_only_a_stray_counts_as_lost():
    rng = np.random.default_rng(0)
    geometry = stacked(np.vstack([noise(rng, 5000, [0, 1, 2, 4, 5]), noise(rng, 1, [3])])).geometry
    assert geometry.scanned.tolist() == [True, True, True, False, True, True]


def test_a_million_identical_rows_are_refused():
    with pytest.raises(InputError, match=r"limits\.local_density"):
        stacked(np.ones((1_000_000, 5)))


def test_too_many_films_are_refused():
    with pytest.raises(InputError, match=r"limits\.films"):
        films_of(np.arange(1500) * PITCH)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e12])
def test_an_impossible_coordinate_is_named(value):
    rows = noise(np.random.default_rng(0), 20, 3)
    rows[6, 1] = value
    with pytest.raises(InputError, match="track 7 has y"):
        stack_films(tracks(rows), SETTINGS.films, SETTINGS.limits)


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_rows_are_ordered_as_numpy_orders_them(count):
    rng = np.random.default_rng(count)
    y = (rng.normal(size=count) * 10.0 ** rng.integers(-3, 8, count)).round(1).astype(np.float32)
    assert ascending(y).tolist() == np.argsort(y, kind="stable").tolist()
