"""The native file, the published layouts and users' own tables."""

import gzip
import os
import pickle
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from format_helpers import NAMES, assert_tracks, brick_frame, outside_sample, read, refusal, settings, write_tree

from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, UNNAMED, Brick, Origins, Tracks, Truth
from emshower.formats.origins import origins_of, read_origins
from emshower.formats.sources import sample_files
from emshower.formats.tracks import read_sample, sample_from
from emshower.formats.tracks.native import write_native

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")  # pandas, writing the fixtures

FRAME = brick_frame()
SHOWER = np.arange(len(FRAME)) % 4 - 1


def tracks_of(frame):
    return Tracks(*(frame[name].to_numpy() for name in NAMES))


def contest(frame):
    shower = np.arange(len(frame)) % 4 - 1
    event = np.where(shower < 0, -999.0, 1000 + 7 * shower)
    return frame.rename(columns=str.upper).assign(event_id=event, signal=(shower >= 0) * 1.0)


def native(path, frame):
    shower = (np.arange(len(frame)) % 4 - 1).astype(np.int32)
    write_native(path, [Brick(tracks_of(frame), Truth(shower))], {})


def coursera(path, frame, **options):
    contest(frame).assign(data_ind=0).to_hdf(path, key="key", **options)


def coursera_gzipped(path, frame):
    coursera(path, frame)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def records(path, frame):
    with h5py.File(path, "w") as file:
        file["scan/base"] = contest(frame).to_records(index=False)


WRITERS = {
    "native": native,
    "kaggle": lambda path, frame: contest(frame).to_csv(path, index_label="index"),
    "coursera fixed": coursera,
    "coursera table": lambda path, frame: coursera(path, frame, format="table", complib="zlib", complevel=1),
    "coursera data columns": lambda path, frame: coursera(path, frame, format="table", data_columns=["X", "signal"]),
    "coursera gzipped": coursera_gzipped,
    "parquet": lambda path, frame: contest(frame).to_parquet(path),
    "records": records,
    "tree": lambda path, frame: write_tree(path, "base", {k: v.to_numpy() for k, v in contest(frame).items()}),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_one_brick_reads_alike_from_every_container(tmp_path, kind):
    WRITERS[kind](tmp_path / "plain", FRAME)
    path = (tmp_path / "plain").rename(tmp_path / 'it\'s a "$brick" [1]:*.dat')
    sample = read(path)
    (brick,) = sample.bricks
    assert (sample.rows, brick.rows, brick.number) == (len(FRAME), None, 0)
    assert_tracks(brick.tracks, FRAME)
    assert brick.truth.shower.dtype == np.int32
    np.testing.assert_array_equal(brick.truth.shower, SHOWER)


@pytest.mark.parametrize("kind", WRITERS)
def test_faults_give_one_line_in_every_container(tmp_path, kind):
    whole, holed = tmp_path / "whole", tmp_path / "holed"
    WRITERS[kind](whole, FRAME)
    assert "limits.rows" in refusal(whole, {"limits.rows": len(FRAME) - 1})
    assert read(whole, {"limits.rows": len(FRAME)}).rows == len(FRAME)
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2 - 20])
    assert "truncated" in refusal(whole)
    WRITERS[kind](holed, FRAME.assign(tx=FRAME.tx.where(FRAME.index != 17)))
    assert ("line 19" if kind == "kaggle" else "row 17") in refusal(holed)


@pytest.mark.parametrize("kind", ["native", "kaggle", "coursera fixed", "parquet", "records", "tree"])
def test_table_without_rows(tmp_path, kind):
    WRITERS[kind](tmp_path / "none", FRAME[:0])
    assert "no rows" in refusal(tmp_path / "none")


