"""Tiny labelled bricks, and the two runs that the workflow's tests share."""

import pytest
from workflow_helpers import emshower, write_bricks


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
