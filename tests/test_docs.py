"""Run the manual's commands and examples, page by page, on tiny stand-ins for the files that they name."""

import os
import re
import shlex
import subprocess
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from format_helpers import write_tree
from workflow_helpers import CHECKOUT, emshower, tiny_bricks, write_bricks

from emshower.cli.__main__ import parser
from emshower.config import RESOURCES
from emshower.formats.library import read_library

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(sh|python|yaml)\n(.*?)```", re.DOTALL)
# These install, submit or measure. CI itself, `make test-cluster`, `make test-conda` and `make bench` run them.
ELSEWHERE = re.compile(r"^make |pip install|--profile|--sdm|benchmarks/|^snakemake ", re.MULTILINE)
# The pages' commands run as they stand, but on less.
SMALLER = {"calibrate.showers": 24, "inject.showers": 8, "inject.shuffles": 1, "simulate.bricks": 1}
SHIM = """#!/bin/sh
if [ "$1" = run ]; then shift; set -- run {settings} "$@"; fi
exec {python} -m emshower.cli "$@"
"""


def blocks(page):
    return BLOCK.findall(page.read_text())


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("emshower ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    for words in (words for kind, text in blocks(page) if kind == "sh" for words in commands(text)):
        parser().parse_args(words[: words.index("--")] if "--" in words else words)


def write_fedra(folder, frame):
    (folder / "AFF").mkdir(parents=True)
    for plate, (_, film) in enumerate(frame.groupby("z"), 1):
        columns = {f"s.e{name.upper()}": film[name].to_numpy() for name in ("x", "y", "tx", "ty")}
        fixed = {"s.eW": 20, "eCHI2P": 1, "eN1": 0, "eN2": 0, "s1.eFlag": 0, "s2.eFlag": 0, "s.eMCEvt": -999}
        (folder / f"p{plate:03}").mkdir()
        columns |= {name: np.full(len(film), value) for name, value in fixed.items()}
        write_tree(folder / f"p{plate:03}" / f"21.{plate}.0.0.cp.root", "couples", columns)
        if plate > 1:
            step = folder / "AFF" / f"21.{plate}.0.0_21.{plate - 1}.0.0.aff.par"
            step.write_text("ZLAYER 0 -1293 0 0\nAFFXY 0 1 0 0 1 0 0\n")


def write_foreign_library(path, count=60):
    own = read_library(RESOURCES / "opera_showers.h5")
    jagged = {"BT_X": own.x, "BT_Y": own.y, "BT_Z": own.layer * own.pitch, "BT_SX": own.tx, "BT_SY": own.ty}
    sizes = np.diff(own.offsets[: count + 1])
    columns = {name: ak.unflatten(column[: sizes.sum()], sizes) for name, column in jagged.items()}
    scalars = {"ele_P": own.energy, "ele_z": -own.depth, "ele_sx": own.primary_tx, "ele_sy": own.primary_ty}
    columns |= {name: column[:count] for name, column in scalars.items()}
    write_tree(
        path, "Data", columns | {"Event_id": np.arange(count), "ele_x": np.zeros(count), "ele_y": np.zeros(count)}
    )


@pytest.fixture(scope="module")
def user_files(tmp_path_factory):
    """A folder with the files that the pages name, and the demo's results."""
    folder = tmp_path_factory.mktemp("manual")
    frame = pd.DataFrame(tiny_bricks("manual")[0].tracks._asdict()).drop(columns="chi2")
    frame.to_csv(folder / "tracks.csv", index=False)
    scan = (frame * [1e-3, 1e-3, 1e-3, 1e3, 1e3]).set_axis(["u", "v", "depth", "theta_u", "theta_v"], axis=1)
    scan.to_parquet(folder / "scan.parquet")
    write_fedra(folder / "b000021", frame)
    write_foreign_library(folder / "mcdata_taue2.root")
    for name in ("bricks", "test", "train", "bin", "docs/images"):
        (folder / name).mkdir(parents=True)
    for name in ("b000021", "b000022"):
        (folder / "bricks" / name).symlink_to(folder / "b000021")
    write_bricks(folder / "brick.h5")
    write_bricks(folder / "test/a.h5")
    write_bricks(folder / "train/b.h5", "train", 4)
    (folder / "docs/demo_picture.py").symlink_to(CHECKOUT / "docs/demo_picture.py")
    settings = " ".join(f"--set {key}={value}" for key, value in SMALLER.items())
    (folder / "bin/emshower").write_text(SHIM.format(settings=settings, python=shlex.quote(sys.executable)))
    (folder / "bin/emshower").chmod(0o755)
    emshower("run", "--out", folder / "results")
    return folder


@pytest.mark.slow
def test_in_the_demo_the_direction_aware_metric_beats_the_euclidean_one(user_files):
    table = pd.read_csv(user_files / "results/comparison/metric.csv", index_col=0)
    assert table.found["dbscan_direction"] > max(table.found["dbscan_euclidean"], 0.9)
    assert table.fowlkes_mallows["dbscan_direction"] > table.fowlkes_mallows["dbscan_euclidean"]


def runnable(page):
    return [(kind, text) for kind, text in blocks(page) if kind != "sh" or not ELSEWHERE.search(text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_examples_run(page, user_files):
    path = os.pathsep.join([str(user_files / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])

    def run(*words):
        done = subprocess.run(words, cwd=user_files, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, f"{words[-1]}\n{done.stderr}"

    for kind, text in runnable(page):
        if kind == "sh":
            run("sh", "-ec", text)
        elif name := kind == "yaml" and re.match(r"# (\S+\.yaml)\n", text):
            (user_files / name[1]).write_text(text)
    run(sys.executable, "-c", "\n".join(text for kind, text in runnable(page) if kind == "python"))


@pytest.mark.parametrize("variables", [[], ["CORES=1"]])
def test_make_run_gives_a_valid_command(variables):
    recipe = subprocess.check_output(["make", "--dry-run", "run", *variables], cwd=CHECKOUT, text=True)
    (words,) = commands(recipe.replace(".venv/bin/", ""))
    assert parser().parse_args(words).cores == (1 if variables else None)