@pytest.mark.parametrize("kind", ["native", "coursera fixed", "parquet", "kaggle"])
def test_memory_stays_near_the_size_of_the_tracks(tmp_path, kind):
    rows, path, chosen = 1_500_000, tmp_path / "large", settings()
    if kind == "kaggle":
        header, body = contest(FRAME).to_csv(index=False).split("\n", 1)
        path.write_text(f"{header}\n" + body * (rows // len(FRAME)))
    else:
        WRITERS[kind](path, brick_frame(rows))
    tracemalloc.start()
    read_sample(path, *chosen)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (1.5 if kind == "native" else 2.75) * 24 * rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\x89PNG\r\n\x1a\n\0\0", "is not HDF5"), (b"PK\x03\x04\0", "spreadsheet"), (b"<html>404", "web page")],
)
def test_wrong_type(tmp_path, content, cause):
    (tmp_path / "brick.h5").write_bytes(content)
    assert cause in refusal(tmp_path / "brick.h5")


def test_missing_file_and_plain_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "without FEDRA films" in refusal(tmp_path)


def origins(count, start=0.0):
    return Origins(*(start + np.arange(count) + column for column in range(6)), np.full(count, 22, np.int32))


def test_native_keeps_many_bricks_with_their_origins(tmp_path):
    other = brick_frame(seed=1)
    bricks = [
        Brick(tracks_of(FRAME), Truth(SHOWER.astype(np.int32), origins(4)), 3),
        Brick(tracks_of(other), Truth(np.where(SHOWER == 2, UNNAMED, SHOWER), origins(2, 50.0)), 8),
    ]
    write_native(tmp_path / "two.h5", bricks, {"seed": 5})
    sample = read(tmp_path / "two.h5")
    for found, written, frame in zip(sample.bricks, bricks, (FRAME, other), strict=True):
        assert found.number == written.number
        assert_tracks(found.tracks, frame)
        np.testing.assert_array_equal(found.truth.shower, written.truth.shower)
        np.testing.assert_array_equal(found.truth.origins, written.truth.origins)
    np.testing.assert_array_equal(sample.bricks[1].rows, np.arange(300, 600))
    np.testing.assert_array_equal(read_origins(tmp_path / "two.h5")[8], origins(2, 50.0))


def test_native_versions_and_damage(tmp_path):
    path = tmp_path / "brick.h5"
    write_native(path, [Brick(tracks_of(FRAME), Truth(SHOWER, origins(2)))], {})
    sample = read(path)
    assert sample.bricks[0].truth.origins is None
    assert "it has 2 rows" in sample.notes[0]
    with h5py.File(path, "a") as file:
        assert file.attrs.pop("format_version") == 1
        del file["showers"]
    assert read(path).rows == len(FRAME)
    with h5py.File(path, "a") as file:
        del file["tracks/ty"]
    assert "missing column tracks/ty" in refusal(path)
    with h5py.File(path, "a") as file:
        file["tracks/ty"] = np.zeros(5)
    assert "differ in length" in refusal(path)
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in refusal(path)


def test_native_reader_imports_no_table_library(tmp_path):
    native(tmp_path / "brick.h5", FRAME)
    program = (
        "import sys, pathlib; from emshower.formats.tracks import read_sample;"
        "from emshower.data.reading import *; from emshower.data.settings import *;"
        f"read_sample(pathlib.Path(sys.argv[1]), *{settings()!r});"
        "print({'pandas', 'uproot', 'pyarrow', 'numba'} & {*sys.modules})"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "brick.h5"], env=environment)
    assert printed.strip() == b"set()"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
def test_pickles_in_pandas_files_are_never_loaded(tmp_path):
    path, trap = tmp_path / "brick.h5", Trap(tmp_path / "sprung")
    FRAME.assign(extra=trap).to_hdf(path, key="key")
    with h5py.File(path, "a") as file:
        file["key"].attrs["encoding"] = np.bytes_(pickle.dumps(trap, 0))
    assert_tracks(read(path).bricks[0].tracks, FRAME)
    assert "pickled" in refusal(path, {"input.columns.chi2": "extra"})
    assert not trap.path.exists()


def test_several_tables_and_unknown_compression_are_named(tmp_path):
    path = tmp_path / "brick.h5"
    FRAME.to_hdf(path, key="first")
    FRAME.to_hdf(path, key="second", complib="blosc", complevel=5)
    assert "input.table" in refusal(path)
    assert_tracks(read(path, {"input.table": "first"}).bricks[0].tracks, FRAME)
    assert "blosc" in refusal(path, {"input.table": "second"})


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
    for kind in ("native", "kaggle"):
        WRITERS[kind](tmp_path / kind, FRAME)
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
