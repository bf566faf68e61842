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
