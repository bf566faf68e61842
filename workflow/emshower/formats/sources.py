"""The files that make up a sample, found by name alone, so that the workflow can list them without reading data."""

import re
from pathlib import Path
from typing import NamedTuple


class ScanId(NamedTuple):
    """FEDRA's name for one scan of one film: `21.57.0.0` is brick 21, plate 57, version 0.0."""

    brick: int
    plate: int
    major: int
    minor: int

    def __str__(self) -> str:
        return ".".join(map(str, self))


class FedraFiles(NamedTuple):
    couples: dict[ScanId, Path]
    sets: dict[ScanId, Path]
    steps: dict[tuple[ScanId, ScanId], Path]


def _named(paths: list[Path], pattern: str) -> dict[tuple[int, ...], Path]:
    matches = ((re.fullmatch(pattern.replace("ID", r"(\d+)\.(\d+)\.(\d+)\.(\d+)"), p.name), p) for p in sorted(paths))
    return {tuple(map(int, match.groups())): path for match, path in matches if match}


def fedra_files(folder: Path) -> FedraFiles:
    couples = _named([*folder.glob("p*/*.cp.root"), *folder.glob("*.cp.root")], r"ID\.cp\.root")
    sets = _named(list(folder.glob("*.set.root")), r"bID\.set\.root")
    steps = _named(list(folder.glob("AFF/*.aff.par")), r"ID_ID\.aff\.par")
    return FedraFiles(
        {ScanId(*key): path for key, path in couples.items()},
        {ScanId(*key): path for key, path in sets.items()},
        {(ScanId(*key[:4]), ScanId(*key[4:])): path for key, path in steps.items()},
    )


def solution_file(path: Path) -> Path | None:
    """The truth that lies beside a Codalab `.data` file, if any."""
    name = path.name.removesuffix(".gz")
    if not name.endswith(".data"):
        return None
    beside = (path.with_name(name.removesuffix(".data") + ending) for ending in (".solution", ".solution.gz"))
    return next((file for file in beside if file.is_file()), None)


def sample_files(path: Path) -> list[Path]:
    """Every file whose change can change what is read from the sample at `path`."""
    if path.is_dir():
        return sorted(file for group in fedra_files(path) for file in group.values() if file.is_file())
    solution = solution_file(path)
    return [path, solution] if solution else [path]
