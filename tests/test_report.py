"""The report of real runs: in headless Chromium, through `emshower show`, and as figures."""

import contextlib
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from workflow_helpers import CHECKOUT, emshower, write_bricks

import emshower as api
from emshower.report.figures import brick_figures, result_figures, run_figures, save_figures

HOSTILE = "</script><img src=x onerror=window.hit=1><a href='x'>$\\frac$ &amp; é"
NAME = "a\"' onclick=window.hit=1 $\\frac$ &lt;b&gt; é"  # a sample's name can hold no angle brackets
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def studied(brick_files, tmp_path_factory):
    """Five bricks of which the display holds two, a corrupt file, calorimeter events, and every kind of study."""
    folder = tmp_path_factory.mktemp("report")
    write_bricks(folder / "five.h5", count=5)
    (folder / "broken.h5").write_bytes((folder / "five.h5").read_bytes()[:5000])
    rows = [
        ("sample", "path", "kind", "role", "settings"),
        ("train", brick_files / "train.h5", "bricks", "train", ""),
        (NAME, folder / "five.h5", "bricks", "test", ""),
        ("broken", folder / "broken.h5", "bricks", "test", ""),
        ("hits", "", "calorimeter", "test", "{calorimeter.simulate.events: 14}"),
    ]
    with (folder / "samples.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(rows)
    settings = {
        "report.bricks": 2,
        "studies": ["metric", "injection", "false_rate"],
        "inject": {"showers": 6, "shuffles": 1},
        "detector.name": HOSTILE,
        "comparisons.metric": {HOSTILE: {"cluster.method": "dbscan"}},
    }
    (folder / "config.yaml").write_text(json.dumps(settings))
    words = "--samples", folder / "samples.tsv", "--config", folder / "config.yaml", "--figures"
    run = emshower("run", *words, "--out", folder / "out", check=False)
    assert "broken" in run.one_line()
    return run


@pytest.fixture(scope="module")
def visit():
    """Opens a page, and afterwards checks that it logged no error and asked for nothing but itself."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")

    @contextlib.contextmanager
    def opened(path, script=""):
        page, errors, requests = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        page.add_init_script(script)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-state=complete]")
        assert errors == []
        yield page
        page.close()
        assert errors == []
        assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]

    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in (*FLAGS.split(), "enable-unsafe-swiftshader")]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield opened
        browser.close()


@pytest.fixture(scope="module")
def page(studied, visit):
    with visit(studied.out / "report.html") as opened:
        yield opened


def settle(page):
    page.evaluate("async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); }")


def grey_and_coloured(page):
    """Pixels of each kind in the display."""
    settle(page)
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("#display").screenshot())).convert("RGB"), int)
    coloured = np.ptp(pixels, axis=2) > 60
    return ((pixels.max(axis=2) < 235) & ~coloured).sum(), coloured.sum()


def assert_background_melts(page):
    page.locator("#threshold").fill("0")
    grey, coloured = grey_and_coloured(page)
    page.locator("#threshold").fill("70")
    grey_left, coloured_left = grey_and_coloured(page)
    assert grey_left < grey / 3
    assert coloured_left > max(coloured / 2, 300)


def column(page, table, place):
    return page.locator(f"#item-{table} td:nth-child({place})").all_inner_texts()


def shower_rows(run):
    with (run.out / "showers.csv").open() as file:
        return list(csv.DictReader(file))


def test_every_part_is_drawn(page):
    charts = "films classifier efficiency energy_resolution position_resolution angle_resolution importance"
    for name in f"{charts} clusterings comparison_metric injection calorimeter_event calorimeter_bound".split():
        panels = page.locator(f"#item-{name} .panels > div").all()
        assert panels, name
        assert all(panel.locator(".trace path").count() for panel in panels if name != "films"), name
    for name in ("bricks", "showers", "merit", "variants_metric", "injected", "shuffled", "hits", "times"):
        assert column(page, name, 2), name
    assert page.locator("#close-up .js-plotly-plot:has(.trace path)").count() == 4
    titles = [text.partition(":")[0] for text in page.locator("#item-clusterings .gtitle").all_text_contents()]
    assert titles == ["k-means", "Euclidean DBSCAN", "Direction-aware DBSCAN", "Minimal spanning tree", "Truth"]
    assert {"ingest", "train_tracks", "showers"} <= set(column(page, "times", 1))
    record = "".join(page.locator(".record").all_text_contents())
    assert all(text in record for text in (f"numpy{np.__version__}", "report.bricks2", "summary.json"))


def test_failures_and_sampling_are_named(page):
    assert page.inner_text("#problems li").startswith("broken: ")
    assert "Sampled: the event display holds 2 of the 5 bricks" in page.inner_text("#summary")
    assert "Sampled: " in page.inner_text("#item-calorimeter_event .caption")


def test_names_stay_text(page):
    assert set(column(page, "bricks", 1)) == {NAME}
    assert page.text_content("#brick option") == f"{NAME}, brick 0"
    assert f"Detector assumed: {HOSTILE}" in page.inner_text("#summary")
    assert HOSTILE in page.locator("#item-comparison_metric .ytick").all_text_contents()
    assert page.locator("main img, main a[href='x'], svg text a").count() == 0
    assert page.evaluate("window.hit") is None


def test_tables_sort_by_value_and_have_units(page, studied):
    tracks = sorted(int(row["tracks"]) for row in shower_rows(studied))
    for expected in (tracks, tracks[::-1]):
        page.locator("#item-showers th", has_text="Tracks").click()
        assert column(page, "showers", 10) == [f"{count:,}" for count in expected[:12]]
    assert page.locator("#item-showers th", has_text="Energy").inner_text().split() == ["Energy", "GeV"]


def test_the_slider_melts_the_background_in_three_dimensions(page):
    assert page.locator("#display canvas").count() > 0
    assert_background_melts(page)


def test_colours_follow_the_truth_on_request(page):
    page.locator("#threshold").fill("0")
    page.select_option("#colour", "truth")
    settle(page)
    with_truth = page.inner_text("#count")
    page.select_option("#colour", "shower")
    settle(page)
    assert page.inner_text("#count") != with_truth


def test_a_row_opens_its_shower_or_gives_the_command_that_does(page, studied, visit, tmp_path):
    def click(brick):
        row = page.locator(f"#item-showers tr:has(td:nth-child(2):text-is('{brick}'))").first
        row.click()
        return row.locator("td").nth(2).inner_text()

    assert click(2) == page.input_value("#shower") == page.input_value("#close-up select")
    assert page.input_value("#brick") == page.input_value("#item-films select") == "2"
    assert page.is_hidden("#absent")

    shower = click(4)
    command = page.inner_text("#absent code").replace("emshower show FOLDER", '"$0" -m emshower.cli show "$1"')
    subprocess.run(["sh", "-c", f"{command} --write one.html", sys.executable, studied.out], cwd=tmp_path, check=True)
    without_webgl = "HTMLCanvasElement.prototype.getContext = () => null"
    with visit(tmp_path / "one.html", without_webgl) as shown:
        assert shown.inner_text("h1") == f"{NAME}, brick 4"
        assert shown.input_value("#shower") == shower
        assert f"around shower {shower}" in shown.inner_text("#sampling")
        assert shown.input_value("#view") == "x and z"
        assert_background_melts(shown)


def test_an_unlabelled_brick_without_showers_has_a_report(trained_run, visit, tmp_path):
    rng = np.random.default_rng(0)
    x, y, tx, ty = rng.random((4, 8000)) * [[12_000], [12_000], [0.5], [0.5]]
    table = np.column_stack([x, y, 1293 * rng.integers(58, size=8000), tx, ty])
    np.savetxt(tmp_path / "noise.csv", table, delimiter=",", header="x,y,z,tx,ty", comments="")
    run = emshower("run", tmp_path / "noise.csv", "--model", trained_run.out / "model", "--out", tmp_path / "out")
    assert not (run.out / "figures").exists()
    with visit(run.out / "report.html") as page:
        assert page.inner_text(".headline").split()[:5] == ["0", "electron", "candidates", "0", "showers"]
        assert page.inner_text("#count") == "8,000 of 8,000 tracks drawn, 8,000 of them grey"
        assert page.is_hidden("#close-up")
        assert page.locator("#truth").count() == 0
    assert set(brick_figures(run.out)) == {"display", "films"}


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
    assert {"display", "display_truth", "shower", "classifier", "clusterings", "calorimeter_event"} <= names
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
    figures = result_figures(brick, result, shower=1)
    projection, _, along, _ = figures["shower"].axes
    assert sum(np.isnan(line.get_xdata()).sum() for line in projection.lines[:3]) == result.showers.tracks[1]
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
