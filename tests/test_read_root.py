"""Linked tracks, and other groups' shower libraries."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from format_helpers import NAMES, PITCH, assert_tracks, brick_frame, outside_sample, read, refusal, write_tree

from emshower.data.errors import InputError
from emshower.formats.foreign import read_foreign_library


def test_linked_tracks_are_flattened_in_order(tmp_path):
    frame = brick_frame(1500)
    columns = {f"s.e{name.upper()}": ak.unflatten(frame[name].to_numpy(), [2, 0, 3] * 300) for name in NAMES}
    columns |= {"s.eChi2": columns["s.eX"] * 0, "sf.eX": columns["s.eX"] + 1, "trid": np.arange(900)}
    sample = read(write_tree(tmp_path / "linked_tracks.root", "tracks", columns))
    assert sample.format.startswith("FEDRA linked tracks")
    assert_tracks(sample.bricks[0].tracks, frame)
    assert not sample.bricks[0].tracks.chi2.any()


def test_fedras_own_linked_tracks_keep_their_plates_and_ids():
    folder = outside_sample("samples/fedra_showers")
    tags, expected = read(folder / "linked_tracks.root", tags=["trid"]).tags, pd.read_csv(folder / "track_members.csv")
    np.testing.assert_array_equal([tags["trid"], tags["plate"], tags["id"]], expected.T)


def test_rntuple_and_file_without_a_tree(tmp_path):
    frame = brick_frame()
    with uproot.recreate(tmp_path / "new.root") as file:
        file.mkrntuple("base", {name: frame[name].to_numpy() for name in NAMES})
    assert_tracks(read(tmp_path / "new.root").bricks[0].tracks, frame)
    with uproot.recreate(tmp_path / "plots.root") as file:
        file["h"] = np.histogram([1.0])
    assert "holds no tree" in refusal(tmp_path / "plots.root")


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
