"""EDM4hep, as a tree or an RNTuple."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from emshower.data.errors import InputError
from emshower.data.hits import HitFile, Hits
from emshower.formats.files import check_rows
from emshower.formats.hits.tabular import bounded
from emshower.formats.tables.root import batches, branches, open_root
from emshower.formats.tables.table import Columns, Table, joined_chunks, listing

_FIELDS = {"x": "position.x", "y": "position.y", "z": "position.z", "energy": "energy"}
_COMPARED_HITS = 1 << 17  # the first of a collection, by which it is known to repeat another


def read_edm4hep(path: Path, collections: Sequence[str] | None, max_rows: int) -> HitFile:
    """Hits event by event, and within an event collection by collection."""
    found: dict[str, Columns] = {}
    with open_root(path) as file:
        for name in _chosen(path, file["events"].typenames(), collections):
            if len((own := _collection(path, file["events"], name, max_rows)).get("x", ())):
                found[name] = own
            check_rows(path, sum(len(own["x"]) for own in found.values()), max_rows)
    if not found:
        raise InputError(f"{path}: its calorimeter collections are empty; check the file, or calorimeter.collections")
    repeats = _repeats(found)
    notes = [
        f"{name} repeats the cells of {other}, "
        + ("so they count twice." if collections else "and is left out; calorimeter.collections chooses otherwise.")
        for name, other in repeats.items()
    ]
    columns = joined_chunks(own for name, own in found.items() if collections or name not in repeats)
    order = np.argsort(columns["event"], kind="stable")
    columns = {name: values[order] for name, values in columns.items()}
    hits = Hits(**{name: columns.pop(name) for name in ("event", *_FIELDS)}, layer=None)
    return HitFile(hits, None, columns, "EDM4hep (ROOT)", notes)


def _collection(path: Path, tree: Any, name: str, max_rows: int) -> Columns:
    parts, first, cell = [], 0, f"{name}.cellID"
    wanted = [f"{name}.{field}" for field in _FIELDS.values()] + [cell] * (cell in branches(tree))
    for batch in batches(path, tree, wanted, max_rows):
        counts = ak.to_numpy(ak.num(batch[f"{name}.energy"]))
        event = np.repeat(first + np.arange(len(counts)), counts)
        table = Table(f"{path}, {name}", "ROOT", [], dict, lambda row, event=event: f"event {event[row]}")  # type: ignore[arg-type,misc]
        flat = {key: ak.to_numpy(ak.flatten(column)) for key, column in batch.items()}
        part = {key: bounded(table, own, flat[f"{name}.{own}"].astype(np.float64)) for key, own in _FIELDS.items()}
        part |= {
            "collection": np.full(len(event), name),
            "index": np.arange(len(event)) - np.searchsorted(event, event),
        }
        parts.append(part | {"event": event, "cell_id": flat.get(cell, np.zeros(len(event))).astype(np.uint64)})
        first += len(counts)
    return joined_chunks(parts)


def _repeats(found: dict[str, Columns]) -> dict[str, str]:
    """The collections whose hits mostly lie where another's do, with that other. Digitised hits yield to the rest."""
    last = min(
        (own["event"][_COMPARED_HITS] for own in found.values() if len(own["x"]) > _COMPARED_HITS), default=np.inf
    )
    places: dict[str, set[tuple[float, ...]]] = {}
    repeats = {}
    for name in sorted(found, key=lambda name: ("Digi" in name, -len(found[name]["x"]))):
        early = found[name]["event"] <= last
        own = set(zip(*(found[name][key][early].tolist() for key in ("event", "x", "y", "z")), strict=True))
        same = (other for other, theirs in places.items() if 2 * len(own & theirs) > min(len(own), len(theirs)))
        if other := name.replace("Digi", "Rec") if name.replace("Digi", "Rec") in places else next(same, None):
            repeats[name] = other
        else:
            places[name] = own
    return repeats


def _chosen(path: Path, types: dict[str, str], collections: Sequence[str] | None) -> Sequence[str]:
    def of_type(kind: str) -> list[str]:
        return [name for name, found in types.items() if found.endswith(f"vector<edm4hep::{kind}Data>")]

    measured, simulated = of_type("CalorimeterHit"), of_type("SimCalorimeterHit")
    if collections is None and not measured:
        remedy = f"name some of the simulated {listing(simulated)} in calorimeter.collections"
        raise InputError(f"{path}: has no CalorimeterHit collection; {remedy if simulated else 'give a file of hits'}")
    if unknown := [name for name in collections or () if name not in measured + simulated]:
        raise InputError(
            f"{path}: has no hits called {listing(unknown)}; "
            f"choose calorimeter.collections from {listing(measured + simulated)}"
        )
    return collections or measured
