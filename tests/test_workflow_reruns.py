"""Exactly which jobs run again after a change."""

import os
import shutil

import pytest
from fedra_helpers import write_film, write_step
from workflow_helpers import CHECKOUT, emshower

pytestmark = pytest.mark.slow
ORDER = ["ingest", "align", "chains", "score", "cluster", "showers"]
WHOLE_RUN = ["evaluate", "summary", "report"]


def steps(first, *samples, last="showers"):
    return [f"{step}:{sample}" for step in ORDER[ORDER.index(first) : ORDER.index(last) + 1] for sample in samples]


def with_training(first, *trainings):
    return sorted([*steps(first, "a", "b"), *steps(first, "train-train", last="cluster"), *trainings, *WHOLE_RUN])


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("jobs.max_threads=1", []),
        ("showers.min_tracks=20", sorted([*steps("showers", "a", "b"), "train_showers", *WHOLE_RUN])),
        ("cluster.radius=222", with_training("cluster", "train_showers")),
        ("score.cut=0.37", with_training("score", "train_showers")),
        ("model.depth=3", with_training("score", "train_tracks", "train_showers")),
        ("neighbours.max_gap=2", with_training("chains", "train_tracks", "train_showers")),
    ],
)
def test_a_setting(trained_run, setting, expected):
    assert trained_run.planned("--set", setting) == expected


def test_a_cut_with_a_stored_model_trains_nothing(model_run):
    assert model_run.planned("--set", "cluster.radius=222") == sorted([*steps("cluster", "b"), *WHOLE_RUN])


def test_a_new_brick_with_a_stored_model(model_run, brick_files):
    assert model_run.planned(brick_files / "c.h5") == sorted([*steps("ingest", "c"), *WHOLE_RUN])


def test_the_method_comparison_shares_what_it_can(trained_run):
    planned = trained_run.planned("--compare")
    assert not {job.partition(":")[0] for job in planned} & set(ORDER[:3])
    assert (planned.count("train_tracks"), planned.count("score:a"), planned.count("comparison")) == (2, 4, 1)


def test_an_edited_input_or_one_film_of_a_fedra_folder(trained_run, brick_files, tmp_path):
    brick, folder = shutil.copy(brick_files / "a.h5", tmp_path), tmp_path / "b000007"
    for plate in (1, 2, 3):
        write_film(folder, plate)
    for pair in ((3, 2), (2, 1)):
        write_step(folder, *pair)
    run = emshower("run", brick, folder, "--model", trained_run.out / "model", "--out", tmp_path / "out")
    assert run.planned() == []

    os.chmod(brick, 0o444)
    assert run.planned() == []
    os.chmod(brick, 0o644)

    write_film(folder, 2, rows=slice(30))
    assert run.planned() == sorted([*steps("ingest", "b000007"), *WHOLE_RUN])

    # An older file in its place, which a comparison of times would miss.
    shutil.copy(brick_files / "b.h5", brick)
    os.utime(brick, (0, 0))
    assert run.planned() == sorted([*steps("ingest", "a", "b000007"), *WHOLE_RUN])


@pytest.mark.parametrize(
    ("addition", "expected"),
    [("    # A remark.\n", []), ("    print()\n", sorted([*steps("chains", "b"), *WHOLE_RUN]))],
)
def test_an_edit_to_one_stages_code(model_run, tmp_path, addition, expected):
    for name in ("config", "envs", "profiles", "resources", "workflow"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)
    shutil.copy(CHECKOUT / "Snakefile", tmp_path)
    # The report is made again once, as its templates have moved.
    moved = {"env": {**os.environ, "PYTHONPATH": str(tmp_path / "workflow")}}
    out = shutil.copytree(model_run.out, tmp_path / "out")
    run = emshower(*(out if word == str(model_run.out) else word for word in model_run.words), **moved)

    source = tmp_path / "workflow/emshower/physics/tracking/features.py"
    before, signature, after = source.read_text().partition("def track_features(")
    head, newline, body = after.partition('"""\n')
    source.write_text(before + signature + head + newline + addition + body)
    assert run.planned(**moved) == expected
