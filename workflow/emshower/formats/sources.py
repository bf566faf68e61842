"""The files that make up a sample, found by name alone, so that the workflow can list them without reading data."""

import re
from collections.abc import Iterable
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

    @property
    def version(self) -> str:
        return f"v{self.major}.{self.minor}"


class CoupleFile(NamedTuple):
    """A file of couples, by its name: `21.57.0.0.3.cp_1.root` is the first sequel of fragment 3."""

    scan: ScanId
    fragment: int  # -1 if it is none
    tag: str  # what a user's script added, such as `merged`
    folder: Path
    sequel: int  # ROOT continues a tree that outgrows its file in further ones, which it counts from 1
    path: Path


class FedraFiles(NamedTuple):
    couples: list[CoupleFile]
    strays: list[Path]  # files of couples whose name or place tells no film
    sets: dict[ScanId, Path]
    steps: dict[tuple[ScanId, ScanId], Path]


_ID = r"(\d+)\.(\d+)\.(\d+)\.(\d+)"
_COUPLES = re.compile(_ID + r"(?:\.(\d+))?(?:[._]([a-zA-Z][\w.-]*?))?(?:_+(\d+))?\.cp(?:_+(\d+))?\.root")


def _named(paths: Iterable[Path], pattern: str) -> dict[tuple[int, ...], Path]:
    matches = ((re.fullmatch(pattern.replace("ID", _ID), path.name), path) for path in sorted(paths))
    return {tuple(map(int, match.groups())): path for match, path in matches if match}


def fedra_files(folder: Path) -> FedraFiles:
    couples, strays = [], []
    for path in sorted(path for depth in range(3) for path in folder.glob("*/" * depth + "[!.]*.cp[._]*root*")):
        in_place = re.fullmatch(r"\.|[pP][^/]*", str(path.parent.relative_to(folder)))
        if match := in_place and _COUPLES.fullmatch(path.name):
            scan, sequel = ScanId(*map(int, match.groups()[:4])), int(match[7] or match[8] or 0)
            couples.append(CoupleFile(scan, int(match[5] or -1), match[6] or "", path.parent, sequel, path))
        else:
            strays.append(path)
    sets = _named(folder.glob("*.set.root"), r"bID\.set\.root")
    steps = _named(folder.glob("AFF/*.aff.par"), r"ID_ID\.aff\.par")
    return FedraFiles(
        sorted(couples),
        strays,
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
        couples, strays, sets, steps = fedra_files(path)
        files = [*(file.path for file in couples), *strays, *sets.values(), *steps.values()]
        return sorted(file for file in files if file.is_file())
    solution = solution_file(path)
    return [path, solution] if solution else [path]
