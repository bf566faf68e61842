"""EDM4hep, as a tree or an RNTuple."""

from collections.abc import Sequence
from pathlib import Path

import awkward as ak
import numpy as np

from emshower.data.errors import InputError
from emshower.data.hits import Hits
from emshower.formats.files import check_rows
from emshower.formats.hits.tabular import bounded
from emshower.formats.tables.root import batches, open_root
from emshower.formats.tables.table import Table, listing

_FIELDS = ("position.x", "position.y", "position.z", "energy")


def read_edm4hep(path: Path, collections: Sequence[str] | None, max_rows: int) -> Hits | None:
    """Hits event by event, and within an event collection by collection. None if the file is not EDM4hep."""
    with open_root(path) as file:
        types = file["events"].typenames() if "events" in file else {}
        if not any("edm4hep::" in kind for kind in types.values()):
            return None
        parts = [np.empty((5, 0))]
        for name in _chosen(path, types, collections):
            first = 0
            for batch in batches(path, file["events"], [f"{name}.{field}" for field in _FIELDS], max_rows):
                counts = ak.to_numpy(ak.num(batch[f"{name}.energy"]))
                event = np.repeat(first + np.arange(len(counts)), counts)
                table = Table(f"{path}, {name}", "ROOT", [], dict, lambda row, event=event: f"event {event[row]}")  # type: ignore[arg-type,misc]
                values = (ak.to_numpy(ak.flatten(column)) for column in batch.values())
                parts.append(np.array([event, *(bounded(table, *pair) for pair in zip(_FIELDS, values, strict=True))]))
                check_rows(path, sum(part.shape[1] for part in parts), max_rows)
                first += len(counts)
    columns = np.concatenate(parts, axis=1)
    if not columns.size:
        raise InputError(f"{path}: its calorimeter collections are empty; check the file, or calorimeter.collections")
    event, x, y, z, energy = columns.take(np.argsort(columns[0], kind="stable"), axis=1)
    return Hits(event.astype(np.int64), x, y, z, energy, None)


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
