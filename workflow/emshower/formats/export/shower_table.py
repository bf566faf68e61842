"""The shower table as CSV."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emshower.formats.store import atomic
from emshower.formats.tables.table import Columns

_FIRST = ("brick", "x", "y", "z", "tx", "ty", "energy", "energy_error")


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


def write_shower_table(path: Path, columns: Mapping[str, Any]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        rows = [columns.keys(), *zip(*columns.values(), strict=True)]
        csv.writer(stream).writerows(map(_cell, row) for row in rows)
