import numpy as np
import pytest
from physics_helpers import PITCH, columns, line, muons, noise, stacked
from simulation_helpers import brick_of

from emshower.data.errors import InputError
from emshower.data.stack import BaseTracks
from emshower.physics.brick import duplicates, precision
from emshower.physics.compute import kernels


def again(rng, rows, position=0.3, slope=0.001, z=0.0):
    return rows + rng.normal(0, [position, position, z, slope, slope], rows.shape)


def in_bands(rows):
    return (rows[:, 0] % 2000 < 200) | (rows[:, 1] % 1500 < 150)


def times_kept(rows, particle):
    return np.bincount(particle[stacked(rows).base_tracks.row], minlength=particle.max() + 1)


def crowded_films(rng):
    """Two films with a core that has more pairs than tracks, and their tracks' offsets and kinks by brute force."""
    rows = np.vstack([noise(rng, 500, 2, 900), rng.normal(0, [6, 6, 0, 0.01, 0.01], (200, 5))]) - [300, 300, 0, 0, 0]
    film = np.rint(rows[:, 2] / PITCH)
    order = np.lexsort((rows[:, 1], film))
    rows, film = np.float32(rows + rng.normal(0, [0, 0, 2, 0, 0], rows.shape))[order], film[order]
    first = np.searchsorted(film, [0, 1, 2])
    tracks = BaseTracks(*rows.T.copy(), np.empty(0, np.float32), order.astype(np.int32), first)
    dx, dy, dz, dtx, dty = np.moveaxis(rows[None] - rows[:, None], 2, 0)
    offset = np.minimum(np.hypot(dx, dy), np.hypot(dx - rows[:, 3:4] * dz, dy - rows[:, 4:5] * dz))
    others = (film[None] == film[:, None]) & ~np.eye(len(rows), dtype=bool)
    return tracks, offset, np.where(others, np.hypot(dtx, dty), np.inf), np.maximum(abs(dx), abs(dy))


@pytest.mark.parametrize("seed", range(3))
def test_possible_doubles_match_brute_force(seed):
    tracks, offset, kink, _ = crowded_films(np.random.default_rng(seed))
    pairs, partners, crowding = duplicates.possible_doubles(tracks, precision.Precision(8.0, 0.02, 26.0, 2))
    offset, kink = offset / 8, kink / 0.02
    later, earlier = np.nonzero(np.tril((offset < 1) & (kink < 1)))
    assert len(later) > len(tracks.x)
    order = np.lexsort((pairs.a, pairs.b))
    assert np.array_equal(pairs.a[order], earlier) and np.array_equal(pairs.b[order], later)
    assert np.allclose(pairs.chi2[order], precision.SIGMAS**2 * (offset**2 + kink**2)[later, earlier], rtol=1e-4)
    assert np.array_equal(partners, np.bincount(np.r_[later, earlier], minlength=len(tracks.x)))
    beside = np.tril((offset >= 1) & (offset < 3) & (kink < 1)) * np.exp(-0.5 * (precision.SIGMAS * kink) ** 2)
    assert np.allclose(crowding, beside.sum(axis=0) + beside.sum(axis=1), rtol=1e-4)


def test_lone_tracks_match_brute_force():
    tracks, offset, kink, apart = crowded_films(np.random.default_rng(0))
    lone = precision.lone_tracks(tracks, len(tracks.x))
    near = (apart < precision.LONE_DISTANCE) & (kink < precision.LONE_KINK)
    assert len(lone.track) > 20
    assert np.array_equal(lone.track, np.flatnonzero(np.isin(near.sum(axis=1), [1, 2, 3])))
    assert np.allclose(np.sort(lone.offset), np.sort(np.where(near, offset, np.inf)[lone.track])[:, :3], rtol=1e-4)


@pytest.mark.parametrize(("position", "slope", "z"), [(0.1, 0.0003, 0), (0.3, 0.001, 5), (2, 0.004, 0)])
@pytest.mark.parametrize("share", [0.04, 1])
def test_doubles_count_once(position, slope, z, share):
    rng = np.random.default_rng(0)
    rows = noise(rng, 20_000, 10)
    twice = np.flatnonzero(rng.random(len(rows)) < share)
    kept = times_kept(np.vstack([rows, again(rng, rows[twice], position, slope, z)]), np.r_[:20_000, twice])
    assert kept.min() == 1
    assert np.count_nonzero(kept > 1) < 0.01 * len(twice)


