"""Start Snakemake in this process, so that it dies with the command, and follow what it reports."""

import argparse
import contextlib
import gc
import logging
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from emshower.config import ROOT
from emshower.data.errors import InputError
from emshower.plan.folder import STATE

PROFILES = ROOT / "profiles"


class Failure(NamedTuple):
    rule: str
    wildcards: dict[str, str]
    reason: str
    log: str | None  # only where it says more than the reason

    def line(self, folder: Path) -> str:
        sample = self.wildcards.get("sample", "")
        subject = "" if sample and f"/{sample}" in self.reason.partition(": ")[0] else f"{sample or self.rule}: "
        return f"{subject}{self.reason}" + (f" (see {folder / self.log})" if self.log else "")


class Outcome(NamedTuple):
    success: bool
    executed: bool  # not a dry run, a picture of the graph or the like
    interrupted: bool
    failures: list[Failure]


class _Observer(logging.Filter):
    """Sees every record of Snakemake's logger. It is a filter because Snakemake removes other handlers."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs: dict[int, Any] = {}
        self.running: dict[int, Any] = {}
        self.failed: dict[int, Any] = {}
        self.errors: list[str] = []
        self.state = "starting"
        self.interrupted = False

    def filter(self, record: Any) -> bool:
        event, message = getattr(record, "event", None), str(record.msg)
        if event == "job_info":
            self.jobs[record.jobid] = self.running[record.jobid] = record
            self.failed.pop(record.jobid, None)  # a retry
        elif event == "job_finished":
            self.running.pop(record.job_id, None)
        elif event == "job_error":
            self._fail([record.jobid])
        elif event == "group_error":
            self._fail([job["jobid"] for job in record.job_error_info])
        elif event == "progress":
            self.state = f"{record.done} of {record.total} jobs done"
        elif record.levelno >= logging.ERROR:
            self.errors.append(" ".join(message.split()))
        self.interrupted |= "on user request" in message or message.startswith("Will exit after")
        return True

    def _fail(self, ids: list[int]) -> None:
        for jobid in ids:
            self.running.pop(jobid, None)
            self.failed[jobid] = self.jobs[jobid]


def launch(folder: Path, config: Path, arguments: argparse.Namespace) -> Outcome:
    """Run the workflow once. Snakemake's own messages are shown only to those who gave it options or a profile."""
    gc.disable()  # imports make many objects and no garbage
    from snakemake import cli
    from snakemake.logging import logger

    gc.freeze()
    gc.enable()
    if not arguments.snakemake and not arguments.profile:
        # Snakemake would import pandas, which takes as long as a job, only to see whether a parameter is a DataFrame.
        sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]

    words = ["--snakefile", ROOT / "Snakefile", "--directory", folder, "--configfile", config]
    words += ["--workflow-profile", PROFILES / "default", *_placement(arguments), "--keep-going", *arguments.snakemake]
    observer = _Observer()
    logger.addFilter(observer)
    start = Path.cwd()
    try:
        with contextlib.nullcontext() if arguments.snakemake or arguments.profile else _quietly(folder, observer):
            parser, options = cli.parse_args(list(map(str, words)))
            success = cli.args_to_api(options, parser)
    except SystemExit as stop:
        if isinstance(stop.code, str):  # from the Snakefile
            raise InputError(stop.code.removeprefix("emshower: ")) from None
        raise
    finally:
        logger.removeFilter(observer)
        os.chdir(start)

    failures = _failures(folder, list(observer.failed.values()))
    if not success and not failures and not observer.interrupted:
        reason = observer.errors[0] if observer.errors else "the workflow stopped"
        failures = [Failure("snakemake", {}, reason, None)]
    return Outcome(success, _executes(options), observer.interrupted, failures)


def _executes(options: argparse.Namespace) -> bool:
    other_tasks = ("dryrun", "dag", "rulegraph", "filegraph", "lint", "report", "summary", "list_rules", "targets")
    return not any(getattr(options, task, None) for task in other_tasks)


def _placement(arguments: argparse.Namespace) -> list[object]:
    if arguments.profile in (None, "default"):
        return ["--cores", arguments.cores or "all"]
    bundled = PROFILES / arguments.profile
    if arguments.profile in ("slurm", "htcondor"):
        from importlib.util import find_spec

        if find_spec(f"snakemake_executor_plugin_{arguments.profile}") is None:
            raise InputError(f"--profile {arguments.profile} needs, in a clone, `pip install '.[{arguments.profile}]'`")
    profile = bundled if arguments.profile in ("slurm", "htcondor") else arguments.profile
    return ["--profile", profile, *(["--cores", arguments.cores] if arguments.cores else [])]


def _failures(folder: Path, jobs: list[Any]) -> list[Failure]:
    """Why the jobs failed, from their logs. Of a sample's jobs that failed as one submission, one is to blame."""
    found: dict[object, Failure] = {}
    for job in jobs:
        log = next(iter(job.log), None)
        lines = _lines(folder / log) if log else []
        wildcards = dict(job.wildcards)
        subject = wildcards.get("sample", job.jobid)
        if lines and lines[-1].startswith("error: "):
            traced = any(line.startswith("Traceback") for line in lines)
            found[subject] = Failure(
                job.rule_name, wildcards, lines[-1].removeprefix("error: "), log if traced else None
            )
        else:
            full = shutil.disk_usage(folder).free < 1 << 20
            reason = "the disk is full" if full else "the job was killed, perhaps for lack of memory or time"
            found.setdefault(subject, Failure(job.rule_name, wildcards, reason, log))
    return list(found.values())


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines() if log.exists() else []


@contextlib.contextmanager
def _quietly(folder: Path, observer: _Observer) -> Iterator[None]:
    """Send Snakemake's messages to a file, and keep one line of progress on a terminal instead."""
    done = threading.Event()
    display = threading.Thread(target=_show_progress, args=(sys.stderr, folder, observer, done), daemon=True)
    display.start()
    # Not closed by `with`: on a full disk that would raise again and hide the cause.
    log = open(folder / STATE / "snakemake.log", "w", buffering=1, errors="replace")  # noqa: SIM115
    try:
        with contextlib.redirect_stderr(log):
            yield
    finally:
        done.set()
        display.join()
        with contextlib.suppress(OSError):
            log.close()


def _show_progress(terminal: TextIO, folder: Path, observer: _Observer, done: threading.Event) -> None:
    if not terminal.isatty():
        return
    while not done.wait(0.25):
        parts = [observer.state]
        for job in list(observer.running.values())[:4]:
            last = "".join(line.partition("] ")[2] for log in job.log for line in _lines(folder / log)[-1:])
            parts.append(" ".join(filter(None, [job.rule_name, job.wildcards.get("sample"), last and f"({last})"])))
        line = "".join(filter(str.isprintable, " | ".join(parts)))
        print(f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=terminal, flush=True)
    print("\r\033[K", end="", file=terminal, flush=True)
