"""One film's `cp.root`. ROOT 5 gave each field a branch; ROOT 6 stores whole objects, which uproot cannot interpret."""

import functools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.formats.tables.root import branches, open_root
from emshower.formats.tables.table import Columns, listing, regrouped
from emshower.formats.tracks.fedra.baskets import anywhere, decoded_baskets

_EMPTY_FILE = 8192  # bytes; a ROOT file without keys is well below this


class Stored(NamedTuple):
    """How one version of a class lies in an entry: each field's offset and type, and a word that must be there."""

    name: str
    version: int
    fields: dict[str, tuple[int, str]]
    landmark: tuple[int, int]


def _run(start: int, dtype: str, names: str) -> dict[str, tuple[int, str]]:
    return {name: (start + 4 * word, dtype) for word, name in enumerate(names.split())}


SEGMENT = Stored(
    "EdbSegP",
    18,
    _run(40, "i4", "ePID eID")
    | _run(52, "i4", "eVid[0] eVid[1]")
    | _run(64, "i4", "eAid[0] eAid[1] eFlag eTrack")
    | _run(80, "f4", "eX eY eZ eTX eTY eSZ eChi2 eProb eW eVolume eDZ eDZem eP")
    | _run(132, "i4", "eMCTrack eMCEvt"),
    (16, 0x40000014),  # the byte count of its base class
)
COUPLE = Stored(
    "EdbSegCouple",
    1,
    _run(16, "i4", "eID1 eID2") | _run(24, "f4", "eCHI2 eCHI2P") | _run(32, "i4", "eN1 eN2 eN1tot eN2tot"),
    (0, 0x4000002C),  # its own byte count
)


def decode(path: Path, data: NDArray[np.uint8], starts: I64, stored: Stored, fields: Collection[str]) -> Columns:
    """The fields of the objects that begin at `starts`."""
    layout = {"version": (4, "u2"), "landmark": (stored.landmark[0], "u4")} | {
        name: stored.fields[name] for name in fields
    }
    offsets, formats = zip(*layout.values(), strict=True)
    record = np.dtype({"names": list(layout), "offsets": offsets, "formats": [f">{each}" for each in formats]})
    # Entries differ in length, so they can begin at any byte.
    heads = anywhere(data, np.dtype(f"V{record.itemsize}"))[starts].view(record)
    versions = heads["version"]
    if len(other := versions[versions != stored.version]):
        raise InputError(
            f"{path}: holds {stored.name} version {other[0]}, and only version {stored.version} can be read from "
            "unsplit branches; export the couples as a table"
        )
    if (heads["landmark"] != stored.landmark[1]).any():
        raise InputError(f"{path}: its {stored.name} objects have an unknown layout; export the couples as a table")
    return {name: heads[name].astype(stored.fields[name][1]) for name in fields}


def _unsplit(path: Path, branch: Any, stored: Stored, names: dict[str, str]) -> Iterator[Columns]:
    """The fields in `names`, under those names, some baskets at a time."""
    for fields in decoded_baskets(path, branch, functools.partial(decode, path, stored=stored, fields=names)):
        yield {names[field]: values for field, values in fields.items()}


def _split_branch(found: dict[str, Any], name: str) -> Any:
    """The field's own branch, if it has one. That of `s.eVid[0]` holds both elements, and is called `s.eVid[2]`."""
    array = name.partition("[")[0]
    return next((found[key] for key in (name, f"cp.{name}", f"{array}[2]", array) if key in found), None)


def _split(branch: Any, name: str, rows: int) -> Iterator[Columns]:
    element = int(name.partition("[")[2].rstrip("]") or 0)
    for start in range(0, branch.num_entries, rows):
        values = branch.array(entry_start=start, entry_stop=start + rows, library="np")
        yield {name: values[:, element] if values.ndim > 1 else values}


def count_couples(path: Path) -> int:
    """The number of entries. FEDRA leaves a file without bytes, or without keys, for a film it found nothing on."""
    if path.exists() and path.stat().st_size == 0:
        return 0
    with open_root(path) as file:
        if not len(file) and path.stat().st_size > _EMPTY_FILE:
            raise InputError(f"{path}: was never closed, so its couples cannot be found; link the film again")
        if len(file) and "couples" not in file:
            raise InputError(
                f"{path}: has no tree `couples`, only {listing(file.keys(cycle=False))}; link the film again"
            )
        return int(file["couples"].num_entries) if len(file) else 0


def couple_chunks(path: Path, required: Collection[str], optional: Collection[str], rows: int) -> Iterator[Columns]:
    """Fields by the names that a cut gives them (`s.eX`, `s1.eFlag`, `eCHI2P`), for `rows` couples at a time."""
    sources: list[Iterator[Columns]] = []
    packed: dict[str, dict[str, str]] = {}
    with open_root(path) as file:
        found = branches(file["couples"])
        for name in sorted({*required, *optional}):
            owner, dot, field = name.rpartition(".")
            whole, stored = (owner + dot, SEGMENT) if dot else ("cp", COUPLE)
            if (split := _split_branch(found, name)) is not None:
                sources.append(_split(split, name, rows))
            elif whole in found and not found[whole].branches and field in stored.fields:
                packed.setdefault(whole, {})[field] = name
            elif name in required:
                raise InputError(f"{path}: the couples have no field {name}; correct the setting that names it")
        for whole, names in packed.items():
            sources.append(regrouped(_unsplit(path, found[whole], COUPLE if whole == "cp" else SEGMENT, names), rows))
        for parts in zip(*sources, strict=True):
            yield {name: values for part in parts for name, values in part.items()}
