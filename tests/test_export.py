"""The writers, read back by the tools that they are for."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import uproot
from fedra_helpers import ROWS, Z, true_tracks, write_folder
from format_helpers import NAMES, assert_tracks, brick_frame, outside_sample, read, settings

from emshower.data.errors import InputError
from emshower.data.results import Showers
from emshower.data.tracks import Brick, Sample, Tracks
from emshower.formats.export import CONTESTS, Result, export, export_contest, members, treebranch
from emshower.formats.export.rows import sample_rows, stream_rows
from emshower.formats.export.shower_table import write_shower_table
from emshower.formats.tracks import opened_stream, sample_from
from emshower.settings import EXPORT_SUFFIXES

FRAME = brick_frame(6).assign(brick_number=[4, 9, 4, 9, 4, 9], index=[50, 40, 30, 20, 10, 2**40 + 1])
TRACKS = {"score": np.float32([0.9, 0.8, 0.1, 1 / 3, 0, 1e-9]), "shower": np.int32([0, 1, -1, 1, -1, 2])}
SHOWERS = {
    "contained": np.array([True, False, True]),
    "energy": np.array([1.5, np.nan, 3.0]),
    "x": np.array([-1.0, 2.0, 3.0]),
    "brick": np.array([4, 9, 9]),
}


FILMS = {"brick": np.repeat([4, 9], 6), "film": np.tile(np.arange(6), 2), "z": np.tile(FRAME.z, 2)}
FILMS["plate"] = FILMS["film"] + 1
FULL = {name: np.zeros(3) for name in Showers._fields} | SHOWERS | {"tracks": np.array([1, 2, 1])}


def result_of(tracks=TRACKS, showers=SHOWERS, films=FILMS):
    bricks = {"brick": np.unique(films["brick"]), "density": np.unique(films["brick"]) * 2.0}
    return Result(
        len(tracks["score"]), lambda rows: {k: v[rows] for k, v in tracks.items()}, showers, films, bricks, {"seed": 3}
    )


def exported(folder, kind, sample=None, showers=SHOWERS, tracks=TRACKS):
    path, sample = folder / f"a $b:c{EXPORT_SUFFIXES[kind]}", sample or sample_from(FRAME, *settings(), ())
    if kind in CONTESTS:
        export_contest(kind, path, sample, result_of(tracks, showers))
    else:
        export(kind, path, sample_rows(sample), result_of(tracks, showers))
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
    none = {name: values[:0] for name, values in FULL.items()}
    sample = sample_from(FRAME[NAMES].assign(brick=4), *settings())
    path = exported(tmp_path, kind, sample, none, TRACKS | {"shower": np.full(6, -1)})
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_size > 0


@pytest.mark.parametrize("kind", ["kaggle", "root", "members"])
def test_result_of_another_input_is_refused(tmp_path, kind):
    with pytest.raises(InputError, match="6 rows and its input 4"):
        exported(tmp_path, kind, sample_from(FRAME[:4], *settings()), FULL)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["root", "parquet"])
@pytest.mark.parametrize("ids", [[2**62 + row for row in range(6)], list("abcdeé")])
def test_tracks_keep_their_own_names(tmp_path, kind, ids):
    FRAME.assign(pl=50 - np.arange(6), mine=ids, score=0.5, w=np.arange(6) / 2).to_csv(tmp_path / "in.csv", index=False)
    path = exported(tmp_path, kind, read(tmp_path / "in.csv", {"input.columns.id": "mine"}, ["score", "w"]))
    with path.open("rb") as stream:
        table = uproot.open(stream)["tracks"].arrays(library="np") if kind == "root" else pd.read_parquet(stream)
    assert [list(table[name]) for name in ("plate", "id", "input_score")] == [[50, 49, 48, 47, 46, 45], ids, [0.5] * 6]
    assert list(table["w"]) == list(np.arange(6) / 2) and list(table["score"]) == list(TRACKS["score"])
    with pytest.raises(InputError, match="no column 'v', which export_columns names"):
        read(tmp_path / "in.csv", tags=["v"])


def test_without_names_tracks_have_their_film_and_row(tmp_path):
    table = pd.read_parquet(exported(tmp_path, "parquet", sample_from(FRAME.drop(columns="index"), *settings(), ())))
    assert (table.plate.tolist(), table.id.tolist()) == ([1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5])


@pytest.fixture(scope="module")
def in_fedra(tmp_path_factory):
    """Writes an export of a folder with three showers of every fourth couple from plate 2 on, and gives those."""
    folder = write_folder(tmp_path_factory.mktemp("b000007"))
    rows = pd.concat([true_tracks(plate).assign(plate=plate, entry=np.arange(ROWS)) for plate in Z], ignore_index=True)
    rows["shower"] = np.where((rows.entry >= 6) & (rows.plate > 1), rows.entry % 4 - 1, -1)
    rows = rows.assign(id=100 * rows.plate + rows.entry, score=np.linspace(0, 1, len(rows)))
    firsts = rows.query("plate == 2 and shower >= 0").groupby("shower").last()
    showers = FULL | {name: firsts[name].to_numpy() for name in NAMES} | {"brick": np.full(3, 7)}
    showers |= {"tracks": np.bincount(rows.shower + 1)[1:], "energy_error": np.full(3, 0.3)}
    films = {"brick": np.full(4, 7), "film": np.arange(4), "z": np.array(list(Z.values())), "plate": np.array(list(Z))}
    result = result_of({name: rows[name].to_numpy() for name in ("score", "shower")}, showers, films)

    def write(kind):
        with opened_stream(folder, *settings(), ["s.eW"]) as stream:
            export(kind, folder / kind, stream_rows(stream), result)
        return folder / kind

    return write, rows.query("shower >= 0"), firsts


@pytest.mark.parametrize("at_once", [1, 1000])
def test_the_list_of_members_leads_back_to_plate_id_and_entry(in_fedra, monkeypatch, at_once):
    monkeypatch.setattr(members, "_MOST_AT_ONCE", at_once)
    write, expected, firsts = in_fedra
    table = pd.read_csv(write("members"))
    assert table.equals(table.sort_values(["shower", "plate"], kind="stable")) and set(table["s.eW"]) == {20}
    assert table.groupby("shower").id.first().tolist() == firsts.id.tolist()
    names = ["shower", "plate", "id", "entry"]
    assert table.set_index("row").sort_index()[names].equals(expected[names])


def test_the_shower_tree_is_fedras(in_fedra, monkeypatch):
    monkeypatch.setattr(treebranch, "MOST_MEMBERS", 25)
    write, expected, firsts = in_fedra
    with uproot.open(write("fedra")) as file:
        tree, kinds = file["treebranch"].arrays(), set(file["treebranch"].typenames().values())
        assert (file["treebranch"].classname, file["treebranch/xb"].title) == ("TTree", "xb[sizeb]/F")
    assert kinds == {"int32_t", "float", "int32_t[]", "float[]"} and tree.sizeb.tolist() == [24, 25, 25]
    assert tree.idb[:, 0].tolist() == firsts.id.tolist()
    np.testing.assert_allclose(tree.EnergySigma, [0.2, np.nan, 0.1], rtol=1e-6)
    for shower in tree:
        own = expected.set_index("id").loc[shower.idb.tolist()]
        assert (
            set(own.shower) == {shower.showerID}
            and own.score.max() == expected.query("shower == @shower.showerID").score.max()
        )
        np.testing.assert_allclose(np.array([shower[f"{name}b"] for name in NAMES]).T, own[NAMES], rtol=1e-6)
        assert shower.plateb.tolist() == shower.nfilmb.tolist() == list(own.plate - 1)
        assert shower.tagprimary.tolist() == [1] + [0] * (shower.sizeb - 1)


def test_the_shower_tree_has_every_branch_of_fedras_own(in_fedra):
    with (
        uproot.open(outside_sample("samples/fedra_showers/Shower.root")) as own,
        uproot.open(in_fedra[0]("fedra")) as file,
    ):
        assert own["treebranch"].typenames().items() <= file["treebranch"].typenames().items()
