"""Placing library particles, scanning them, and whole simulated bricks."""

import numpy as np
import pytest
from msgspec.structs import replace
from simulation_helpers import PERFECT, brick_of, bundled, volume

from emshower import config
from emshower.data.errors import InputError
from emshower.data.library import Libraries
from emshower.data.tracks import BACKGROUND, Tracks, Truth
from emshower.physics.simulate import draw_films, fill_brick, measure, part_of, place_showers
from emshower.physics.simulate.muons import place_muons
from emshower.physics.simulate.scanning import hidden_tracks

DETECTORS = {"snd": "snd", "lhc": "snd", "raw": "snd", "faser": "faser"}


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def placed(where, count=150, seed=0):
    library, rng = bundled("opera_showers"), np.random.default_rng(seed)
    return place_showers(library, np.arange(count), where, rng, margin=2e5, start_films=(2, 6))


def muon_flux(density, showers):
    return replace(config.load().simulate, muons=density, muon_showers=showers, muon_shower_tracks=20)


def miss(tracks, rows, x, y, z):
    """How far the tracks `rows` pass from a point, in the plane of the point."""
    dz = z - tracks.z[rows]
    return np.hypot(tracks.x[rows] + tracks.tx[rows] * dz - x, tracks.y[rows] + tracks.ty[rows] * dz - y)


def first_rows(tracks, truth):
    """Of each shower, the track of its first film that points best at its origin, and by how much it misses."""
    for shower, (x, y, z, *_) in enumerate(zip(*truth.origins, strict=True)):
        rows = np.flatnonzero(truth.shower == shower)
        rows = rows[tracks.z[rows] == tracks.z[rows].min()]
        yield rows[miss(tracks, rows, x, y, z).argmin()], miss(tracks, rows, x, y, z).min()


@pytest.mark.parametrize(("pitch", "spread"), [(1293, 0), (1360, 20)])
def test_showers_start_at_their_origins(rng, pitch, spread):
    where = volume(films=70)._replace(film_z=np.cumsum(rng.normal(pitch, spread, 70)).astype(np.float32) - 9e4)
    tracks, truth = placed(where)
    origins, (rows, distance) = truth.origins, map(np.array, zip(*first_rows(tracks, truth), strict=True))
    assert len(tracks.x) == bundled("opera_showers").offsets[150]
    assert np.isin(tracks.z, where.film_z).all()
    assert np.percentile(distance, 80) < 5
    assert np.median(np.hypot(tracks.tx[rows] - origins.tx, tracks.ty[rows] - origins.ty)) < 0.002
    lead, photon = tracks.z[rows] - origins.z, origins.pdg == 22
    np.testing.assert_allclose(lead[photon], pitch / 2, atol=3 * spread + 0.1)
    assert 100 < lead[~photon].min() < 250 and 1050 < lead[~photon].max() < pitch
    assert min(origins.x.min(), origins.y.min()) > 1.9e5


def test_a_wider_pitch_keeps_continuations_in_line(rng):
    library = bundled("opera_muons")
    tracks, _ = place_muons(library, [0], volume(pitch=1400), muon_flux(3e-6, showers=True), rng)
    rows = np.arange(40)
    assert np.median(miss(tracks, rows, tracks.x[rows + 1], tracks.y[rows + 1], tracks.z[rows + 1])) < 4


def test_a_lost_film_removes_its_tracks_and_moves_no_other():
    whole = volume()
    holed = whole._replace(film_z=np.where(np.isin(np.arange(58), (4, 20, 21)), np.nan, whole.film_z))
    (before, truth), (after, same) = placed(whole), placed(holed)
    np.testing.assert_allclose(after.x, before.x[np.isin(before.z, holed.film_z)], atol=0.1)
    np.testing.assert_allclose(same.origins.z, truth.origins.z, atol=0.01)


