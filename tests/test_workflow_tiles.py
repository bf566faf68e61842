"""A brick in tiles, through the command."""

import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import uproot
from workflow_helpers import COMMAND, assert_same_arrays, datasets, emshower, tiny_bricks

import emshower as api
from emshower.data.results import Reconstruction, Showers
from emshower.formats.tracks.native import write_native
from emshower.report.figures import brick_figures

pytestmark = pytest.mark.slow
SMALL_TILES = "--set", "tiles.tracks=12000"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.h5"
    write_native(path, tiny_bricks("large", width=50_000, height=50_000, showers=20), {})
    return path


@pytest.fixture(scope="module")
def tiled_run(large, trained_run):
    model, exports = trained_run.out / "model", ("--export", "parquet", "--export", "root", "--export", "fedra")
    return emshower("run", large, "--model", model, "--out", large.parent / "out", *SMALL_TILES, *exports, "--cores", 2)


def test_a_tiled_brick_is_evaluated_exported_and_described(large, tiled_run):
    (brick,), stored = api.load_tracks(large), datasets(tiled_run.out / "reco/large.h5")
    tiles = int(re.search(r"Reconstructed in (\d+) tiles", tiled_run.stdout)[1])
    assert tiles >= 4 and f"cuts it into {tiles} tiles" in emshower("inspect", large, *SMALL_TILES).stdout
    assert stored["bricks/tracks"].tolist() == [len(brick.tracks.x)] == [stored["films/tracks"].sum()]

    showers = Showers(*(stored[f"showers/{name}"] for name in Showers._fields))
    expected = api.evaluate([brick], [Reconstruction(stored["tracks/score"], stored["tracks/shower"], showers)])
    figures = tiled_run.json("evaluation.json")["overall"]
    assert figures["found"] >= 0.9
    for name in ("found", "genuine", "completeness", "track_precision", "average_precision", "roc_auc"):
        assert figures[name] == pytest.approx(expected[name], abs=1e-3), name

    with uproot.open(tiled_run.out / "export/root/large.root") as file:
        tables = (
            file["tracks"].arrays(library="np"),
            pd.read_parquet(tiled_run.out / "export/parquet/large.tracks.parquet"),
        )
    for table in tables:
        np.testing.assert_array_equal(table["x"], brick.tracks.x)
        np.testing.assert_array_equal(table["shower"], stored["tracks/shower"])
        np.testing.assert_array_equal(stored["films/z"][table["plate"] - 1], brick.tracks.z)
    with uproot.open(tiled_run.out / "export/fedra/large.Shower.root") as file:
        rows = file["treebranch/idb"].array(library="np")
    assert [sorted(own) for own in rows] == [
        list(np.flatnonzero(stored["tracks/shower"] == k)) for k in range(len(showers.x))
    ]
    assert tiled_run.planned() == []


def test_any_shower_of_a_tiled_brick_can_be_shown(tiled_run, tmp_path):
    showers = pd.read_csv(tiled_run.out / "showers.csv")
    corner = showers.loc[(showers["x"] + showers["y"]).idxmin()]
    emshower("show", tiled_run.out, "--shower", corner["shower"], "--write", tmp_path / "shower.html")
    held = re.search(rf"All ([\d,]+) tracks around shower {corner['shower']} ", (tmp_path / "shower.html").read_text())
    assert int(held[1].replace(",", "")) > corner["tracks"] / 2


def test_a_killed_run_keeps_its_tiles_and_no_result_depends_on_jobs_or_cores(large, trained_run, tiled_run, tmp_path):
    words = ["run", large, "--model", trained_run.out / "model", "--out", tmp_path, *SMALL_TILES, "--cores", 1]
    words += ["--set", "jobs.tile_job=1.5"]
    with subprocess.Popen([*COMMAND, *map(str, words)], start_new_session=True) as run:
        while run.poll() is None and not list(tmp_path.glob("work/large/tiles/*/[0-9]*.h5")):
            time.sleep(0.002)
        os.killpg(run.pid, signal.SIGKILL)
    kept = {int(path.name.partition("-")[0]) + 1 for path in tmp_path.glob("work/large/tiles/*/[0-9]*.h5")}
    emshower(*words)
    logs = [path.read_text() for path in tmp_path.glob("logs/tiles/*/large.log")]
    redone = {int(number) for log in logs for number in re.findall(r"tile (\d+) of", log)}
    assert len(logs) == 4 and kept and redone and not kept & redone
    assert not list(tmp_path.glob("work/large/tiles/*/*"))
    assert_same_arrays(tmp_path / "reco/large.h5", tiled_run.out / "reco/large.h5")


def test_a_region_of_a_large_brick_calibrates_itself_and_clears_its_cells(large, tmp_path):
    few = "--set", "calibrate.showers=40", "--set", "jobs.clear=true"
    run = emshower("run", large, "--out", tmp_path, *SMALL_TILES, *few, "--region", 0, 22_000, -100, 24_000)
    assert not [*tmp_path.glob("work/*/cells.h5"), *tmp_path.glob("work/*/tiles/*")] and run.planned() == []
    (brick,), stored = api.load_tracks(large), datasets(tmp_path / "reco/large.h5")
    inside = (brick.tracks.x >= 0) & (brick.tracks.x < 22_000) & (brick.tracks.y >= -100) & (brick.tracks.y < 24_000)
    assert f"Only the {inside.sum():,} tracks in the region" in run.stdout
    assert len(stored["showers/x"]) >= 2 and not stored["tracks/score"][~inside].any()
    assert run.json("evaluation.json")["overall"]["track_recall"] > 0.5


def test_the_energy_scale_redoes_no_tile_and_a_figure_draws_any_shower_whole(tiled_run, tmp_path):
    assert tiled_run.planned("--set", "energy.scale=2").count("tiles:large") == 0
    out = shutil.copytree(tiled_run.out, tmp_path / "out")
    emshower(*(out if word == str(tiled_run.out) else word for word in tiled_run.words), "--set", "energy.scale=2")
    before, after = (pd.read_csv(folder / "showers.csv") for folder in (tiled_run.out, out))
    np.testing.assert_allclose(after["energy"], 2 * before["energy"])
    corner = after.loc[(after["x"] + after["y"]).idxmin()]
    title = brick_figures(out, shower=int(corner["shower"]))["shower"].get_suptitle()
    assert title.endswith(f"{corner['energy']:.1f} GeV, {corner['tracks']:,} tracks")
