"""The sample sheet: one row for each input file, FEDRA folder or simulated sample."""

import csv
import functools
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from emshower.config import SCHEMAS, Config, merged, parse_yaml, read_yaml, schema, validate
from emshower.data.errors import InputError

# The rest of a sample's settings must be those of the model that reconstructs it.
OWN_SECTIONS = ("input", "films", "limits", "align", "simulate", "calorimeter", "seed")


class Row(NamedTuple):
    name: str
    path: Path | None  # None for a simulated sample
    kind: str
    role: str
    group: str
    origins: Path | None
    config: Config


def read_sheet(sheet: Path, config: Config, start: Path) -> dict[str, Row]:
    """The sheet's rows by name, in order. Relative paths begin at `start`."""
    if not sheet.is_file():
        raise InputError(f"{sheet}: no such sample sheet; check the config's `samples`")
    row_schema = read_yaml(SCHEMAS / "samples.schema.yaml")
    text = sheet.read_text(encoding="utf-8-sig", errors="surrogateescape")
    uncommented = ("" if line.startswith("#") else line for line in io.StringIO(text, newline=""))
    lines = csv.reader(uncommented, delimiter="\t")
    filled = (cells for cells in lines if any(map(str.strip, cells)))
    header = [name.strip() for name in next(filled, [])]
    if "sample" not in header:
        raise InputError(f"{sheet}: the header has no column `sample`; separate the columns with tabs")

    @functools.cache
    def own_config(settings: str) -> Config:
        changes = parse_yaml(settings, place)
        if not isinstance(changes, dict):
            raise InputError(f"{place}: write `settings` like {{simulate.showers: 5, seed: 2}}")
        for key in changes:
            if not str(key).partition(".")[0].startswith(OWN_SECTIONS):
                raise InputError(f"{place}: {key} cannot differ between samples; set it in the config")
        result = merged(config, changes)
        validate(result, schema(), place)
        return result

    def existing(column: str) -> Path | None:
        if column not in given:
            return None
        path = start / Path(given[column]).expanduser()
        if not path.exists():
            raise InputError(f"{place}: {path}: no such file or folder")
        return path

    rows: dict[str, Row] = {}
    for cells in filled:
        place = f"{sheet}, line {lines.line_num}"
        if any(cells[len(header) :]):
            raise InputError(f"{place}: more cells than the header has columns; remove the extra tab")
        given = {column: cell for column, cell in zip(header, cells, strict=False) if cell.strip()}
        validate(given, row_schema, place)
        name = given["sample"]
        if name in rows:
            raise InputError(f"{place}: the sample name {name!r} is used twice; rename one")
        kind, role, group = given.get("kind", "bricks"), given.get("role", "test"), given.get("group", "")
        own = own_config(given["settings"]) if "settings" in given else config
        rows[name] = Row(name, existing("path"), kind, role, group, existing("origins"), own)
    if not rows:
        raise InputError(f"{sheet}: no samples; add a row under the header")
    return rows


def sheet_text(rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    columns = ["sample", "path", "kind", "role", "origins"]
    writer = csv.DictWriter(text, columns, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
