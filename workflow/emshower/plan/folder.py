"""The output folder: its lock, which files in it are ours, and results that are out of date."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from emshower.data.errors import InputError
from emshower.plan.journal import STATE

PREVIOUS = Path("previous")
# What is in these is kept when it is out of date, since Snakemake knows that and nobody reads it as a result.
_INTERMEDIATE = ("work", "variants", "simulated", "calibration", "library", "model", "logs", "benchmarks")

locked: set[Path] = set()


def lock(folder: Path) -> None:
    """Hold `folder` until this process ends, however it ends."""
    if folder in locked:
        return
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / STATE / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"{folder}: another run is using this folder; wait for it, or choose another") from None
    locked.add(folder)


def replace_text(path: Path, text: str) -> None:
    """Write `text` in one step, unless the file says that already."""
    content = os.fsencode(text)
    if not path.exists() or path.read_bytes() != content:
        partial = path.with_suffix(".partial")
        partial.write_bytes(content)
        partial.replace(path)


def claim(folder: Path, planned: Iterable[str], inputs: Iterable[Path]) -> None:
    """Take `folder` for a run that may write the `planned` files, or raise an InputError if they are someone else's."""
    lock(folder)
    record = folder / STATE / "files.json"
    ours = set(json.loads(record.read_text())) if record.exists() else set()
    wanted = set(planned)
    for name in [*sorted(wanted - ours), *_strangers(folder, "figures")]:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} was not written by emshower; move it, or choose another output folder")
    given = {str(path.relative_to(folder)) for path in map(Path.resolve, inputs) if path.is_relative_to(folder)}
    for name in sorted(given & wanted):
        raise InputError(f"{folder / name} is both an input and an output; choose another output folder")
    replace_text(record, json.dumps(sorted(ours | wanted), indent=0))
    for parent in {(folder / name).parent for name in wanted}:
        for partial in parent.glob(".partial-*"):
            partial.unlink()


def ours(folder: Path) -> set[str]:
    record = folder / STATE / "files.json"
    return set(json.loads(record.read_text())) if record.exists() else set()


def _strangers(folder: Path, name: str) -> list[str]:
    """What others have put in a folder that lists its own files, and that is replaced as a whole."""
    listing = folder / name / "contents.json"
    if not listing.exists():
        return []
    own = {listing.name, *json.loads(listing.read_text())["files"]}
    return sorted(f"{name}/{path.name}" for path in listing.parent.glob("[!.]*") if path.name not in own)


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Move the results among `names` to previous/, where they cannot be mistaken for this run's."""
    record = folder / STATE / "files.json"
    ours = set(json.loads(record.read_text()))
    for name in names:
        if Path(name).parts[0] in (*_INTERMEDIATE, PREVIOUS.name) or not (folder / name).exists():
            continue
        target = PREVIOUS / name
        while str(target) not in ours and os.path.lexists(folder / target):
            target = target.with_stem(f"{target.stem}_")
        ours.add(str(target))
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        if (folder / target).is_dir():
            shutil.rmtree(folder / target)
        (folder / name).replace(folder / target)
    replace_text(record, json.dumps(sorted(ours), indent=0))


def show_summary(folder: Path) -> list[str]:
    """Print the run's summary and where its results are. Returns a line for each brick that its model refused."""
    if not (folder / "summary.json").exists():
        return []
    print((folder / "summary.txt").read_text(), end="")
    print(f"\nResults are in {folder}: open report.html, or read showers.csv and reco/.", flush=True)
    refused = json.loads((folder / "summary.json").read_text())["refused"]
    return [
        f"{each['sample']}, brick {each['brick']}: {each['reason']}" for each in refused if each["brick"] is not None
    ]
