"""Files of selected tracks: an unstated selection withholds the energies, and a stated one restores them."""

import numpy as np
import pytest
from format_helpers import outside_sample
from physics_helpers import PITCH, columns, noise, stacked
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import emshower
from emshower.data.errors import InputError
from emshower.data.tracks import Brick
from emshower.physics.selection.partners import nearest
from emshower.physics.simulate.tables import take_tracks


@pytest.mark.parametrize("seed", range(3))
def test_the_nearest_partner_is_that_of_brute_force(seed):
    tracks = stacked(noise(np.random.default_rng(seed), 600, 2, side=1000) * [1, 1, 1, 0.2, 0.2]).base_tracks
    first, second = np.split(columns(tracks), [tracks.first[1]])
    offset = (second[:, :2] - first[:, None, :2]) / (PITCH / 2) - second[:, 3:] - first[:, None, 3:]
    mismatch = np.sqrt((offset**2 + (second[:, 3:] - first[:, None, 3:]) ** 2).sum(axis=2))
    found, gap = nearest(tracks, np.arange(len(first)), np.ones(len(first), np.int64), 0.1)
    near = mismatch.min(axis=1) < 0.1
    assert 0.2 < near.mean() < 0.9
    np.testing.assert_array_equal(found, np.where(near, len(first) + mismatch.argmin(axis=1), -1))
    np.testing.assert_allclose(gap[near], mismatch.min(axis=1)[near], atol=1e-5)


def in_tracks(tracks, _):
    """Three segments or more, by another tracker than the package's: box cuts, across one hole, with branching."""
    film, pairs = np.unique(tracks.z, return_inverse=True)[1], []
    for gap in (1, 2):
        half = gap * (tracks.z.max() - tracks.z.min()) / film.max() / 2
        ahead, behind = (
            np.array([tracks.x + step * tracks.tx, tracks.y + step * tracks.ty, tracks.tx, tracks.ty, at]).T
            / [25 * gap, 25 * gap, 0.04, 0.04, 0.1]
            for step, at in ((half, film + gap), (-half, film))
        )
        distance, partner = cKDTree(behind).query(ahead, p=np.inf, distance_upper_bound=1)
        pairs.append(np.array([np.arange(len(film)), partner])[:, np.isfinite(distance)])
    links = np.hstack(pairs)
    track = connected_components(coo_matrix((np.ones(links.shape[1]), links), (len(film),) * 2), directed=False)[1]
    return np.bincount(track)[track] >= 3


def in_cores(tracks, truth):
    x, y, z, tx, ty = (column[truth.shower] for column in truth.origins[:5])
    distance = np.hypot(tracks.x - x - tx * (tracks.z - z), tracks.y - y - ty * (tracks.z - z))
    core = (distance < 20 + 0.03 * (tracks.z - z)) & (np.hypot(tracks.tx - tx, tracks.ty - ty) < 0.1)
    return core | (truth.shower < 0)


SELECTIONS = {
    "min_segments": (in_tracks, {"min_segments": 3}),
    "cone": (in_cores, {"cone": 0.03, "max_angle": 0.1}),
    "max_slope": (lambda tracks, _: np.hypot(tracks.tx, tracks.ty) < 0.2, {"max_slope": 0.2}),
}


@pytest.fixture(scope="module")
def bricks():
    return emshower.simulate(
        "tiny", config={"simulate": {"bricks": 4, "showers": 10, "width": 25_000, "height": 25_000}}
    )


def selected(brick, key):
    return Brick(*take_tracks(brick.tracks, brick.truth, SELECTIONS[key][0](brick.tracks, brick.truth)))


@pytest.mark.slow
@pytest.mark.parametrize("key", SELECTIONS)
def test_an_unstated_selection_keeps_the_showers_and_withholds_their_energies(bricks, trained_run, key):
    model = emshower.load_model(trained_run.out / "model")
    assert "selection" not in emshower.reconstruct(bricks[0], model).verdict
    result = emshower.reconstruct(brick := selected(bricks[0], key), model)
    assert f"selection.{key}" in result.verdict and len(result.showers.x) >= 7
    assert np.isnan([result.showers.energy, result.showers.energy_error]).all()
    kept = emshower.reconstruct(brick, model, config={"selection.check": False, "showers.check_detector": False})
    assert "may be wrong" in kept.verdict and np.isfinite(kept.showers.energy).all()
    with pytest.raises(InputError, match="contradicts"):
        emshower.reconstruct(brick, model, config={"selection": SELECTIONS[key][1]})


@pytest.mark.slow
@pytest.mark.parametrize("key", ["min_segments", "cone"])
def test_a_stated_selection_gives_the_right_energies(bricks, key):
    own = [selected(brick, key) for brick in bricks]
    model = emshower.calibrate(own[0], {"selection": SELECTIONS[key][1], "calibrate.showers": 60, "detector": "opera"})
    results = [emshower.reconstruct(brick, model) for brick in own]
    figures = emshower.evaluate(own, results)
    assert not any("selection" in result.verdict for result in results)
    assert figures["found"] > 0.8 and abs(figures["energy_bias"]) < 0.2
    if key == "cone":
        assert "selection.cone, radius or max_angle says it lacks" in emshower.reconstruct(bricks[0], model).verdict


def test_operas_published_showers_are_known_to_be_cores():
    (brick,) = emshower.load_tracks(outside_sample("reference/opera_nue/11220031747_ShowerTracks.csv"))
    assert brick.cores_only
