"""The writers, read back by the tools that they are for."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import uproot
from format_helpers import NAMES, assert_tracks, brick_frame, read, settings

from emshower.data.errors import InputError
from emshower.data.tracks import Brick, Sample, Tracks
from emshower.formats.export import export
from emshower.formats.export.shower_table import write_shower_table
from emshower.formats.tracks import sample_from
from emshower.settings import EXPORT_SUFFIXES

FRAME = brick_frame(6).assign(brick_number=[4, 9, 4, 9, 4, 9], index=[50, 40, 30, 20, 10, 2**40 + 1])
TRACKS = {"score": np.float32([0.9, 0.8, 0.1, 1 / 3, 0, 1e-9]), "shower": np.int32([0, 1, -1, 1, -1, 2])}
SHOWERS = {
    "contained": np.array([True, False, True]),
    "energy": np.array([1.5, np.nan, 3.0]),
    "x": np.array([-1.0, 2.0, 3.0]),
    "brick": np.array([4, 9, 9]),
}


def exported(folder, kind, sample=None, showers=SHOWERS):
    path = folder / f"a $b:c{EXPORT_SUFFIXES[kind]}"
    export(kind, path, sample or sample_from(FRAME, *settings()), TRACKS, showers, {"seed": 3})
    return path


def test_shower_table(tmp_path):
    lines = exported(tmp_path, "csv").read_text().splitlines()
    assert lines[:3] == ["shower,brick,x,energy,contained", "0,4,-1.0,1.5,1", "1,9,2.0,,0"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "-2", "@a", 'b, "é"\nc']
    write_shower_table(tmp_path / "all.csv", {"sample": np.array(names), "x": [-1.5] * 4})
    with (tmp_path / "all.csv").open(newline="", encoding="utf-8") as stream:
        rows = list(csv.reader(stream))[1:]
    assert rows == [["'=1+1", "-1.5"], ["'-2", "-1.5"], ["'@a", "-1.5"], [names[3], "-1.5"]]


def test_root_holds_both_trees(tmp_path):
    with exported(tmp_path, "root").open("rb") as stream, uproot.open(stream) as file:
        assert file["tracks"].classname == "TTree"
        tracks, showers = (file[name].arrays(library="np") for name in ("tracks", "showers"))
        about = json.loads(file["emshower"])
    assert (about["seed"], about["format_version"]) == (3, 1)
    for found, expected in ((tracks, {**TRACKS, "x": FRAME.x, "brick": FRAME.brick_number}), (showers, SHOWERS)):
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values)


@pytest.mark.parametrize("kind", ["root", "parquet"])
def test_exported_tracks_read_back_without_taking_results_for_truth(tmp_path, kind):
    brick = read(exported(tmp_path, kind)).bricks[1]
    assert_tracks(brick.tracks, FRAME[1::2])
    assert brick.truth is None


def test_parquet_keeps_rows_that_were_cut(tmp_path):
    rows = np.array([0, 1, 3])
    brick = Brick(Tracks(*(FRAME[name].to_numpy()[rows] for name in NAMES)), None, 21, rows)
    table = pd.read_parquet(exported(tmp_path, "parquet", Sample([brick], 6, "", [])))
    assert table.brick.tolist() == [21, 21, -1, 21, -1, -1]
    np.testing.assert_array_equal(table.x, FRAME.x.where(table.brick > 0))
    np.testing.assert_array_equal(pd.read_parquet(exported(tmp_path, "parquet_showers")).energy, SHOWERS["energy"])


@pytest.mark.parametrize(
    ("kind", "header", "ids"),
    [("kaggle", ["Id", "Prediction"], FRAME["index"]), ("coursera", ["id", "signal"], range(6))],
)
def test_score_submissions(tmp_path, kind, header, ids):
    table = pd.read_csv(exported(tmp_path, kind))
    assert list(table) == header
    assert table[header[0]].tolist() == list(ids)
    np.testing.assert_array_equal(table[header[1]].astype(np.float32), TRACKS["score"])


def test_codalab_restarts_ids_and_keeps_unassigned_tracks_apart(tmp_path):
    assert exported(tmp_path, "codalab").read_text() == "4 0\n9 0\n4 1\n9 0\n4 2\n9 1\n"


@pytest.mark.parametrize("kind", EXPORT_SUFFIXES)
def test_single_brick_without_showers(tmp_path, kind):
    none = {name: values[:0] for name, values in SHOWERS.items()}
    path = exported(tmp_path, kind, sample_from(FRAME[NAMES], *settings()), none)
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_size > 0


def test_result_of_another_input_is_refused(tmp_path):
    with pytest.raises(InputError, match="6 rows and its input 4"):
        exported(tmp_path, "kaggle", sample_from(FRAME[:4], *settings()))
    assert not list(tmp_path.iterdir())
