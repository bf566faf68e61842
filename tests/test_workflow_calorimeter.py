"""`emshower calo`, as a user runs it."""

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from workflow_helpers import emshower

from emshower.calorimeter import cluster_hits

SHEET = "sample\tkind\tsettings\nmade\tcalorimeter\t{calorimeter.simulate.events: 6}\n"
METRIC = "import numba\n\n@numba.njit\ndef sideways(a, b):\n    return abs(a[0] - b[0]) + abs(a[1] - b[1])\n"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calorimeter")
    (folder / "samples.tsv").write_text(SHEET)
    return emshower(
        "run", "--samples", folder / "samples.tsv", "--out", folder / "out", "--export", "root", "--cores", 2
    )


def clusters(run, sample):
    with h5py.File(run.out / "reco" / f"{sample}.h5") as file:
        return file["hits/cluster"][:]


def test_a_simulated_sample_is_clustered_and_evaluated(simulated):
    hits = pd.read_csv(simulated.out / "simulated/made.csv")
    np.testing.assert_array_equal(clusters(simulated, "made"), cluster_hits(hits).cluster)
    figures = simulated.json("calorimeter/made.json")
    assert (figures["events"], figures["hits"], len(figures["scan"])) == (6, len(hits), 20)
    assert figures["f1"] > figures["preclusters"]["f1"]
    table = pd.read_csv(simulated.out / "calorimeter/made_clusters.csv")
    assert len(table) == figures["clusters"] and table.energy.sum() == pytest.approx(hits.energy.sum())
    assert "calorimeter/made_clusters.csv" in simulated.stdout and "showers.csv" not in simulated.stdout
    with uproot.open(simulated.out / "export/root/made.root") as file:
        np.testing.assert_array_equal(file["hits/cluster"].array(), clusters(simulated, "made"))
    assert (
        "hits are written as csv, root, parquet"
        in emshower(*simulated.words, "--export", "fedra", check=False).one_line()
    )


def test_a_users_metric_and_what_reruns(simulated, tmp_path):
    hits = pd.read_csv(simulated.out / "simulated/made.csv").drop(columns="particle").sample(frac=1, random_state=1)
    hits.to_csv(tmp_path / "hits.csv", index=False)
    (tmp_path / "mine.py").write_text(METRIC)
    settings = ["tree.metric=mine.py:sideways", "join.enabled=false", "cut.bound=0"]
    words = [word for setting in settings for word in ("--set", f"calorimeter.{setting}")]
    run = emshower("calo", "hits.csv", "--out", tmp_path / "out", *words, cwd=tmp_path)
    towers = hits.assign(cluster=clusters(run, "hits")).groupby(["event", "x", "y"]).cluster
    assert (towers.nunique() == 1).all() and run.json("calorimeter/hits.json")["clusters"] == towers.ngroups

    def planned(*more):
        return [job for job in run.planned(*more, cwd=tmp_path) if job.startswith("calo")]

    assert planned("--set", "calorimeter.cut.bound=20") == ["calo_cut:hits", "calo_evaluate:hits"]
    (tmp_path / "mine.py").write_text(METRIC.replace("+", "+ 2 *"))
    assert planned() == ["calo_cut:hits", "calo_evaluate:hits", "calo_tree:hits"]


def test_bad_hits_get_one_line_and_no_output(tmp_path):
    (tmp_path / "bad.csv").write_text("event,x,y,z,energy\n0,1,2,3,4\n0,1,2,inf,4\n")
    run = emshower("calo", tmp_path / "bad.csv", "--out", tmp_path / "out", check=False)
    assert "line 3: z is infinite" in run.one_line()
    assert not list(run.out.glob("reco/*"))
