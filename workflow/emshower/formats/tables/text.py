"""Delimited text, as scripts and spreadsheets write it."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from emshower.data.errors import InputError
from emshower.formats.files import check_rows, is_gzip, open_bytes, readable
from emshower.formats.tables.dialect import SPACES, Dialect, find_dialect
from emshower.formats.tables.table import AS_STORED, Columns, Table, Wanted, as_numbers, check_size

_HEAD_LINES = 200
_CHUNK_ROWS = 100_000
_MISSING = ["nan", "-nan", "na", "n/a", "#n/a", "null", "none", ""]
_SURPLUS = "more values than the table has columns; remove stray separators, or quote the cell"


def _open(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace")


def _refuse_long(path: Path, max_rows: int) -> None:
    """Counting lines is far quicker than parsing them. The allowance is for titles and blank lines."""
    if path.stat().st_size < 4 * max_rows and not is_gzip(path):
        return
    lines = -_HEAD_LINES - max_rows // 100
    with open_bytes(path) as stream:
        while block := stream.read(1 << 22):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            check_rows(path, lines, max_rows)


def _chunks(path: Path, dialect: Dialect) -> Iterator[pd.DataFrame]:
    """Every line below the header, indexed by line number, with one spare column that catches surplus values."""
    with _open(path) as stream:
        for _ in range(dialect.skip):
            stream.readline()
        try:
            for chunk in pd.read_csv(
                stream,
                sep=r"\s+" if dialect.separator == SPACES else dialect.separator,
                decimal=dialect.decimal,
                names=range(len(dialect.names) + 1),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                chunksize=_CHUNK_ROWS,
            ):
                chunk.index += dialect.skip + 1
                yield chunk
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise InputError(f"{path}, line {int(line[1]) + dialect.skip}: {_SURPLUS}") from None
            raise


def _not_data(chunk: pd.DataFrame, dialect: Dialect) -> NDArray[np.bool_]:
    """Blank lines, comments, and the header again where files were joined."""
    first = chunk[0]
    if pd.api.types.is_numeric_dtype(first):
        return chunk.isna().all(axis=1).to_numpy() if first.hasnans else np.zeros(len(chunk), bool)
    first = first.fillna("").astype(str).str.strip("\ufeff \t\x1a")
    blank = (first == "") & chunk.iloc[:, 1:].isna().all(axis=1)
    header = (first == dialect.names[0]) & (chunk[1].astype(str).str.strip() == dialect.names[1])
    return (blank | header | (first.str.startswith("#") & (first != "#N/A"))).to_numpy()


def _parsed(path: Path, name: str, cells: pd.Series, decimal: str, may_be_text: bool) -> pd.Series:
    """The numbers in a column that the parser left as text, or an error that quotes the first cell that is none."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.fillna("").astype(str).str.strip().str.lower().str.replace("\u2212", "-")
    text = text.replace({"true": "1", "false": "0"})
    # With decimal commas, a point may group thousands: swapping the two makes such a cell fail.
    plain = text.str.translate(str.maketrans(",.", ".,")) if decimal == "," else text
    values = pd.to_numeric(plain, errors="coerce")
    bad = cells[values.isna() & ~text.isin(_MISSING)]
    if len(bad) and may_be_text:
        return cells.fillna("")
    if len(bad):
        raise InputError(
            f"{path}, line {bad.index[0]}: {name} is {str(bad.iloc[0])[:40]!r}, which is not a number; write plain "
            f"numbers with {decimal!r} as the decimal mark, without units or thousands separators"
        )
    return values


def open_text(path: Path, max_rows: int) -> Table:
    with readable(path, "a text table"), _open(path) as stream:
        head = list(islice(iter(lambda: stream.readline(1 << 16), ""), _HEAD_LINES))
        dialect = find_dialect(str(path), head)
    width = len(dialect.names)
    skipped: list[int] = []

    def row_name(row: int) -> str:
        line = dialect.skip + 1 + row
        for gap in skipped:
            line += gap <= line
        return f"line {line}"

    def chunks(wanted: Wanted) -> Iterator[Columns]:
        skipped.clear()
        rows = unfilled = 0
        cut_short = False
        with readable(path, "a text table"):
            _refuse_long(path, max_rows)
            for chunk in _chunks(path, dialect):
                if (drop := _not_data(chunk, dialect)).any():
                    skipped.extend(chunk.index[drop])
                    chunk = chunk[~drop]
                if (line := chunk[width].first_valid_index()) is not None:
                    raise InputError(f"{path}, line {line}: {_SURPLUS}")
                rows += len(chunk)
                check_rows(path, rows, max_rows)
                if len(chunk):
                    empty = chunk[width - 1].isna()
                    unfilled, cut_short = unfilled + empty.sum(), empty.iloc[-1]
                cells = {
                    name: _parsed(path, name, chunk[dialect.names.index(name)], dialect.decimal, dtype is AS_STORED)
                    for name, dtype in wanted.items()
                }
                yield {name: as_numbers(str(path), name, cells[name], dtype) for name, dtype in wanted.items()}
        check_size(str(path), rows, max_rows)
        if cut_short and unfilled == 1 and rows > 1:
            raise InputError(
                f"{path}, {row_name(rows - 1)}: the last row is incomplete; if truncated, copy the file again"
            )

    return Table(str(path), "text", dialect.names, chunks, row_name, dialect.headed)
