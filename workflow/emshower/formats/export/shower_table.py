"""The shower table, and tables as CSV."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emshower.formats.store import atomic
from emshower.formats.tables.table import Columns

_FIRST = ("brick", "x", "y", "z", "tx", "ty", "energy", "energy_error")
_ROWS_AT_ONCE = 1 << 16


def numbered(showers: Mapping[str, Any]) -> Columns:
    """The showers' columns, after the number by which tracks refer to them. HDF5 lists them only by alphabet."""
    names = dict.fromkeys([*(name for name in _FIRST if name in showers), *showers])
    number = np.arange(len(showers["x"]), dtype=np.int32)
    return {"shower": number} | {name: np.asarray(showers[name]) for name in names}


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run text that begins like a formula; an apostrophe keeps it text.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r") else value
    if isinstance(value, bool | np.bool_):
        return int(value)
    return "" if value is None or value != value else value


def _cells(column: Any) -> Iterable[Any]:
    """Only what needs it is looked at cell by cell, since a list of tracks is long."""
    kind = column.dtype.kind if isinstance(column, np.ndarray) else ""
    return (
        column.astype(str).tolist()
        if kind in ("i", "u") or (kind == "f" and not np.isnan(column).any())
        else map(_cell, column)
    )


def write_csv(path: Path, parts: Iterable[Mapping[str, Any]]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        writer = csv.writer(stream)
        for number, columns in enumerate(parts):
            writer.writerows([] if number else [map(_cell, columns)])
            for start in range(0, len(next(iter(columns.values()), ())), _ROWS_AT_ONCE):
                own = (_cells(column[start : start + _ROWS_AT_ONCE]) for column in columns.values())
                writer.writerows(zip(*own, strict=True))


def write_shower_table(path: Path, columns: Mapping[str, Any]) -> None:
    write_csv(path, [columns])
