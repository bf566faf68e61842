"""Small jobs that are forked from one process."""

import json
import os
import subprocess
import sys
import time

import pytest
from workflow_helpers import assert_same_arrays, emshower

from emshower.plan import starter
from emshower.plan.journal import STATE

# It serves jobs that note their process and threads, sleep, and exit as they are told.
SERVER = """
import json, os, time
from emshower.plan import starter

def run(request):
    with open("job.part", "w") as file:
        json.dump([os.getpid(), os.environ["OMP_NUM_THREADS"]], file)
    os.rename("job.part", "job.json")
    time.sleep(request["seconds"])
    return request["status"]

starter.serve(run)
"""
CLIENT = """
import json, pathlib, sys
from emshower.plan import starter
print(starter.hand_over(pathlib.Path(), float(sys.argv[1]), json.loads(sys.argv[2])))
"""


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STATE.mkdir()
    (tmp_path / "server.py").write_text(SERVER)
    starter.offer(STATE.parent, tmp_path / "server.py")
    yield tmp_path / "job.json"
    starter.withdraw()
    assert not list(STATE.iterdir())


def client(size=0, seconds=0, status=0, **environment):
    words = [sys.executable, "-c", CLIENT, str(size), json.dumps({"seconds": seconds, "status": status})]
    own = os.environ | {"OMP_NUM_THREADS": "3"} | environment
    return subprocess.Popen(words, env=own, stdout=subprocess.PIPE, text=True)


def wait_until(holds):
    deadline = time.monotonic() + 300  # the first job may wait for kernels that another test compiles
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
def test_a_job_has_its_threads_gives_its_status_and_ends_with_its_command(served):
    assert [client(status=status).communicate()[0] for status in (0, 1)] == ["0\n", "1\n"]
    assert json.loads(served.read_text())[1] == "3"
    for victim in ("command", "job"):
        served.unlink()
        command = client(seconds=600)
        wait_until(served.exists)
        job = json.loads(served.read_text())[0]
        os.kill(command.pid if victim == "command" else job, 9)
        assert command.communicate()[0] == ("" if victim == "command" else "1\n")
        wait_until(lambda job=job: not os.path.exists(f"/proc/{job}"))


def test_only_its_owner_can_connect_and_large_or_conda_jobs_stay_where_they_are(served):
    (address,) = STATE.iterdir()
    assert address.stat().st_mode & 0o777 == 0o600
    for staying in (client(size=2 * starter.SMALL), client(EMSHOWER_PYTHON="python")):
        assert staying.communicate()[0] == "None\n"
    assert not served.exists()


@pytest.mark.slow
def test_jobs_that_start_afresh_give_the_same_arrays(brick_files, trained_run, tmp_path):
    words = "run", brick_files / "a.h5", "--model", trained_run.out / "model", "--out", tmp_path
    emshower(*words, env=os.environ | {"EMSHOWER_PYTHON": sys.executable})
    assert_same_arrays(tmp_path / "reco/a.h5", trained_run.out / "reco/a.h5")
    assert not list(trained_run.out.glob(f"{STATE}/starter-*"))
