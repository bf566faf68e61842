"""Bad input, killed runs, a full disk, and folders that are in use or hold other people's files."""

import os
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from workflow_helpers import COMMAND, assert_same_arrays, emshower

from emshower.formats.store import checksum

pytestmark = pytest.mark.slow


@pytest.fixture
def with_model(trained_run, tmp_path):
    return lambda *files: ["run", *files, "--model", trained_run.out / "model", "--out", tmp_path / "out"]


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, f"the run ended before it made {path}"
        time.sleep(0.005)


def test_a_killed_run_resumes_and_a_live_one_keeps_others_out(with_model, trained_run, brick_files, tmp_path):
    words, out = with_model(brick_files / "a.h5"), tmp_path / "out"
    for step in ("ingest", "chains", "showers"):
        process = subprocess.Popen([*COMMAND, *words], start_new_session=True)
        try:
            wait_for(out / f"logs/{step}/a.log", process)
            if step == "chains":
                os.killpg(process.pid, signal.SIGSTOP)
                assert "another run is using this folder" in emshower(*words, check=False).one_line()
        finally:
            # Once only the command itself, whose job must then end of its own accord.
            (os.kill if step == "ingest" else os.killpg)(process.pid, signal.SIGKILL)
            process.wait()
    emshower(*words)
    assert_same_arrays(out / "reco/a.h5", trained_run.out / "reco/a.h5")
    assert not list(out.rglob(".partial-*"))


def test_a_write_that_fails_leaves_nothing_that_looks_complete(with_model, trained_run, brick_files, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    words = with_model(brick_files / "a.h5")
    emshower(*words, "--", "model/tracks.h5")
    assert "File too large" in emshower(*words, check=False, preexec_fn=small_disk).one_line()
    assert not [*tmp_path.glob("out/work/*/*"), *tmp_path.glob("out/reco/*")]
    emshower(*words)
    assert_same_arrays(tmp_path / "out/reco/a.h5", trained_run.out / "reco/a.h5")


def test_a_brick_that_goes_bad_is_named_and_loses_its_old_result_while_the_others_finish(
    with_model, brick_files, tmp_path
):
    bad = tmp_path / "bad.h5"
    bad.write_bytes((brick_files / "c.h5").read_bytes())
    words = with_model(bad, brick_files / "a.h5")
    emshower(*words)
    with h5py.File(bad, "r+") as file:
        file["tracks/tx"][17] = np.nan
    before = checksum(bad)

    run = emshower(*words, check=False)
    assert "bad.h5" in run.one_line() and "tx" in run.one_line()
    assert [path.name for path in (run.out / "reco").iterdir()] == ["a.h5"]
    assert (run.out / "previous/1/reco/bad.h5").exists()
    assert [brick["sample"] for brick in run.json("summary.json")["bricks"]] == ["a"]
    assert "in 1 brick " in run.stdout and checksum(bad) == before


def test_ctrl_c_is_reported_as_such(with_model, brick_files, tmp_path):
    process = subprocess.Popen(
        [*COMMAND, *with_model(brick_files / "a.h5")], start_new_session=True, stderr=subprocess.PIPE, text=True
    )
    wait_for(tmp_path / "out/logs/chains/a.log", process)
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (
        "emshower: interrupted; the same command goes on from here\n",
        130,
    )


def test_a_home_that_cannot_be_written_to_is_no_obstacle(tmp_path):
    (tmp_path / "home").touch()
    own = {key: value for key, value in os.environ.items() if key not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    own |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    emshower("run", "--out", tmp_path / "out", "--set", "simulate.scenario=tiny", "--", "simulated/demo.h5", env=own)
    assert (tmp_path / "out/simulated/demo.h5").exists() and list(tmp_path.glob("emshower-cache-*/emshower/kernels-*"))


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        ("{library: later.h5}", "make the detector's libraries first"),
        ("{cell.absorber.thickness: 500}", "made for other plates"),
    ],
)
def test_a_detector_is_never_given_a_library_that_is_not_its_own(brick_files, tmp_path, detector, message):
    (tmp_path / "mine.yaml").write_text(f"detector: {detector}")
    words = "--train", brick_files / "train.h5", "--detector", tmp_path / "mine.yaml", "--out", tmp_path / "out"
    assert message in emshower("run", brick_files / "a.h5", *words, check=False).one_line()


def test_an_empty_file_gives_one_line_and_no_output(tmp_path):
    (tmp_path / "empty.csv").touch()
    run = emshower("run", tmp_path / "empty.csv", "--out", tmp_path / "out", check=False)
    assert "empty.csv" in run.one_line() and not run.stdout
    assert not list(run.out.rglob("*.h5"))


def test_files_that_are_not_ours_are_never_overwritten(with_model, brick_files, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/showers.csv").write_text("a thesis")
    assert (
        "showers.csv was not written by emshower" in emshower(*with_model(brick_files / "a.h5"), check=False).one_line()
    )
    assert (tmp_path / "out/showers.csv").read_text() == "a thesis"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "cluster.metod=mst"], "did you mean cluster.method?"),
        (["--set", "cluster.method"], "write it as KEY=VALUE"),
        (["--model", "."], "not a model"),
        (["missing.h5"], "missing.h5: no such file"),
    ],
)
def test_a_mistake_on_the_command_line_is_named_before_anything_is_written(tmp_path, words, message):
    assert message in emshower("run", *words, "--out", "out", check=False, cwd=tmp_path).one_line()
    assert not list(tmp_path.iterdir())
