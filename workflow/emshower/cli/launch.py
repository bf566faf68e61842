"""Start Snakemake in this process, so that it dies with the command, and show what its jobs say."""

import argparse
import contextlib
import gc
import importlib.util
import os
import runpy
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from emshower.config import ROOT
from emshower.data.errors import InputError
from emshower.plan import journal
from emshower.plan.journal import STATE

PROFILES = ROOT / "profiles"
LOG = STATE / "snakemake.log"


def launch(folder: Path, config: Path, arguments: argparse.Namespace) -> bool:
    """Whether one run of the workflow succeeds. Snakemake speaks only to those who gave it options or a profile."""
    words = ["--snakefile", ROOT / "Snakefile", "--directory", folder, "--configfile", config]
    words += ["--workflow-profile", PROFILES / "default", *_placement(arguments), "--keep-going", *arguments.snakemake]
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    start, sys.argv = Path.cwd(), ["snakemake", *map(str, words)]
    interrupts = []

    def interrupt(*_: object) -> None:  # Snakemake would take the exception for a failure like any other
        interrupts.append(True)
        raise KeyboardInterrupt

    before, status = signal.signal(signal.SIGINT, interrupt), None
    try:
        with contextlib.nullcontext() if arguments.snakemake or arguments.profile else _quietly(folder):
            runpy.run_module("snakemake", run_name="__main__")
    except SystemExit as stop:
        status = stop.code
    finally:
        signal.signal(signal.SIGINT, before)
        os.chdir(start)
    if interrupts:
        raise KeyboardInterrupt
    if isinstance(status, str):  # from the Snakefile
        raise InputError(status.removeprefix("emshower: "))
    return not status


def _placement(arguments: argparse.Namespace) -> list[object]:
    if arguments.profile in (None, "default"):
        # The rate limit protects batch systems. Here it only wakes the scheduler, once a timespan for every job.
        return ["--cores", arguments.cores or "all", "--max-jobs-per-timespan", "1000000/1m"]
    profile = arguments.profile
    if profile in ("slurm", "htcondor"):
        if importlib.util.find_spec(f"snakemake_executor_plugin_{profile}") is None:
            raise InputError(f"--profile {profile} needs, in a clone, `pip install '.[{profile}]'`")
        profile = PROFILES / profile
    return ["--profile", profile, *(["--cores", arguments.cores] if arguments.cores else [])]


@contextlib.contextmanager
def _quietly(folder: Path) -> Iterator[None]:
    """Send Snakemake's messages to a file, and keep one line of progress on a terminal instead."""
    done = threading.Event()
    display = threading.Thread(target=_show_progress, args=(sys.stderr, folder, done), daemon=True)
    display.start()
    # Not closed by `with`: on a full disk that would raise again and hide the cause.
    log = open(folder / LOG, "w", buffering=1, errors="replace")  # noqa: SIM115
    try:
        with contextlib.redirect_stderr(log):
            yield
    finally:
        done.set()
        display.join()
        with contextlib.suppress(OSError):
            log.close()


def _show_progress(terminal: TextIO, folder: Path, done: threading.Event) -> None:
    if not terminal.isatty():
        return
    tiles = journal.TileClock(folder)
    while not done.wait(0.25):
        running = [job for job in journal.unfinished(folder) if not job.reason]
        parts = [f"{journal.done(folder)} jobs done", *tiles.progress(running, time.monotonic())]
        for job in running:
            with contextlib.suppress(OSError):
                last = (folder / job.log).read_text(errors="replace").rstrip().rpartition("\n")[2].partition("] ")[2]
                parts.append(" ".join(filter(None, [job.stage, job.wildcards.get("sample"), last and f"({last})"])))
        line = "".join(filter(str.isprintable, " | ".join(parts)))
        print(f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=terminal, flush=True)
    print("\r\033[K", end="", file=terminal, flush=True)
