"""The jobs' own account of a run: which are under way, which are done, and why the others failed."""

import contextlib
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

STATE = Path(".emshower")  # in the output folder


class Record(NamedTuple):
    stage: str
    wildcards: dict[str, str]
    log: str  # below the output folder
    reason: str = ""  # why it failed; empty while it runs, and if it was killed

    def _path(self, folder: Path, state: str) -> Path:
        path = folder / STATE / "jobs" / state / hashlib.sha256(os.fsencode(self.log)).hexdigest()[:16]
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, folder: Path) -> None:
        self._path(folder, "open").write_text(json.dumps(self))

    def finish(self, folder: Path) -> None:
        self._path(folder, "open").replace(self._path(folder, "done"))


def clear(folder: Path) -> None:
    shutil.rmtree(folder / STATE / "jobs", ignore_errors=True)


def done(folder: Path) -> int:
    return len(list((folder / STATE).glob("jobs/done/*")))


def unfinished(folder: Path) -> list[Record]:
    """The jobs that are running or, once the run has ended, that failed."""
    records = []
    for path in (folder / STATE).glob("jobs/open/*"):
        with contextlib.suppress(OSError, ValueError):  # it has just begun or ended
            records.append(Record(*json.loads(path.read_bytes())))
    return sorted(records, key=lambda record: record.log)


def time_left(seconds: float, done: int, total: int) -> str:
    """If `done` of `total` took `seconds`; empty while nothing is done."""
    if not 0 < done < total:
        return ""
    left = seconds * (total - done) / done
    amount, unit = (left, "s") if left < 100 else (left / 60, "min") if left < 6000 else (left / 3600, "h")
    return f"about {amount:.0f} {unit} left"


class TileClock:
    """How far the jobs on each large brick's tiles have got, from what is on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.begun: dict[Path, tuple[float, int]] = {}

    def progress(self, running: list[Record], now: float) -> list[str]:
        lines = {}
        for job in (job for job in running if job.stage == "tiles"):
            sample, total = job.wildcards["sample"], int(job.wildcards["part"].partition("of")[2])
            home = self.folder / job.wildcards["variant"] / "work" / sample / "tiles"
            done = len(list(home.glob(f"*of{total}.h5")))
            then, before = self.begun.setdefault(home, (now, done))
            left = time_left(now - then, done - before, total - before)
            lines[home] = ", ".join(filter(None, [f"{sample}: {done} of {total} parts", left]))
        return list(lines.values())
