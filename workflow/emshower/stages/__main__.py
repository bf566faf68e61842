"""Run the job that a rule describes on standard input: `python -m emshower.stages < job.json`."""

import errno
import gc
import importlib
import json
import os
import resource
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from emshower.cache import use_kernel_cache
from emshower.data.errors import InputError


def _end_with_parent() -> None:
    """A job that outlived a killed run could write its result over that of the next run."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _paths(named: dict[str, list[str]]) -> dict[str, list[Path]]:
    return {name: list(map(Path, paths)) for name, paths in named.items()}


def _run(recipe: dict[str, Any], files: dict[str, Any]) -> None:
    # Nothing here needs BLAS, whose idle threads only spin. Each mapped array holds a file descriptor.
    os.environ.update(NUMBA_NUM_THREADS=str(files["threads"]), OPENBLAS_NUM_THREADS="1")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (10240 if most == resource.RLIM_INFINITY else most, most))
    use_kernel_cache()

    gc.disable()  # imports make many objects and no garbage
    from emshower.stages.job import Job, note

    stage = importlib.import_module(f"emshower.stages.{recipe['stage']}")
    if "numba" in sys.modules:
        from emshower.stages.compiled import share_kernels

        share_kernels()
    gc.freeze()
    gc.enable()

    params = {"seed": files["seed"], **recipe["params"]}
    inputs, outputs = _paths(files["inputs"]), _paths(files["outputs"])
    stage.run(Job(inputs, outputs, recipe["config"], params, files["wildcards"], files["threads"]))
    note(f"done; peak memory {_peak_megabytes():.0f} MB")


def _peak_megabytes() -> float:
    if sys.platform == "linux":  # where getrusage would also count the Snakemake that this process was forked from
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _lack_of_room(error: BaseException | None) -> str:
    """HDF5 fails once more as it closes a file that it could not write, so the cause may lie further down."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return os.strerror(error.errno)
    return "" if error is None else _lack_of_room(error.__context__)


def main() -> int:
    _end_with_parent()
    try:
        _run(*json.load(sys.stdin))
    except InputError as error:
        reason = str(error)
    except MemoryError:
        reason = "out of memory; give the job more, or run fewer at once with --cores"
    except Exception as error:
        if reason := _lack_of_room(error):
            reason = f"cannot write: {reason}; make room, and run the same command again"
        else:
            traceback.print_exc()
            reason = f"{type(error).__name__}: {error}"
    else:
        return 0
    print("error:", " ".join(reason.splitlines()))
    return 1


if __name__ == "__main__":
    status = 1
    try:
        status = main()
        sys.stdout.flush()
    finally:
        os._exit(status)  # every output is closed, and taking the interpreter down in order is slow
