"""Run one rule's job. Its settings come as JSON on standard input; `snakemake --printshellcmds` shows both.

With no arguments, this is the process from which small jobs start: see plan/starter.py.
"""

import argparse
import contextlib
import gc
import importlib
import importlib.util
import json
import os
import resource
import sys
import threading
import time
import traceback
from pathlib import Path

if not __package__:
    # Rules run this file by its path, since putting the package's parent on the path of a conda environment would
    # bring the host's other packages along.
    spec = importlib.util.spec_from_file_location("emshower", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["emshower"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["emshower"])

from emshower.data.errors import InputError
from emshower.plan import starter
from emshower.plan.journal import Record


def _arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module")
    parser.add_argument("stage")
    parser.add_argument("--in", dest="inputs", nargs="+", action="append", default=[], metavar=("NAME", "FILE"))
    parser.add_argument("--out", dest="outputs", nargs="+", action="append", default=[], metavar=("NAME", "FILE"))
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--folder", type=Path, default=Path(), help="the run's output folder")
    parser.add_argument("--seed", type=int, help="the run's seed, for the record")
    return parser.parse_args(words)


def _end_with_parent() -> None:
    """A job that outlived a killed run could write its result over that of the next run."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(arguments: argparse.Namespace, description: dict) -> None:
    threads = os.environ.get("OMP_NUM_THREADS") or str(os.cpu_count())  # Snakemake gives the job's threads there
    os.environ["NUMBA_NUM_THREADS"] = threads
    if kernels := sys.modules.get("emshower.physics.compute.kernels"):  # the starter has imported them
        kernels.set_threads(int(threads))
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # each mapped array holds a file descriptor
    resource.setrlimit(resource.RLIMIT_NOFILE, (10240 if most == resource.RLIM_INFINITY else most, most))

    from emshower.stages.job import Job, note

    inputs, outputs = (
        {name: list(map(Path, paths)) for name, *paths in files} for files in (arguments.inputs, arguments.outputs)
    )
    job = Job(
        arguments.folder,
        inputs,
        outputs,
        description.pop("settings"),
        description.pop("wildcards"),
        description.pop("stamps", {}),
        int(threads),
        arguments.seed,
    )
    getattr(importlib.import_module(f"emshower.stages.{arguments.module}"), arguments.stage)(job, **description)
    note(f"done; peak memory {_peak_megabytes():.0f} MB")


def _peak_megabytes() -> float:
    if sys.platform == "linux":  # where getrusage would also count the Snakemake that this process was forked from
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> int:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # nothing here needs more, and idle ones only spin
    gc.set_threshold(2_000_000)  # imports make several 100,000 objects, and no garbage
    if not (words := sys.argv[1:]):
        starter.serve(lambda request: _job(_arguments(request[0]), request[1]))
    arguments, description = _arguments(words), json.load(sys.stdin)
    read = [*description.get("stamps", ()), *(path for _, *paths in arguments.inputs for path in paths)]
    size = sum(os.path.getsize(path) for path in read if os.path.exists(path))
    if (status := starter.hand_over(arguments.folder, size, [words, description])) is not None:
        return status
    _end_with_parent()
    return _job(arguments, description)


def _job(arguments: argparse.Namespace, description: dict) -> int:
    with arguments.log.open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    record = Record(arguments.stage, description["wildcards"], str(arguments.log.relative_to(arguments.folder)))
    try:
        record.write(arguments.folder)
        _run(arguments, description)
        record.finish(arguments.folder)
        return 0
    except InputError as error:
        reason = str(error)
    except KeyboardInterrupt:
        reason = "interrupted"
    except MemoryError:
        reason = "out of memory; give the job more, or run fewer at once with --cores"
    except Exception as error:
        traceback.print_exc()
        reason = f"{type(error).__name__}: {error} (see {arguments.log.resolve()})"
    with contextlib.suppress(OSError):  # on a full disk, which the command then notices itself
        record._replace(reason=" ".join(reason.splitlines())).write(arguments.folder)
        print("error:", reason, flush=True)
    return 1


if __name__ == "__main__":
    os._exit(main())  # every output is closed, and taking the interpreter down in order is slow
