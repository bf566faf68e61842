"""Tables as ROOT trees and as Parquet, part by part."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from emshower.formats.store import Provenance, atomic
from emshower.formats.tables.table import Columns

BASKET_ROWS = 1 << 20
_REPEATING = ("brick", "shower", "plate", "pid", "file", "event", "cluster", "collection")


def _about(record: Mapping[str, Any] | None) -> str:
    return json.dumps(Provenance({}, None, {}).record("export") | dict(record or {}), sort_keys=True)


@contextmanager
def new_root(path: Path, record: Mapping[str, Any] | None) -> Iterator[Any]:
    import uproot

    # A stream, because uproot reads a colon in a name as part of an address.
    with atomic(path) as partial, partial.open("w+b") as stream, uproot.recreate(stream) as file:
        yield file
        file["emshower"] = _about(record)


def write_root(path: Path, trees: Mapping[str, Iterable[Columns]], record: Mapping[str, Any] | None) -> None:
    import awkward as ak

    with new_root(path, record) as file:
        for name, parts in trees.items():
            tree = None
            for columns in parts:
                texts = [key for key, values in columns.items() if values.dtype.kind == "U"]
                if tree is None:
                    tree = file.mktree(name, {key: "string" if key in texts else v.dtype for key, v in columns.items()})
                for start in range(0, len(columns["x"]), BASKET_ROWS):
                    basket = {key: values[start : start + BASKET_ROWS] for key, values in columns.items()}
                    tree.extend(basket | {key: ak.Array(basket[key].tolist()) for key in texts})


def write_parquet(path: Path, parts: Iterable[Columns], record: Mapping[str, Any] | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.table(columns, metadata={"emshower": _about(record)}) for columns in parts)
    first = next(tables)
    repeating = [name for name in _REPEATING if name in first.column_names]
    with (
        atomic(path) as partial,
        partial.open("wb") as stream,
        pq.ParquetWriter(stream, first.schema, use_dictionary=repeating) as writer,
    ):
        for table in itertools.chain([first], tables):
            writer.write_table(table)
