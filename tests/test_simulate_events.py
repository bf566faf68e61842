"""Whole events and radiating muons in simulated bricks, and their truth in the native file."""

import h5py
import numpy as np
import pytest
from msgspec.structs import replace
from simulation_helpers import brick_of, bundled, volume

import emshower
from emshower import config
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, HADRON, MUON, NU_E, PHOTON
from emshower.formats.tracks.native import write_native
from emshower.physics.simulate import part_of
from emshower.physics.simulate.muons import place_muons

EXACT = {"efficiency": 1, "efficiency_loss": 0, "position_error": 0, "slope_error": 0, "merge_distance": 0}
BARE = {"fakes": 0, "beam_fakes": 0, "muons": 0, "response": EXACT}
BEAM = (0.03, -0.02)


def closest(tracks, rows, x, y, z):
    """How near the best of the tracks `rows` passes to a point, in the plane of the point."""
    dz = z - tracks.z[rows]
    return np.hypot(tracks.x[rows] + tracks.tx[rows] * dz - x, tracks.y[rows] + tracks.ty[rows] * dz - y).min()


def test_an_electron_and_its_vertex_tracks_leave_the_tilted_vertex():
    tracks, (shower, origins, events), *_ = brick_of(
        "train", detector="snd", scenario="lhc", neutrinos=20, beam_slope=BEAM, **BARE
    )
    assert set(abs(origins.pdg)) >= {11, PHOTON, HADRON} and not events.incoming[abs(origins.pdg) == 11].any()
    assert (events.of_track >= 0).all()
    assert (events.of_track[shower >= 0] == events.of_origin[shower[shower >= 0]]).all()
    at_vertex = np.flatnonzero((abs(origins.pdg) == 11) & (abs(origins.z - events.z[events.of_origin]) < 1))
    assert events.of_origin[at_vertex].tolist() == np.flatnonzero(abs(events.kind) == NU_E).tolist()
    assert np.median(origins.tx[at_vertex]) == pytest.approx(BEAM[0], abs=0.015)
    surplus = []
    for index in at_vertex:
        event, (x, y, z) = events.of_origin[index], (column[index] for column in origins[:3])
        first = (tracks.z > z) & (tracks.z < z + 1315)
        assert closest(tracks, first & (shower == index), x, y, z) < 2
        assert origins.energy[index] < events.energy[event] and abs(x - events.x[event]) < 0.1
        others = np.flatnonzero(first & (shower != index) & (events.of_track == event))
        surplus.append(sum(closest(tracks, [row], x, y, z) < 5 for row in others) - events.vertex_tracks[index])
    assert events.vertex_tracks[at_vertex].mean() > 3 and 0 <= np.median(surplus) <= 2  # photons may convert at once


def test_events_from_upstream_and_from_beside_the_area_are_incoming():
    keys = {"scenario": "ship", "width": 8000, "height": 8000, "margin": -1000, "upstream": 12, "neutrinos": 40}
    tracks, (shower, origins, events), *_ = brick_of("train", **keys, **BARE)
    beside = np.maximum(abs(origins.x - 4000), abs(origins.y - 4000)) > 4000
    assert beside.any() and (origins.z < 0).any() and (events.incoming == beside | (origins.z < 0)).all()
    assert 0 <= tracks.x.min() < tracks.x.max() <= 8000
    early = np.isin(shower, np.flatnonzero(origins.z < -8 * 1293))
    assert tracks.z[early].min() == 0 and tracks.z[early].max() == tracks.z.max()


def muons_through(where, **keys):
    library, scenario = bundled("snd_muons"), config.load({"detector": "snd", "simulate.scenario": "lhc"}).simulate
    pool = np.flatnonzero(~library.follows)
    return place_muons(library, pool, where, replace(scenario, **keys), np.random.default_rng(3))


def test_a_muons_shower_sits_on_its_tilted_line_and_may_come_in():
    tracks, (shower, origins, events) = muons_through(volume(60, 1315, 6000), muons=60, beam_slope=BEAM)
    assert set(origins.pdg) == {MUON} and (events.of_origin == BACKGROUND).all() and not len(events.kind)
    assert (origins.z < 0).any() and ((origins.x < 0) & (origins.z > 0)).any()
    inside = np.flatnonzero(~events.incoming)
    misses = [
        closest(tracks, (shower < 0) & (abs(tracks.z - origins.z[i]) < 1315), *(column[i] for column in origins[:3]))
        for i in inside
    ]
    assert len(inside) > 30 and np.percentile(misses, 90) < 3
    cells = np.histogramdd(np.c_[tracks.x, tracks.y, tracks.z][shower < 0], (2, 2, 2))[0]
    np.testing.assert_allclose(cells / cells.mean(), 1, atol=0.12)


def test_the_weights_give_the_rate_of_large_showers_and_the_boost_raises_it():
    library, where = bundled("snd_muons"), volume(60, 1315, 1e5)
    large = library.follows & (library.energy >= 20) & (library.depth > -59 * 1315)
    natural = library.weight[large].sum() / library.weight[~library.follows].sum()
    assert 1 / 800 < natural < 1 / 250 < large.sum() / (~library.follows).sum()
    origins = muons_through(where, muons=0.1, muon_boost=40, incoming_muons=False)[1].origins
    assert (origins.energy >= 20).sum() == pytest.approx(1000 * 40 * natural, rel=0.3)


def test_beam_fakes_crowd_towards_the_beam():
    keys = {**BARE, "beam_fakes": 5, "beam_slope": BEAM, "beam_fake_spread": 0.05}
    tracks = brick_of(showers=0, **keys).tracks
    assert len(tracks.x) / len(np.unique(tracks.z)) == pytest.approx(5 * 144, rel=0.03)
    assert np.hypot(tracks.tx - BEAM[0], tracks.ty - BEAM[1]).mean() == pytest.approx(0.05, rel=0.03)


def test_only_a_scenario_that_asks_draws_from_the_tail():
    library = bundled("snd_showers")
    assert library.energy[part_of(library, "train")].max() <= 120 and library.energy.max() == pytest.approx(2000)
    brick = brick_of("train", detector="snd", tail=True, min_energy=500, showers=1, **BARE)
    assert brick.truth.origins.energy[0] > 500


@pytest.fixture
def two_bricks():
    keys = {"scenario": "pions", "width": 12000, "height": 12000, "showers": 2, "hadrons": 3, "fakes": 0.1}
    return [brick_of(name=str(number), neutrinos=number, **keys)._replace(number=number) for number in (2, 5)]


def test_the_native_file_keeps_the_events(tmp_path, two_bricks):
    write_native(tmp_path / "a.h5", two_bricks, {})
    for read, made in zip(emshower.load_tracks(tmp_path / "a.h5"), two_bricks, strict=True):
        assert len(made.truth.events.kind) == 5 + made.number
        np.testing.assert_equal(read.truth, made.truth)


@pytest.mark.parametrize(("values", "message"), [([0], "showers/event is missing or not as long"), (None, "brick 2")])
def test_events_that_do_not_fit_are_named(tmp_path, two_bricks, values, message):
    write_native(tmp_path / "a.h5", two_bricks, {})
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        old = file.pop("showers/event")[:]
        file["showers/event"] = values or old + 50
    with pytest.raises(InputError, match=message):
        emshower.load_tracks(tmp_path / "a.h5")


def test_an_event_library_that_is_too_shallow_is_named():
    with pytest.raises(InputError, match=r"simulate\.upstream"):
        brick_of(scenario="ship", upstream=30)