def test_steep_muons_fill_a_small_volume_evenly(rng):
    library = bundled("opera_muons")
    pool = part_of(library, "train")
    tracks, truth = place_muons(library, pool, volume(side=1e4), muon_flux(40, showers=False), rng)
    cells = np.histogramdd(np.c_[tracks.x, tracks.y, tracks.z], (2, 2, 2))[0]
    np.testing.assert_allclose(cells / (25 * 29), 40, rtol=0.1)
    assert (truth.shower == BACKGROUND).all()


def test_a_muons_shower_starts_on_the_muon_which_stays_background(rng):
    library, where = bundled("snd_muons"), volume(60, 1315, side=2e5)
    tracks, truth = place_muons(library, part_of(library, "test"), where, muon_flux(0.02, showers=True), rng)
    origins = truth.origins
    assert len(origins.x) > 10 and set(origins.pdg) == {13} and origins.energy.min() >= 0.5
    assert np.bincount(truth.shower[truth.shower >= 0]).min() >= 20
    misses = []
    for shower, (x, y, z, *_) in enumerate(zip(*origins, strict=True)):
        own = np.flatnonzero((truth.shower == BACKGROUND) & (abs(tracks.z - z) < 1315))
        misses.append(miss(tracks, own, x, y, z).min())
        rows = truth.shower == shower
        assert tracks.z[rows].min() > z
        assert np.median(np.hypot(tracks.x[rows] - x, tracks.y[rows] - y)) < 5000
    assert np.percentile(misses, 90) < 3 and max(misses) < 30  # a photon leaves the line a little before it converts


@pytest.mark.parametrize("distance", [0.5, 2, 30])
def test_close_tracks_merge_as_by_brute_force(rng, distance):
    x, y = rng.uniform(-12 * distance, 12 * distance, (2, 900)).astype(np.float32)
    z, (tx, ty) = rng.integers(0, 2, 900).astype(np.float32), rng.normal(0, 0.006, (2, 900)).astype(np.float32)
    close = (np.hypot(x - x[:, None], y - y[:, None]) < distance) & (z == z[:, None])
    close &= np.hypot(tx - tx[:, None], ty - ty[:, None]) < 0.01
    expected = np.tril(close, -1).any(axis=1)
    assert 100 < expected.sum() < 800
    np.testing.assert_array_equal(hidden_tracks(Tracks(x, y, z, tx, ty), distance, 0.01), expected)


@pytest.mark.parametrize("slope", [0, 0.4])
def test_efficiency_and_resolution_follow_the_response(rng, slope):
    zero = np.zeros(40_000, np.float32)
    response = replace(PERFECT, efficiency=0.9, efficiency_loss=0.5, position_error=2, slope_error=0.003)
    tracks, truth = measure(Tracks(zero, zero, zero, zero, zero + slope), Truth(zero.astype(np.int32)), response, rng)
    assert len(truth.shower) / len(zero) == pytest.approx(0.9 - 0.5 * slope, abs=0.01)
    spreads = [column.std() for column in (tracks.x, tracks.y, tracks.tx, tracks.ty)]
    np.testing.assert_allclose(spreads, [2, 2, 0.003, 0.003 * (1 + 4 * slope)], rtol=0.03)


def test_nothing_but_chi2_tells_a_fake_from_a_shower_track():
    tracks, truth, *_ = brick_of(fakes=5, muons=0, showers=10, chi2=True, response={"acceptance": 0.3})
    signal, slope = truth.shower >= 0, np.hypot(tracks.tx, tracks.ty)
    assert (~signal).sum() == pytest.approx(5 * 144 * 57, rel=0.02)
    assert all(0.29 < slope[rows].max() <= 0.3 for rows in (signal, ~signal))
    assert np.median(slope[~signal]) == pytest.approx(0.3 / np.sqrt(2), rel=0.02)
    assert np.median(tracks.chi2[signal]) < 1.1 < 1.8 < np.median(tracks.chi2[~signal]) < tracks.chi2.max() <= 3
    film = tracks.z == np.float32(30 * 1293)
    assert np.flatnonzero(signal[film]).mean() / film.sum() == pytest.approx(0.5, abs=0.2)
    assert all(column.dtype == np.float32 for column in tracks)


