"""Tiny labelled bricks, and the runs that the workflow's tests share."""

import csv
import json

import pytest
from workflow_helpers import BEAM, HOSTILE, NAME, emshower, tiny_bricks, write_bricks


@pytest.fixture(scope="session")
def brick_files(tmp_path_factory):
    """A folder with train.h5 (eight bricks), and a.h5, b.h5 and c.h5 (one each)."""
    folder = tmp_path_factory.mktemp("bricks")
    write_bricks(folder / "train.h5", "train", 8)
    for name in "abc":
        write_bricks(folder / f"{name}.h5")
    return folder


@pytest.fixture(scope="session")
def trained_run(brick_files, tmp_path_factory):
    """a.h5 and b.h5, with a model trained on train.h5."""
    out = tmp_path_factory.mktemp("trained")
    files = [brick_files / "a.h5", brick_files / "b.h5"]
    return emshower("run", *files, "--train", brick_files / "train.h5", "--out", out, "--cores", 2)


@pytest.fixture(scope="session")
def model_run(brick_files, trained_run, tmp_path_factory):
    """b.h5 alone, with that model, on one core."""
    out = tmp_path_factory.mktemp("pretrained")
    return emshower("run", brick_files / "b.h5", "--model", trained_run.out / "model", "--out", out, "--cores", 1)


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def beam_run(trained_run, tmp_path_factory):
    """Unlabelled bricks with showers of about 8 GeV, said to come from a beam of BEAM GeV."""
    from emshower.formats.tracks.native import write_native

    folder, bricks = tmp_path_factory.mktemp("beam"), tiny_bricks("beam", count=4, min_energy=7, max_energy=9)
    write_native(folder / "beam.h5", [brick._replace(truth=None) for brick in bricks], {})
    words = "--model", trained_run.out / "model", "--set", f"energy.beam={BEAM}"
    return emshower("run", folder / "beam.h5", *words, "--out", folder / "out")
