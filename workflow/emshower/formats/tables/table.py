"""What every container of columns offers, and the checks that they share."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.formats.files import check_rows

Columns = dict[str, NDArray[Any]]
Wanted = Mapping[str, type[np.generic]]
AS_STORED = np.generic  # for a column that is only passed on, and may be text
SLAB_ROWS = 1 << 18  # read at a time

# U+FFFD is what a micro sign becomes when the file is not UTF-8.
_MICROMETRES = "[uµμ\ufffd]m|microns?|micromet(?:er|re)s?"
UNITS = f"{_MICROMETRES}|nm|mm|cm|m|rad|mrad|deg|kev|mev|gev|tev"


def split_unit(name: str) -> tuple[str, str | None]:
    """A column's name without case, spaces or punctuation, and the unit that it states: `Pos X [mm]` is posx in mm."""
    name = name.strip().lower()
    match = re.fullmatch(r"(.+?)\s*[(\[]\s*(.*?)\s*[)\]]", name) or re.fullmatch(rf"(.+?)[\s_/]+({UNITS})", name)
    name, unit = match.groups() if match else (name, None)
    if unit and re.fullmatch(_MICROMETRES, unit):
        unit = "um"
    return re.sub(r"[\W_]", "", name), unit or None


class Table(NamedTuple):
    """Named columns, not yet read. `chunks` gives those asked for, some rows at a time, with NaN in empty cells."""

    source: str
    container: str
    names: list[str]
    chunks: Callable[[Wanted], Iterator[Columns]]
    row_name: Callable[[int], str] = "row {} (counting from 0)".format
    headed: bool = True
    row_count: Callable[[Wanted], int] | None = None  # where the file states it
    at_once: Callable[[Wanted], Columns] | None = None  # where that spares a copy

    def read(self, wanted: Wanted) -> Columns:
        """Every row of the columns asked for."""
        if self.at_once:
            return self.at_once(wanted)
        if self.row_count is None or AS_STORED in wanted.values():
            return joined_chunks(self.chunks(wanted))
        rows, start = self.row_count(wanted), 0
        columns = {name: np.empty(rows, dtype) for name, dtype in wanted.items()}
        for chunk in self.chunks(wanted):
            for name, values in chunk.items():
                columns[name][start : start + len(values)] = values
            start += len(values)
            chunk.clear()  # before the next one is read
        return columns

    def find(self, *spellings: str) -> str | None:
        """The table's own name for the first of `spellings` that it has."""
        for spelling in spellings:
            matches = [name for name in self.names if split_unit(name)[0] == split_unit(spelling)[0]]
            if len(matches) > 1:
                raise InputError(f"{self.source}: the columns {listing(matches)} have one name; rename all but one")
            if matches:
                return matches[0]
        return None

    def finite(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        # The extremes show any NaN or infinity without a mask as large as the column.
        if len(values) and not (np.isfinite(values.min()) and np.isfinite(values.max())):
            bad = np.flatnonzero(~np.isfinite(values))
            what = "empty or NaN" if np.isnan(values[bad[0]]) else "infinite"
            others = f", the first of {len(bad):,} such rows" if len(bad) > 1 else ""
            raise self.error(int(bad[0]), f"{name} is {what}{others}; correct or remove the row")
        return values

    def whole(self, name: str, values: NDArray[Any]) -> I64:
        """Ids as integers, though many files store them as floats."""
        if values.dtype.kind == "U":
            values = as_numbers(self.source, name, values, np.float64)
        if values.dtype.kind == "f":
            bad = np.flatnonzero((self.finite(name, values) != np.rint(values)) | (np.abs(values) > 2.0**53))
            if len(bad):
                raise self.error(int(bad[0]), f"{name} is {values[bad[0]]:g}; it must be a whole number below 2^53")
        return values.astype(np.int64, copy=False)

    def error(self, row: int, complaint: str) -> InputError:
        return InputError(f"{self.source}, {self.row_name(row)}: {complaint}")


def listing(names: Iterable[object]) -> str:
    """Names from a user's file, fit for a one-line message."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "") or "none"


def as_numbers(source: str, name: str, values: Any, dtype: type[np.generic]) -> NDArray[Any]:
    """One column in the type asked for, copied only if it has another."""
    try:
        with np.errstate(over="ignore"):
            column = np.asarray(values, dtype=None if dtype is AS_STORED else dtype)
            column = column.astype(str) if column.dtype.kind not in "biuf" else column
    except (TypeError, ValueError):
        raise InputError(f"{source}: the column {name!r} does not hold plain numbers; store it as floats") from None
    if column.ndim != 1:
        raise InputError(f"{source}: the column {name!r} has the shape {column.shape}; give one number per row")
    return np.ascontiguousarray(column)


def check_size(source: str, rows: int, max_rows: int) -> None:
    if rows == 0:
        raise InputError(f"{source}: the table is empty: it has no rows; export it again")
    check_rows(source, rows, max_rows)


def column_table(source: str, container: str, columns: Mapping[str, Any], max_rows: int) -> Table:
    """A table of separate arrays, or of objects that numpy reads as arrays."""

    def count(wanted: Wanted) -> int:
        lengths = {name: (np.shape(columns[name]) or (1,))[0] for name in wanted}
        if len(set(lengths.values())) > 1:
            counts = ", ".join(f"{name} {length}" for name, length in lengths.items())
            raise InputError(f"{source}: the columns differ in length ({counts}); give each one value per row")
        check_size(source, max(lengths.values()), max_rows)
        return max(lengths.values())

    def chunks(wanted: Wanted) -> Iterator[Columns]:
        for start in range(0, count(wanted), SLAB_ROWS):
            part = slice(start, start + SLAB_ROWS)
            yield {name: as_numbers(source, name, columns[name][part], dtype) for name, dtype in wanted.items()}

    def at_once(wanted: Wanted) -> Columns:
        count(wanted)
        return {name: as_numbers(source, name, columns[name], dtype) for name, dtype in wanted.items()}

    return Table(source, container, list(columns), chunks, row_count=count, at_once=at_once)


def joined(parts: dict[str, list[NDArray[Any]]]) -> Columns:
    """Join each column's pieces, freeing them as it goes, so that only one column is ever held twice."""
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}


def joined_chunks(chunks: Iterable[Columns]) -> Columns:
    """Tables with the same columns, one below the other."""
    parts: dict[str, list[NDArray[Any]]] = {}
    for chunk in chunks:
        for name, values in chunk.items():
            parts.setdefault(name, []).append(values)
    return joined(parts)


def regrouped(chunks: Iterable[Columns], rows: int) -> Iterator[Columns]:
    """The same rows in chunks of `rows`, but for the last."""
    waiting: list[Columns] = []
    room = rows
    for chunk in chunks:
        while size := min(len(next(iter(chunk.values()))), room):
            waiting.append({name: values[:size] for name, values in chunk.items()})
            chunk, room = {name: values[size:] for name, values in chunk.items()}, room - size
            if not room:
                yield joined_chunks(waiting)
                waiting, room = [], rows
    if waiting:
        yield joined_chunks(waiting)
