"""What columns mean: published layouts, mappings, units, truth and origins."""

import numpy as np
import pandas as pd
import pytest
from format_helpers import (
    NAMES,
    assert_tracks,
    brick_frame,
    contest,
    origins,
    outside_sample,
    read,
    refusal,
    settings,
    tracks_of,
)

from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, UNNAMED, Brick, Truth
from emshower.formats.origins import origins_of, read_origins
from emshower.formats.sources import sample_files
from emshower.formats.tracks import sample_from
from emshower.formats.tracks.native import write_native

FRAME = brick_frame()
SHOWER = np.arange(len(FRAME)) % 4 - 1


def test_interleaved_bricks_remember_their_rows():
    numbers = np.random.default_rng(0).choice([230.0, 7.0, 12.0], len(FRAME))
    frame = contest(FRAME).assign(data_ind=numbers)
    frame["event_id"] += np.where(frame.signal > 0, numbers * 100, 0)
    sample = sample_from(frame, *settings())
    assert [brick.number for brick in sample.bricks] == [7, 12, 230]
    for brick in sample.bricks:
        np.testing.assert_array_equal(brick.rows, np.flatnonzero(numbers == brick.number))
        assert_tracks(brick.tracks, FRAME.iloc[brick.rows])
        np.testing.assert_array_equal(brick.truth.shower, SHOWER[brick.rows])


def test_arrays_are_checked_and_not_copied():
    arrays = {name: FRAME[name].to_numpy().copy() for name in NAMES}
    assert np.shares_memory(sample_from(arrays, *settings()).bricks[0].tracks.x, arrays["x"])
    assert_tracks(sample_from(FRAME.to_records(), *settings()).bricks[0].tracks, FRAME)
    for bad, cause in [
        (arrays | {"x": np.zeros((300, 2))}, "shape"),
        (arrays | {"x": ["a"] * 300}, "plain numbers"),
        (arrays | {"brick": np.full(300, 1.5)}, "whole number"),
        (FRAME.to_numpy(), "no column names"),
    ]:
        with pytest.raises(InputError, match=cause):
            sample_from(bad, *settings())


def test_sx_is_a_position_beside_sz_and_a_slope_otherwise():
    for names in (["SX", "SY", "SZ", "TX", "TY"], ["X", "Y", "Z", "SX", "SY"]):
        assert_tracks(sample_from(FRAME.set_axis(names, axis=1), *settings()).bricks[0].tracks, FRAME)


def test_signal_is_a_flag_or_an_id_and_never_guessed():
    def shower(frame, overrides=None):
        return sample_from(frame, *settings(overrides)).bricks[0].truth.shower

    flags = np.arange(300) % 2
    np.testing.assert_array_equal(shower(FRAME.assign(signal=flags)), np.where(flags, UNNAMED, BACKGROUND))
    zenodo = FRAME.set_axis(["SX", "SY", "SZ", "TX", "TY"], axis=1).assign(signal=flags, numtracks=150)
    np.testing.assert_array_equal(shower(zenodo), flags)
    with pytest.raises(InputError, match=r"input\.columns\.shower=signal"):
        shower(FRAME.assign(signal=SHOWER))
    np.testing.assert_array_equal(shower(FRAME.assign(signal=SHOWER), {"input.columns.shower": "signal"}), SHOWER)
    assert sample_from(FRAME.assign(signal=SHOWER), *settings({"input.columns.signal": "none"})).bricks[0].truth is None


def scaled(factor, names="xyz"):
    return FRAME.astype(float).assign(**{name: FRAME[name].astype(float) * factor for name in names})


@pytest.mark.parametrize(("unit", "factor"), [("mm", 1e-3), ("cm", 1e-4), ("m", 1e-6), ("nm", 1e3)])
def test_other_lengths_are_named_and_then_converted(tmp_path, unit, factor):
    path = tmp_path / "brick.csv"
    scaled(factor).to_csv(path, index=False)
    assert f"seem to be in {unit};" in refusal(path)
    assert_tracks(read(path, {"input.length_unit": unit}).bricks[0].tracks, FRAME)
    scaled(factor).rename(columns={name: f"{name} [{unit}]" for name in "xyz"}).to_csv(path, index=False)
    assert_tracks(read(path).bricks[0].tracks, FRAME)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (scaled(1 / 1293, "z"), "plate numbers"),
        (scaled(1e-3, "xy"), "x and y span only"),
        (scaled(1e3, ["tx", "ty"]), "input.slope_unit"),
        (FRAME.rename(columns={"tx": "tx [rad]"}), "angles or slopes"),
        (FRAME.rename(columns={"x": "x [inch]"}), "'inch'"),
        (FRAME.assign(x=FRAME.x + 1e9), "subtract"),
    ],
)
def test_mixed_units_are_named(frame, cause):
    with pytest.raises(InputError, match=cause):
        sample_from(frame, *settings())


