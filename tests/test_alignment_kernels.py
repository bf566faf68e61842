"""Alignment's kernels against brute force, and its stored form."""

import itertools

import numpy as np
import pytest
from alignment_helpers import AFFINE, COSMICS, scan
from physics_helpers import PITCH, SETTINGS, columns, noise, stacked
from scipy.interpolate import RegularGridInterpolator

from emshower.data.alignment import corrected, grid_cell, interpolated
from emshower.formats import reco, store
from emshower.physics.alignment.banded import solve_banded
from emshower.physics.alignment.measuring import measure_alignment
from emshower.physics.alignment.partners import fill_grid, pairs_near
from emshower.physics.alignment.relation import Relation
from emshower.physics.alignment.selection import outside_clumps, rows_within
from emshower.physics.alignment.voting import _parallel_pairs
from emshower.physics.brick.films import stack_films


def two_films(seed, count, side):
    """The stack, each film's rows, and the midplane offset and kink of every pair."""
    rows = noise(np.random.default_rng(seed), count, 2, side) * [1, 1, 1, 0.2, 0.2]
    tracks = stacked(rows).base_tracks
    up, down = (np.arange(*tracks.first[film : film + 2], dtype=np.int32) for film in (0, 1))
    x, y, z, tx, ty = columns(tracks).T
    slope = tx + 1j * ty
    middle = x + 1j * y + slope * (PITCH / 2 - z)
    return tracks, up, down, middle[down] - middle[up, None], slope[down] - slope[up, None]


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_matches_a_dense_one(seed):
    rng = np.random.default_rng(seed)
    factor, targets = np.triu(np.tril(rng.normal(size=(30, 30)), 4)), rng.normal(size=(30, 2))
    matrix = factor.T @ factor + np.eye(30)
    band = np.column_stack([np.pad(np.diag(matrix, k), (0, k)) for k in range(5)])
    assert solve_banded(band, targets) == pytest.approx(np.linalg.solve(matrix, targets))


@pytest.mark.parametrize("seed", range(3))
def test_voters_meet_every_parallel_track_within_the_window(seed):
    tracks, up, down, offset, kink = two_films(seed, 1000, 5000)
    _, first, found = _parallel_pairs(tracks, up, down, PITCH, 1000.0, 0.025, np.full(len(up), 10**6))
    for voter, (start, stop) in enumerate(itertools.pairwise(first)):
        wanted = offset[voter][(abs(kink[voter]) < 0.025) & (abs(offset[voter].real) < 1000)]
        own = found[start:stop] @ [1, 1j]
        # The window's ends in y are measured on the film, so within a kink's lever of the midplane's.
        assert (abs(wanted.imag) < 980).sum() <= len(own) <= (abs(wanted.imag) < 1020).sum()
        assert all(abs(wanted - each).min() < 1.5 for each in own)
    assert first[-1] > 500


@pytest.mark.parametrize("seed", range(3))
def test_partners_are_all_the_pairs_around_the_relation(seed):
    tracks, up, down, offset, kink = two_films(seed, 3000, 1500)
    relation = Relation(np.r_[100 - 50j, 0, 0, 0, 0], np.r_[0.01j, 0, 0, 0, 0], 0j, 0j, PITCH / 2, 36.0)
    a, b, _, zone = pairs_near(tracks, up, fill_grid(tracks, down, PITCH / 2, 36.0, 1500.0), relation, 0.025)
    miss = abs(offset - (100 - 50j))
    wanted = np.argwhere((miss < 36) & (abs(kink - 0.01j) < 0.025)) + np.array([0, len(up)])
    assert len(wanted) > 50 and sorted(zip(a, b, strict=True)) == sorted(map(tuple, wanted))
    assert np.array_equal(zone == 0, miss[a, b - len(up)] < 18)


def test_a_clump_is_left_out_and_a_patch_holds_the_rest_of_its_square():
    rng = np.random.default_rng(0)
    tracks = stacked(
        np.vstack([noise(rng, 3000, 1), noise(rng, 500, 1, 60) + np.array([9000, 9000, 0, 0, 0])])
    ).base_tracks
    rows = outside_clumps(tracks, 0)
    assert (tracks.row[rows] < 3000).sum() > 2995 and (tracks.row[rows] >= 3000).sum() < 30
    inside = np.maximum(abs(tracks.x[rows] - 8000), abs(tracks.y[rows] - 7000)) <= 3000
    assert np.array_equal(rows_within(tracks, 0, rows, 8000 + 7000j, 3000.0), rows[inside])


def test_distortions_are_interpolated_bilinearly_and_extend_outwards():
    rng = np.random.default_rng(0)
    nodes, (y, x) = rng.normal(size=(1, 4, 6)), rng.uniform(-100, 600, (2, 200))
    wanted = RegularGridInterpolator((100 * np.arange(4), 100 * np.arange(6)), nodes[0])(
        (y.clip(0, 300), x.clip(0, 500))
    )
    assert interpolated(nodes, 0, grid_cell(x + 1j * y, 100.0, 4, 6)) == pytest.approx(wanted, abs=1e-4)


def test_a_result_file_holds_all_that_moves_the_tracks(tmp_path):
    stacks = [
        stack_films(scan(**COSMICS, **keys), SETTINGS.films, SETTINGS.limits)
        for keys in ({}, {**AFFINE, "distortion": 8})
    ]
    found = [measure_alignment(stack, SETTINGS.align) for stack in stacks]
    assert [bool(each.local_shift.any()) for each in found] == [False, True]
    bricks = [reco.BrickResult(k, 0, stacks[k], found[k], None) for k in range(2)]
    reco.write_reco(tmp_path / "a.h5", {}, bricks, None, store.Provenance({}, None, {}))
    for index, (tracks, geometry, *_) in enumerate(stacks):
        stored = corrected(tracks, geometry, reco.read_correction(tmp_path / "a.h5", index))
        np.testing.assert_allclose(stored[:5], corrected(tracks, geometry, found[index])[:5], atol=1e-6)
