"""The report of real runs: through `emshower show`, and as figures."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image
from workflow_helpers import BEAM, CHECKOUT, datasets, emshower

import emshower as api
from emshower.config import load
from emshower.formats.reco import read_remarks
from emshower.plots.colours import INK, MEANS, PALETTE
from emshower.report.figures import brick_charts, brick_figures, result_figures, run_charts, run_figures, save_figures
from emshower.report.folder import RunFolder

pytestmark = pytest.mark.slow


def test_show_hands_its_page_to_the_browser(trained_run, tmp_path):
    out = shutil.copytree(trained_run.out, tmp_path / "out")
    shown = emshower("show", out, "--sample", "b", env={**os.environ, "BROWSER": "echo"})
    assert (out / "work/b/display.html").as_uri() in shown.stdout
    assert "<h1>b, brick 0</h1>" in (out / "work/b/display.html").read_text()
    shutil.rmtree(out / "work")
    assert "has been cleared" in emshower("show", out, check=False).one_line()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sample", "c"], "choose from a, b"),
        (["--brick", "0"], "name the sample too"),
        (["--sample", "a", "--brick", "7"], "no brick 7"),
        (["--sample", "a", "--shower", "99"], "numbered from 0"),
        (["--write", "tracks.h5"], "ends in .html"),
    ],
)
def test_show_names_a_mistake(trained_run, tmp_path, words, message):
    assert message in emshower("show", trained_run.out, *words, check=False, cwd=tmp_path).one_line()


def test_show_names_a_folder_without_a_run(tmp_path):
    assert "no finished run" in emshower("show", tmp_path, check=False).one_line()


def test_figure_files_are_those_that_python_gives(studied):
    names = {*run_figures(studied.out), *brick_figures(studied.out)}
    assert {"display", "display_truth", "shower", "classifier", "training", "clusterings", "calorimeter_event"} <= names
    assert {"spectrum", "causes", "maps", "injection_events"} <= names and "validation" not in names
    files = {path.name: path.read_bytes()[:4] for path in studied.out.glob("figures/*.p*")}
    assert set(studied.json("figures/contents.json")["files"]) == {*files, "contents.json"}
    assert files == {f"{name}.{end}": magic for name in names for end, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG"))}


def test_snakemakes_own_report_holds_the_page_and_the_figures(studied, tmp_path):
    reason = studied.json("summary.json")["refused"][0]["reason"]
    emshower(*studied.words, "--set", f"skip.broken={json.dumps(reason)}", "--", "--report", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        held = {os.path.basename(name) for name in archive.namelist() if "/data/" in name}
    assert {"report.html", *(path.name for path in studied.out.glob("figures/*.p*"))} <= held


def test_figures_of_a_result_in_memory_show_its_tracks(brick_files, trained_run, tmp_path):
    (brick,) = api.load_tracks(brick_files / "c.h5")
    result = api.reconstruct(brick, api.load_model(trained_run.out / "model"))
    figures = result_figures(brick, result, shower=1, config={"report.brick_tracks": 100})
    assert figures["shower"].get_suptitle().endswith(f" {result.showers.tracks[1]:,} tracks")
    projection, _, along, _ = figures["shower"].axes
    assert sum(np.isnan(line.get_xdata()).sum() for line in projection.lines[:-2]) == result.showers.tracks[1]
    assert sum(bar.get_height() for bar in along.patches) == result.showers.tracks[1]
    save_figures({"shower": figures["shower"]}, tmp_path / "paper")
    assert sorted(os.listdir(tmp_path / "paper")) == ["shower.pdf", "shower.png"]


def test_the_picture_for_the_readme_can_be_remade(trained_run, tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "docs/demo_picture.py", trained_run.out, tmp_path / "a.png"], check=True)
    assert Image.open(tmp_path / "a.png").size == Image.open(CHECKOUT / "docs/images/demo.png").size


def test_the_report_job_imports_nothing_heavy():
    code = "import sys, emshower.stages.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pandas", "matplotlib", "plotly", "scipy", "yaml"} & set(loaded)


def test_a_name_has_one_colour_and_a_colour_one_name(studied):
    run, colours = RunFolder(studied.out), {}
    for chart in [*run_charts(run, load().report), *brick_charts(run, 0, load().report)]:
        layers = [layer for panel in chart.panels for layer in panel.layers if layer.label and not layer.by]
        named = {(layer.label, layer.colour) for layer in layers if layer.colour != INK}
        assert len(named) == len({colour for _, colour in named}), chart.name
        assert all(colours.setdefault(label, colour) == colour for label, colour in named), chart.name
    assert {"found", "photon", "x"} <= colours.keys()
    assert len({*MEANS.values(), *PALETTE}) == len(MEANS) + len(PALETTE)


def test_the_terminal_shows_the_energys_bias_and_resolution(trained_run):
    figures, lines = trained_run.json("summary.json")["evaluation"], map(str.split, trained_run.stdout.splitlines())
    shown = {name: float(rest[0]) for name, *rest in filter(None, lines) if name.startswith("energy_")}
    assert shown == {name: pytest.approx(figures[name], abs=5e-4) for name in ("energy_bias", "energy_resolution")}


def test_a_test_beam_sets_the_energy_scale_without_training_or_linking_again(beam_run, tmp_path):
    before = beam_run.json("summary.json")["spectra"]["beam"]
    scale = float(re.search(r"--set energy.scale=([\d.]+)", beam_run.stdout)[1])
    assert scale == pytest.approx(BEAM / 8, rel=0.2)  # its showers have 7 to 9 GeV
    assert beam_run.planned("--set", "energy.beam=20") == ["report", "summary"]
    assert beam_run.planned("--set", f"energy.scale={scale}") == ["evaluate", "report", "showers:beam", "summary"]

    out = shutil.copytree(beam_run.out, tmp_path / "out")
    run = emshower(*beam_run.words[:-1], out, "--set", f"energy.scale={scale}")
    after = run.json("summary.json")["spectra"]["beam"]
    assert after["peak"]["energy"] == pytest.approx(BEAM, rel=1e-3)
    assert after["peak"]["width"] == pytest.approx(before["peak"]["width"])
    assert "agrees with the beam" in run.stdout and f"energy.scale, which is {scale:g}" in run.stdout
    assert read_remarks(out / "reco/beam.h5").energy_scale == scale
    old, new = (datasets(folder / "reco/beam.h5") for folder in (beam_run.out, out))
    for name in ("showers/energy", "showers/energy_error"):
        np.testing.assert_allclose(new[name], scale * old[name])
