"""The output folder: its lock, which files in it are ours, what each result was made from, and keeping old results."""

import fcntl
import itertools
import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from emshower.data.errors import InputError
from emshower.plan.journal import STATE

LEDGER = STATE / "files.json"
LEDGER_VERSION = 2
PREVIOUS = Path("previous")
UNKNOWN = ["unknown"]  # sources that no run has
_INTERMEDIATE = ("work", "variants", "simulated", "calibration", "logs", "benchmarks", PREVIOUS.name)

locked: set[Path] = set()
kept: dict[Path, list[Path]] = {}  # for each output folder, what this process has put in its previous/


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


def ledger(folder: Path) -> dict[str, list[str]]:
    """Every file that a run may have written, with the sources that it is made from. An intermediate has none."""
    content = json.loads((folder / LEDGER).read_bytes()) if (folder / LEDGER).exists() else []
    if isinstance(content, list):  # version 1 has the names alone
        return {name: [] if Path(name).parts[0] in _INTERMEDIATE else UNKNOWN for name in content}
    return dict(content["files"])


def claim(
    folder: Path, planned: Mapping[str, list[str]], possible: Mapping[str, list[str]], inputs: Iterable[Path]
) -> None:
    """Take `folder` for a run that writes the `planned` files, and the `possible` ones if it is asked for them.

    Raises an InputError if one of them is someone else's. Results from other sources than this run's go to previous/.
    """
    lock(folder)
    before = ledger(folder)
    given = {str(path.relative_to(folder)) for path in map(Path.resolve, inputs) if path.is_relative_to(folder)}
    for name in [*sorted(planned.keys() - before.keys()), *_strangers(folder, "figures")]:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} was not written by emshower; move it, or choose another output folder")
    for name in sorted(given & planned.keys()):
        raise InputError(f"{folder / name} is both an input and an output; choose another output folder")
    at_hand = set(itertools.chain(*planned.values(), *possible.values()))
    foreign = {name for name, sources in before.items() if not at_hand.issuperset(sources)}
    # A library may stay in use, since this run need not be one that makes it again.
    libraries = {name for name in foreign if name.startswith("library/")}
    set_aside(folder, foreign - libraries - given)
    set_aside(folder, libraries & possible.keys(), copy=True)
    entries = {**before, **planned, **{name: possible[name] for name in possible.keys() - (given - libraries)}}
    replace_text(folder / LEDGER, json.dumps({"format_version": LEDGER_VERSION, "files": entries}, indent=0))
    for parent in {(folder / name).parent for name in entries}:
        for partial in parent.glob(".partial-*"):
            partial.unlink()


def _strangers(folder: Path, name: str) -> list[str]:
    """What others have put in a folder that lists its own files, and that is replaced as a whole."""
    listing = folder / name / "contents.json"
    if not listing.exists():
        return []
    own = {listing.name, *json.loads(listing.read_text())["files"]}
    return sorted(f"{name}/{path.name}" for path in listing.parent.glob("[!.]*") if path.name not in own)


def set_aside(folder: Path, names: Collection[str], copy: bool = False) -> None:
    """Move files to this run's own folder in previous/, where nothing mistakes them for new or writes over them."""
    moved = kept.setdefault(folder, [])
    for name in sorted(name for name in names if (folder / name).exists()):
        homes = (PREVIOUS / str(number) for number in itertools.count(1))
        own = {Path(*path.parts[:2]) for path in moved}
        target = next(home / name for home in homes if not (folder / (home / name if home in own else home)).exists())
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copy2 if copy else os.rename)(folder / name, folder / target)
        moved.append(target)


def show_kept(folder: Path) -> None:
    """Say where the earlier results have gone."""
    for home, paths in itertools.groupby(sorted(kept.pop(folder, [])), lambda path: Path(*path.parts[:2])):
        names = sorted(
            {path.parts[2] + "/" * (len(path.parts) > 3) for path in paths}, key=lambda name: ("/" not in name, name)
        )
        print(f"Earlier results that this run does not make again are kept in {folder / home}: {', '.join(names)}")
