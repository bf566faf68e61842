"""The sample sheet: one row for each input file, FEDRA folder or simulated sample."""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from emshower.config import Changes, checked, merged, parse_yaml, types_of
from emshower.data.errors import InputError
from emshower.settings.samples import OWN_SECTIONS, Row


class Entry(NamedTuple):
    """A row, with its paths made whole."""

    name: str
    path: Path | None  # None for a sample that the workflow makes
    kind: str
    role: str
    group: str  # as a folder with its slash, or empty
    origins: Path | None
    changes: Changes
    place: str  # in the sheet, for messages


def read_sheet(sheet: Path, start: Path) -> dict[str, Entry]:
    """The sheet's rows by name, in order. Relative paths begin at `start`."""
    if not sheet.is_file():
        raise InputError(f"{sheet}: no such sample sheet; check the config's `samples`")
    text = sheet.read_text(encoding="utf-8-sig", errors="surrogateescape")
    uncommented = ("" if line.startswith("#") else line for line in io.StringIO(text, newline=""))
    lines = csv.reader(uncommented, delimiter="\t")
    filled = (cells for cells in lines if any(map(str.strip, cells)))
    header = [name.strip().lower() for name in next(filled, [])]
    if "sample" not in header:
        raise InputError(f"{sheet}: the header has no column `sample`; separate the columns with tabs")
    _check_header(header, sheet)
    entries: dict[str, Entry] = {}
    for cells in filled:
        place = f"{sheet}, line {lines.line_num}"
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{place}: more cells than the header has columns; remove the extra tab")
        given = {column: cell.strip() for column, cell in zip(header, cells, strict=False) if cell.strip()}
        for column in given.keys() - types_of(Row).keys():
            # Without a path the sample would be simulated.
            if "path" not in header and re.search(r"/|\.[a-z]\w+$", given[column]) and " " not in given[column]:
                raise InputError(f"{place}: the column `{column}` seems to hold the files; call it `path`")
            del given[column]
        row = checked(
            {key: cell.lower() if key in ("kind", "role") else cell for key, cell in given.items()}, Row, place
        )
        if row.sample in entries:
            raise InputError(f"{place}: the sample name {row.sample!r} is used twice; rename one")
        path, origins = (start / Path(name).expanduser() if name else None for name in (row.path, row.origins))
        group = row.group and f"{row.group}/"
        entries[row.sample] = Entry(row.sample, path, row.kind, row.role, group, origins, _changes(row, place), place)
    if not entries:
        raise InputError(f"{sheet}: no samples; add a row under the header")
    return entries


def _check_header(header: list[str], sheet: Path) -> None:
    """A column of the user's own is ignored, but a misspelt one must not be."""
    for column in filter(None, header):
        if column in types_of(Row) and header.count(column) > 1:
            raise InputError(f"{sheet}: the header has the column `{column}` twice; remove one")
        close = difflib.get_close_matches(column, types_of(Row).keys() - set(header), n=1, cutoff=0.75)
        if close and column not in types_of(Row):
            raise InputError(f"{sheet}: unknown column `{column}`; did you mean `{close[0]}`? If not, rename it")


def _changes(row: Row, place: str) -> Changes:
    changes = parse_yaml(row.settings, place) if row.settings else {}
    if not isinstance(changes, dict):
        raise InputError(f"{place}: write `settings` like {{simulate.showers: 5, seed: 2}}")
    for key in changes:
        if not merged({key: None}).keys() <= set(OWN_SECTIONS):
            raise InputError(f"{place}: {key} cannot differ between samples; set it in the config")
    return changes


def sheet_text(rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(types_of(Row)), delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