def test_views_and_cells_may_differ_in_precision():
    rng = np.random.default_rng(0)
    rows = noise(rng, 20_000, 10)
    every = np.vstack([rows, again(rng, rows[:3000]), again(rng, rows[3000:3300], 2, 0.004)])
    kept = times_kept(every, np.r_[:20_000, :3300])
    assert kept.min() == 1
    assert np.count_nonzero(kept > 1) < 10


def test_a_real_pair_outside_the_bands_stays_a_pair():
    rng = np.random.default_rng(0)
    rows, pairs = noise(rng, 40_000, 10), noise(rng, 10, 10)
    pairs[:, :2] = np.arange(10)[:, None] * [2000, 1500] + [1100, 800]
    twice = np.flatnonzero(in_bands(rows))
    every = np.vstack([rows, pairs, again(rng, pairs), again(rng, rows[twice])])
    kept = times_kept(every, np.r_[:40_020, twice])
    assert kept[40_000:].tolist() == [1] * 20
    assert np.count_nonzero(kept != 1) < 0.01 * len(twice)


def test_a_real_pair_whose_tracks_are_both_doubled_stays_a_pair():
    rng = np.random.default_rng(0)
    rows = noise(rng, 10_000, 10)
    rows = np.vstack([rows, rows[:10] + np.array([4, 0, 0, 0.008, 0])])
    kept = times_kept(np.vstack([rows, again(rng, rows, 1, 0.002)]), np.r_[:10_010, :10_010])
    assert (kept[:10] + kept[10_000:]).tolist() == [2] * 10


def test_a_beam_a_core_and_a_pair_that_never_opens_are_left_alone():
    rng = np.random.default_rng(0)
    beam = np.vstack([muons(rng, 4000, range(5), side=2000, slope=0.003), noise(rng, 400, 5, 2000)])
    core = np.vstack([noise(rng, 2000, 5), rng.normal([900, 900, 0, 0, 0], [15, 15, 0, 0.01, 0.01], (1500, 5))])
    pair = np.vstack([noise(rng, 500, 57), *(line(rng, range(57), 5000, 5000, error=0.3) for _ in range(2))])
    assert [len(stacked(rows).duplicates) for rows in (beam, core, pair)] == [0, 0, 0]


def test_showers_with_perfect_two_track_resolution_and_no_background_are_left_alone():
    response = {"efficiency": 1, "merge_distance": 0, "position_error": 0.3, "slope_error": 0.001}
    brick = brick_of(showers=40, fakes=0, muons=0, response=response)
    assert len(stacked(np.column_stack(brick.tracks[:5])).duplicates) == 0


def test_order_threads_and_exact_repeats_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    rows = noise(rng, 10_000, 10)
    rows = np.vstack([rows, again(rng, rows[:3000]), again(rng, rows[:500]), again(rng, rows[:500])])
    monkeypatch.setattr(kernels, "_threads", 1)
    plain = stacked(rows)
    monkeypatch.setattr(kernels, "_threads", 3)
    rows = rng.permutation(np.vstack([rows, rows[:1000]]))
    stack = stacked(rows)
    assert np.array_equal(columns(stack.base_tracks), columns(plain.base_tracks))
    assert np.array_equal(stack.base_tracks.film(), np.rint(stack.base_tracks.z / PITCH))
    left_out, kept = stack.duplicates.T
    assert np.array_equal(np.sort(np.r_[left_out, stack.base_tracks.row]), np.arange(len(rows)))
    assert np.isin(kept, stack.base_tracks.row).all()
    assert np.abs(rows[left_out] - rows[kept]).max() < 3
    assert len(left_out) == pytest.approx(5000, abs=10)


def test_simulated_views_list_tracks_again_and_stacking_undoes_it():
    brick = brick_of(chi2=True, views={"overlap": 60, "width": 600, "height": 400})
    x, y = brick.tracks.x, brick.tracks.y
    stack = stacked(np.column_stack(brick.tracks[:5]))
    assert len(x) / len(stack.base_tracks.x) == pytest.approx(1.1 * 1.15, rel=0.02)
    left_out, kept = stack.duplicates.T
    assert np.mean(((x[kept] + 3) % 600 < 66) | ((y[kept] + 3) % 400 < 66)) > 0.995
    assert np.mean(brick.truth.shower[left_out] == brick.truth.shower[kept]) > 0.999
    assert np.mean(brick.tracks.chi2[left_out] != brick.tracks.chi2[kept]) > 0.999
    with pytest.raises(InputError, match=r"views\.overlap"):
        brick_of(views={"overlap": 1000})
