"""Reading calorimeter hits, and users' metrics."""

from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from format_helpers import outside_sample, write_tree

from emshower.calorimeter import cluster_hits
from emshower.cli.inspect import describe
from emshower.config import load
from emshower.data.errors import InputError
from emshower.formats.export.clusters import export_clusters
from emshower.formats.hits import edm4hep
from emshower.formats.hits.metric import load_metric
from emshower.formats.hits.reading import read_hits

EDM4HEP = Path(__file__).parents[2] / "shared" / "samples" / "edm4hep"
needs_samples = pytest.mark.skipif(not EDM4HEP.is_dir(), reason="the EDM4hep samples in ../shared are not here")


def read(tmp_path, text):
    (tmp_path / "hits.csv").write_text(text, encoding="utf-8")
    return read_hits(tmp_path / "hits.csv", None, 100)[:2]


@pytest.mark.parametrize(
    "text",
    [
        "event,layer,x,y,z,energy\n4,0,10,20,30,0.5\n2,1,15,25,35,1.5\n",
        "\ufeffEnergy;Z;Y;X;Layer;Event\r\n0,5;30;20;10;0;4\r\n\r\n1,5;35;25;15;1;2\r\n",
        ",event_id,layer,x [cm],y [cm],z [m],E [MeV]\n0,4.0,0,1,2,0.03,500\n1,2.0,1,1.5,2.5,0.035,1500\n",
        "event,layer,x,y,z,energy (eV)\n4,0,10,20,30,5e8\n2,1,15,25,35,1.5e9\n",
    ],
)
def test_a_table_as_scripts_and_spreadsheets_save_it(tmp_path, text):
    hits, particle = read(tmp_path, text)
    np.testing.assert_allclose(np.array(hits), [[4, 2], [10, 15], [20, 25], [30, 35], [0.5, 1.5], [0, 1]])
    assert particle is None


@pytest.mark.parametrize("header", ["", "x,y,layer,weight\n"])
def test_clue(tmp_path, header):
    hits, _ = read(tmp_path, header + "1.5,2.5,0.00,1.00\n3.5,4.5,2.00,3.00\n")
    assert hits.z is None
    assert np.array([*hits[:3], *hits[4:]]).tolist() == [[0, 0], [1.5, 3.5], [2.5, 4.5], [1, 3], [0, 2]]


@pytest.mark.parametrize(("cells", "expected"), [(("3", ""), [3, -1]), (("pi+", "gamma"), None)])
def test_truth_is_optional_and_never_in_the_way(tmp_path, cells, expected):
    hits, particle = read(tmp_path, "event,particle,x,y,z,energy\n0,{},1,2,3,4\n0,{},5,6,7,8\n".format(*cells))
    assert hits.layer is None and hits.x.tolist() == [1, 5]
    assert (particle is None and expected is None) or particle.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("event,x,y,z,energy\n", "no rows"),
        ("event,layer,x,y,energy\n0,1,2,3,4\n", "no column for z"),
        ("x,y,z,energy\n1,2,3,4\n", "no column for event"),
        ("0,1,2,3,4,5\n", "6 columns and no header"),
        ("1,2,3.5,4\n", "line 1: .* whole number"),
        ("event,x,y,z,energy,particle\n0,1,2,3,4,0\n0,1,nan,3,4,0\n", "line 3: y is empty or NaN"),
        ("event,x,y,z,energy,particle\n0,1,2,3,4,0\n0,1,2,3,four,0\n", "line 3: energy is 'four'"),
        ("event,x,y,z,energy\n0,1e300,2,3,4\n", "line 2: x is 1e"),
        ("event,x [in],y,z,energy\n0,1,2,3,4\n", "has the unit 'in'"),
        ("event,x,y,z,energy\n" + "0,1,2,3,4\n" * 101, "more than 100 rows"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, text)
    assert "hits.csv" in str(caught.value) and "\n" not in str(caught.value)


def test_the_example_of_clue_is_read_whole():
    path = outside_sample("samples/clue/toyDetector_1000.csv")
    table, hits = np.loadtxt(path, delimiter=","), read_hits(path, None, 10_000)[0]
    np.testing.assert_allclose(np.column_stack([hits.x, hits.y, hits.layer, hits.energy]), table)


def test_a_flat_root_tree(tmp_path):
    columns = {name: np.array([1.0, 2.0]) + k for k, name in enumerate(("event", "x", "y", "z", "energy"))}
    with uproot.recreate(tmp_path / "hits.root") as file:
        file["events"] = columns
    np.testing.assert_array_equal(read_hits(tmp_path / "hits.root", None, 100)[0][:5], list(columns.values()))