def test_the_films_truth_undoes_the_damage(rng):
    keys = {
        "scenario": "tiny",
        "lost_films": 5,
        "pitch_spread": 15,
        "shift": 30,
        "rotation": 1e-3,
        "slope_offset": 3e-3,
    }
    scenario = config.load({"simulate": {**keys, "muons": 0}}).simulate
    films = draw_films(scenario, 1293, rng)
    level = films._replace(**dict.fromkeys(("dx", "dy", "rotation", "dtx", "dty"), np.zeros(57)))
    moved, true = (
        fill_brick(each, scenario, Libraries(bundled("opera_showers")), "test", np.random.default_rng(1)).tracks
        for each in (films, level)
    )
    assert films.lost.sum() == 5 and np.unique(moved.z).tolist() == films.z[~films.lost].tolist()
    assert (np.diff(films.z).std(), films.dx.std()) == pytest.approx((15, 30), rel=0.3)
    film, centre = np.searchsorted(films.z, moved.z), 6000 + 6000j
    back = np.exp(-1j * films.rotation[film])
    at = (moved.x + 1j * moved.y - (films.dx + 1j * films.dy)[film] - centre) * back + centre
    np.testing.assert_allclose(at, true.x + 1j * true.y, atol=0.01)
    slope = (moved.tx + 1j * moved.ty - (films.dtx + 1j * films.dty)[film]) * back
    np.testing.assert_allclose(slope, true.tx + 1j * true.ty, atol=1e-6)


def test_flaws_of_the_films_have_their_sizes_and_leave_the_tracks_the_same():
    true = brick_of(fakes=5).tracks
    film = np.searchsorted(np.unique(true.z), true.z)

    def moved(**flaw):
        tracks = brick_of(fakes=5, **flaw).tracks
        return tracks.x - true.x + 1j * (tracks.y - true.y)

    np.testing.assert_allclose(abs(moved(slip=700, slip_film=9)), 700 * (film >= 9), atol=0.01)
    assert moved(distortion=5).real.std() == pytest.approx(5, rel=0.1)
    assert (abs(moved(z_error=30)) ** 2).mean() == pytest.approx(30**2 * (true.tx**2 + true.ty**2).mean(), rel=0.4)
    gaps = np.diff(np.unique(brick_of(pitch_alternation=0.22).tracks.z))
    assert gaps == pytest.approx(np.resize([1.22, 0.78], len(gaps)) * 1293, abs=0.1)


def test_a_brick_depends_on_its_name_and_roles_share_no_shower():
    np.testing.assert_array_equal(brick_of(name="a").tracks.x, brick_of(name="a").tracks.x)
    assert brick_of(name="a").tracks.x[0] != brick_of(name="b").tracks.x[0]
    train, test = (set(brick_of(role, showers=300, muons=0).truth.origins.energy) for role in ("train", "test"))
    assert len(train) == len(test) == 300 and not train & test


@pytest.mark.parametrize("name", sorted(config.load().scenarios))
def test_every_scenario_makes_a_brick(name):
    tracks, truth, *_ = brick_of(detector=DETECTORS.get(name, "opera"), scenario=name, width=1500, height=1500)
    assert len(tracks.x) == len(truth.shower) > 0 and np.isfinite(tracks[:5]).all()
    assert (truth.shower.max() >= 0) == (name != "empty") and truth.shower.max() < len(truth.origins.x)


def test_a_brick_may_hold_nothing():
    assert len(brick_of(showers=0, fakes=0, muons=0).tracks.x) == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scenario": "curse"}, "known: base"),
        ({"fake": 1}, "did you mean simulate.fakes"),
        ({"lost_films": 56}, "lost_films"),
        ({"pitch_spread": 900}, "pitch_spread"),
        ({"min_energy": 900}, "no particle within the limits"),
        ({"films": 80}, "muon library of 80 films"),
    ],
)
def test_impossible_settings_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        brick_of(**keys)
