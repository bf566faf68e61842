"""The native file, and tables in every other container."""

import gzip
import os
import pickle
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from format_helpers import (
    assert_tracks,
    brick_frame,
    contest,
    origins,
    read,
    refusal,
    settings,
    tracks_of,
    write_tree,
)

from emshower.data.tracks import UNNAMED, Brick, Truth
from emshower.formats.origins import read_origins
from emshower.formats.tracks import read_sample
from emshower.formats.tracks.native import write_native

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")  # pandas, writing the fixtures

FRAME = brick_frame()
SHOWER = np.arange(len(FRAME)) % 4 - 1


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
        "from emshower.settings.reading import *;"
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
