"""Linked tracks, cbmsim, and other groups' shower libraries."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from format_helpers import NAMES, PITCH, assert_tracks, brick_frame, read, refusal, write_tree

from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, UNNAMED
from emshower.formats.foreign import read_foreign_library
from emshower.formats.tracks.cbmsim import is_charged


def test_linked_tracks_are_flattened_in_order(tmp_path):
    frame = brick_frame(1500)
    columns = {f"s.e{name.upper()}": ak.unflatten(frame[name].to_numpy(), [2, 0, 3] * 300) for name in NAMES}
    columns |= {"s.eChi2": columns["s.eX"] * 0, "sf.eX": columns["s.eX"] + 1, "trid": np.arange(900)}
    sample = read(write_tree(tmp_path / "linked_tracks.root", "tracks", columns))
    assert sample.format.startswith("FEDRA linked tracks")
    assert_tracks(sample.bricks[0].tracks, frame)
    assert not sample.bricks[0].tracks.chi2.any()


def test_rntuple_and_file_without_a_tree(tmp_path):
    frame = brick_frame()
    with uproot.recreate(tmp_path / "new.root") as file:
        file.mkrntuple("base", {name: frame[name].to_numpy() for name in NAMES})
    assert_tracks(read(tmp_path / "new.root").bricks[0].tracks, frame)
    with uproot.recreate(tmp_path / "plots.root") as file:
        file["h"] = np.histogram([1.0])
    assert "holds no tree" in refusal(tmp_path / "plots.root")


def test_charges():
    assert is_charged(np.array([11, -11, 13, 15, 211, -321, 411, 431, 521, 2212, 3112, 3222, 3334, 1000020040])).all()
    assert not is_charged(np.array([0, 12, -14, 22, 111, 130, 310, 311, 421, 2112, 3122, 3322, 50000050])).any()


def collection(prefix, names, events):
    return {
        f"{prefix}.{name}": ak.Array([[row[place] for row in event] for event in events])
        for place, name in enumerate(names.split())
    }


def point(track, pdg, film=11001, z=300.0, p=(0.1, -0.2, 1.0)):
    return (-20.0, 30.0, z, *p, track, film, pdg)


def particle(mother, pdg, energy):
    return (-20.0, 30.0, 299.0, 0.0, 0.0, energy, mother, pdg)


# A neutrino's electron with its descendants, and a muon with a soft knock-on; then a neutral pion's two photons.
PARTICLES = [
    [
        particle(*row)
        for row in [(-1, 12, 50.0), (0, 11, 20.0), (1, 22, 5.0), (2, -11, 2.0), (0, 13, 9.0), (4, 11, 0.2)]
    ],
    [],
    [particle(*row) for row in [(-1, 111, 9.0), (0, 22, 4.0), (0, 22, 5.0), (1, 11, 1.0), (2, 11, 1.0)]],
]
POINTS = [
    [
        *(point(*row) for row in [(1, 11), (2, 22), (3, -11), (-2, 11), (4, 13), (5, 11)]),
        point(-2, 11, p=(0.0, 0.0, 0.01)),
        point(3, -11, p=(1.0, 0.0, 0.0)),
    ],
    [],
    [point(3, 11, 23005, 320.0), point(4, 11, 23005, 320.1), point(-2, 11, 23005, 320.2)],
]


def cbmsim(path, repeats=1, ancestry=True):
    names = "fX fY fZ fPx fPy fPz fTrackID fDetectorID fPdgCode"
    columns = collection("EmulsionDetPoint", names, POINTS * repeats)
    if ancestry:
        columns |= collection("MCTrack", "fStartX fStartY fStartZ fPx fPy fPz fMotherId fPdgCode", PARTICLES * repeats)
    return write_tree(path, "cbmsim", columns)


def test_cbmsim_units_bricks_and_truth(tmp_path):
    sample = read(cbmsim(tmp_path / "sim.root"))
    first, second = sample.bricks
    assert (sample.rows, first.number, second.number) == (11, 11, 23)
    assert (first.rows.tolist(), second.rows.tolist()) == ([0, 2, 3, 4, 5], [8, 9, 10])
    assert_tracks(first.tracks, {"x": -2e5, "y": 3e5, "z": 3e6, "tx": 0.1, "ty": -0.2}, rtol=1e-6)
    assert first.truth.shower.tolist() == [0, 0, 0, BACKGROUND, BACKGROUND]
    np.testing.assert_allclose(np.ravel(first.truth.origins), [-2e5, 3e5, 2.99e6, 0, 0, 20, 11])
    assert second.truth.shower.tolist() == [0, 1, UNNAMED]
    assert second.truth.origins.energy.tolist() == [4, 5]
    # The tilted film's tracks slide along themselves to its middle.
    np.testing.assert_allclose(second.tracks.z, 3.201e6)
    np.testing.assert_allclose(second.tracks.x, [-199_900, -200_000, -200_100])


@pytest.mark.parametrize("ancestry", [True, False])
def test_cbmsim_keeps_events_apart_across_batches(tmp_path, ancestry):
    first = read(cbmsim(tmp_path / "sim.root", 100, ancestry)).bricks[0]
    np.testing.assert_array_equal(first.truth.shower[::5], np.arange(100))
    np.testing.assert_array_equal(first.rows[::5], 11 * np.arange(100))
    assert "limits.rows" in refusal(tmp_path / "sim.root", {"limits.rows": 1000})


def test_cbmsim_without_emulsion(tmp_path):
    assert "EmulsionDetPoint.fX" in refusal(write_tree(tmp_path / "sim.root", "cbmsim", {"n": np.arange(3)}))


LAYERS = [np.array([0, 1, 1, 2, 4, 5, 30]), np.array([2, 3, 4, 5]), np.array([0, 1])]
ORIGIN_Z = np.array([-2 * PITCH - 300.0, -1000.0, 27 * PITCH - 500.0])
DEPTH = [300.0, 1000.0, 500.0]


def foreign_rows():
    showers = []
    for number, layers in enumerate(LAYERS):
        origin = {"ele_P": number + 1.0, "ele_SX": 9e3 * number, "ele_SY": -4e3, "ele_SZ": ORIGIN_Z[number]}
        z = ORIGIN_Z[number] + DEPTH[number] + PITCH * layers
        tracks = {"SX": origin["ele_SX"] + 10 * layers, "SY": -4e3 - layers, "SZ": z, "TX": 0.25, "TY": -0.125}
        showers.append(pd.DataFrame({"signal": number, **tracks, **origin, "ele_TX": 0.5, "ele_TY": 0.0})[::-1])
    return pd.concat(showers)


def zenodo(path):
    foreign_rows().to_csv(path, index=False)


def taue(path):
    rows, counts = foreign_rows(), list(map(len, LAYERS))
    jagged = dict(zip(["BT_X", "BT_Y", "BT_Z", "BT_SX", "BT_SY"], ["SX", "SY", "SZ", "TX", "TY"], strict=True))
    scalar = {"Event_id": "signal", "ele_P": "ele_P", "ele_sx": "ele_TX", "ele_sy": "ele_TY"}
    scalar |= {f"ele_{axis}": f"ele_S{axis.upper()}" for axis in "xyz"}
    columns = {name: ak.unflatten(rows[own].to_numpy(), counts) for name, own in jagged.items()}
    write_tree(
        path, "Data", columns | {name: rows.groupby("signal")[own].first().to_numpy() for name, own in scalar.items()}
    )


@pytest.mark.parametrize("write", [zenodo, taue])
def test_foreign_library(tmp_path, write):
    write(tmp_path / "showers")
    library = read_foreign_library(tmp_path / "showers")
    layers = np.concatenate(LAYERS[:2])  # the third shower began at the brick's end
    assert (library.pitch, library.films, library.offsets.tolist()) == (PITCH, 31, [0, 7, 11])
    np.testing.assert_array_equal([library.layer, library.x, library.y], [layers, 10 * layers, -layers])
    assert ({*library.tx}, {*library.ty}, {*library.primary_tx}) == ({0.25}, {-0.125}, {0.5})
    assert (library.depth.tolist(), library.energy.tolist(), library.pdg.tolist()) == (DEPTH[:2], [1, 2], [11, 11])
    (brick,) = read(tmp_path / "showers").bricks
    np.testing.assert_array_equal(brick.truth.shower, foreign_rows().signal)
    np.testing.assert_array_equal(brick.truth.origins.z, ORIGIN_Z)


def test_brick_is_no_library(tmp_path):
    brick_frame().to_csv(tmp_path / "brick.csv")
    with pytest.raises(InputError, match="not a shower library"):
        read_foreign_library(tmp_path / "brick.csv")