@pytest.mark.parametrize(
    "frame",
    [FRAME[:1], FRAME[:10], FRAME[FRAME.z != -1293], FRAME.assign(z=FRAME.tx * 5), pd.concat([FRAME[:1]] * 500)],
    ids=["one track", "ten tracks", "lost film", "one film with scatter", "identical rows"],
)
def test_odd_bricks_in_micrometres_pass(frame):
    assert_tracks(sample_from(frame, *settings()).bricks[0].tracks, frame)


def test_mapping_with_units_spares_a_runs_other_files(tmp_path):
    own = scaled(1e-3).assign(tx=np.arctan(FRAME.tx) * 1e3, ty=np.arctan(FRAME.ty) * 1e3)
    own.set_axis(list("uvwab"), axis=1).to_parquet(tmp_path / "own")
    mapping = {f"input.columns.{role}": name for role, name in zip(NAMES, "UVWAB", strict=True)}
    mapping |= {"input.length_unit": "mm", "input.slope_unit": "mrad"}
    assert_tracks(read(tmp_path / "own", mapping).bricks[0].tracks, FRAME, atol=1e-6)
    write_native(tmp_path / "native", [Brick(tracks_of(FRAME))], {})
    contest(FRAME).to_csv(tmp_path / "kaggle", index_label="index")
    for kind in ("native", "kaggle"):
        assert_tracks(read(tmp_path / kind, mapping).bricks[0].tracks, FRAME)
    assert "input.columns.chi2" in refusal(tmp_path / "own", mapping | {"input.columns.chi2": "quality"})


def test_native_file_in_millimetres_is_converted_with_its_origins(tmp_path):
    write_native(tmp_path / "mm.h5", [Brick(tracks_of(scaled(1e-3)), Truth(SHOWER, origins(3)))], {})
    assert "seem to be in mm" in refusal(tmp_path / "mm.h5")
    (brick,) = read(tmp_path / "mm.h5", {"input.length_unit": "mm"}).bricks
    assert_tracks(brick.tracks, FRAME, rtol=3e-7)
    np.testing.assert_array_equal([brick.truth.origins.z, brick.truth.origins.tx], [[2e3, 3e3, 4e3], [3, 4, 5]])


def test_units_apply_to_an_own_table_that_resembles_kaggles():
    frame = FRAME.assign(tx=np.arctan(FRAME.tx), ty=np.arctan(FRAME.ty)).reset_index()
    assert_tracks(sample_from(frame, *settings({"input.slope_unit": "rad"})).bricks[0].tracks, FRAME, atol=1e-6)


def test_a_brick_for_every_row_is_refused():
    with pytest.raises(InputError, match=r"input\.columns\.brick"):
        sample_from(brick_frame(30_000).assign(brick=np.arange(30_000)), *settings())


def test_codalab_with_and_without_its_solution(tmp_path):
    data, solution = tmp_path / "train.data", tmp_path / "train.solution"
    numbers = np.arange(300) // 150 + 1
    np.savetxt(data, np.c_[numbers, FRAME])
    assert read(data).bricks[0].truth is None
    np.savetxt(solution, np.c_[numbers, np.arange(300) % 3 + 5], fmt="%d")
    assert sample_files(data) == [data, solution]
    second = read(data).bricks[1]
    assert second.number == 2
    assert_tracks(second.tracks, FRAME[150:])
    np.testing.assert_array_equal(second.truth.shower, np.arange(150) % 3)
    np.savetxt(solution, np.c_[numbers, numbers][1:], fmt="%d")
    with pytest.raises(InputError, match="299 rows for 300"):
        read(data)


def test_opera_columns():
    frame = FRAME.set_axis(["posX", "posY", "posZ", "slopeXZ", "slopeYZ"], axis=1).assign(trType=12)
    sample = sample_from(frame, *settings())
    assert sample.format.startswith("OPERA")
    assert_tracks(sample.bricks[0].tracks, FRAME)


def test_opera_open_data_as_published():
    paths = sorted(outside_sample("reference/opera_nue").glob("*_ShowerTracks.csv"))
    assert paths
    for path in paths:
        columns = np.loadtxt(path, np.float32, delimiter=",", skiprows=1).T[1:]
        assert_tracks(read(path).bricks[0].tracks, dict(zip(NAMES, columns, strict=True)))


def test_origins_from_kaggle_and_from_a_plain_table(tmp_path):
    path = tmp_path / "origins.csv"
    path.write_text("event_id,P,X,Y,Z,TX,TY\n9,4.5,100,200,300,0.1,-0.2\n")
    np.testing.assert_array_equal(np.ravel(origins_of(read_origins(path), 5)), [100, 200, 300, 0.1, -0.2, 4.5, 0])
    path.write_text("x [mm];y;z;tx;ty;brick;energy [MeV]\n1;2;3;0;0;7;500\n4;5;6;0;0;2;\n7;8;9;0;0;7;900\n")
    found = read_origins(path)
    np.testing.assert_allclose([found[7].x, found[7].energy], [[1000, 7000], [0.5, 0.9]])
    assert np.isnan(origins_of(found, 2).energy).all()
    assert len(origins_of(found, 3).x) == 0
    path.write_text("x,y,z\n1,2,3\n")
    with pytest.raises(InputError, match="missing column tx, ty"):
        read_origins(path)