@needs_samples
def test_edm4hep_as_tree_and_rntuple():
    tree, ntuple = (read_hits(EDM4HEP / f"EDM4hep_example_{kind}.root", None, 100)[0] for kind in ("TTree", "RNTuple"))
    np.testing.assert_array_equal(tree[:5], ntuple[:5])
    assert (tree.event.tolist(), tree.energy.tolist()) == ([0, 1, 2], [43, 43, 43])


@needs_samples
def test_edm4hep_collections(tmp_path):
    path = EDM4HEP / "clic_gamma_10GeV.root"
    event = read_hits(path, None, 10**6)[0].event
    assert event.tolist() == [0] * 147 + [1] * 347 + [2] * 183
    assert read_hits(path, ["ECalBarrelCollection"], 10**6)[0].event.tolist() == [1] * 364
    for collections, message in ((["ECAL"], "has no hits called 'ECAL'"), (["MUON"], "are empty")):
        with pytest.raises(InputError, match=message):
            read_hits(path, collections, 10**6)
    (tmp_path / "cut.root").write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(InputError, match="truncated"):
        read_hits(tmp_path / "cut.root", None, 10**6)


@pytest.mark.parametrize("names", [("EcalDigi", "EcalRec"), ("Few", "All")])
def test_cells_that_two_collections_hold_count_once(tmp_path, monkeypatch, names):
    def hits(name, x, energy):
        x = ak.Array(x) * 1.0
        fields = {"position.x": x, "position.y": x, "position.z": x, "energy": 0 * x + energy}
        return {f"{name}.{key}": own for key, own in (fields | {"cellID": ak.values_astype(x, int) + 2**60}).items()}

    copy = [[1, 2, 3], [4, 9]] if "Digi" in names[0] else [[1], [4]]
    columns = hits(names[0], copy, 30) | hits(names[1], [[1, 2, 3], [4]], 1) | hits("Hcal", [[7], [8]], 2)
    monkeypatch.setattr(edm4hep, "_chosen", lambda path, types, chosen: chosen or [*names, "Hcal"])
    path = write_tree(tmp_path / "ild.root", "events", columns)
    hits, _, tags, _, (note,) = edm4hep.read_edm4hep(path, None, 100)
    assert hits.energy.tolist() == [1, 1, 1, 2, 1, 2] and note.startswith(f"{names[0]} repeats the cells of {names[1]}")
    assert tags["collection"].tolist() == [names[1]] * 3 + ["Hcal", names[1], "Hcal"]
    assert (tags["index"].tolist(), (tags["cell_id"] - 2**60).tolist()) == ([0, 1, 2, 0, 0, 0], [1, 2, 3, 7, 4, 8])
    assert "count twice" in edm4hep.read_edm4hep(path, names, 100).notes[0]


def test_hits_are_described_and_exported_with_their_own_names(tmp_path):
    cells = [2**62 + 1, 5, 6]
    frame = pd.DataFrame({"event": [0, 0, 3], "x": [0, 5, 9], "y": 0, "z": 1, "energy": [1, 2, 4], "cellID": cells})
    frame.assign(collection=["E", "E", "H"]).to_csv(path := tmp_path / "hits.csv", index=False)
    text, refusals = describe(path, load())
    assert "3 in 2 event(s)" in text and "2 in E" in text and "7 GeV in all" in text and not refusals
    given, result = read_hits(path, None, 100), cluster_hits(path)
    for suffix in (".root", ".hits.parquet", ".clusters.parquet", ".hits.csv"):
        export_clusters(suffix, tmp_path / f"a{suffix}", given, result, {})
    with uproot.open(tmp_path / "a.root") as file:
        hits, clusters = (file[name].arrays(library="np") for name in ("hits", "clusters"))
    for table in (hits, pd.read_parquet(tmp_path / "a.hits.parquet"), pd.read_csv(tmp_path / "a.hits.csv")):
        assert [list(table[name]) for name in ("cell_id", "collection")] == [cells, ["E", "E", "H"]]
        assert list(table["cluster"]) == list(result.cluster)
    assert clusters["energy"].sum() == pd.read_parquet(tmp_path / "a.clusters.parquet").energy.sum() == 7


@pytest.mark.parametrize(("source", "message"), [("def f(", "SyntaxError"), ("g = 1", "has no function f")])
def test_a_faulty_metric_file_is_named(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_metric(tmp_path / "mine.py", "mine.py:f")
