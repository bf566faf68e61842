"""The Codalab task's files: `brick_id SX SY SZ TX TY`, and `brick_id shower_id` beside them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, Sample
from emshower.formats.sources import solution_file
from emshower.formats.tables import opened_table
from emshower.formats.tables.table import Table
from emshower.formats.tracks.bricks import split_bricks
from emshower.formats.tracks.layouts import REQUIRED, Layout, ignored_roles, with_tags
from emshower.formats.tracks.tabular import read_tracks, take_tags
from emshower.settings.reading import InputSettings

_ROLES = ("brick", *REQUIRED)


def is_codalab(table: Table, settings: InputSettings) -> bool:
    """Six unnamed columns could be anything, so the file's name must say so too."""
    named = table.source.removesuffix(".gz").endswith(".data")
    return named and not table.headed and len(table.names) == len(_ROLES) and settings.columns.x not in table.names


def _solution(path: Path, numbers: I64, max_rows: int) -> I64:
    with opened_table(path, max_rows) as table:
        if len(table.names) != 2:
            raise InputError(f"{path}: has {len(table.names)} columns; a solution has brick_id and shower_id")
        brick, shower = (table.whole(*item) for item in table.read(dict.fromkeys(table.names, np.float64)).items())
    if len(brick) != len(numbers):
        raise InputError(f"{path}: has {len(brick):,} rows for {len(numbers):,} tracks; copy both files again")
    if len(wrong := np.flatnonzero(brick != numbers)):
        raise table.error(int(wrong[0]), "the brick differs from the .data file's; keep both files in one order")
    return np.maximum(shower, BACKGROUND)


def read_codalab(
    path: Path, table: Table, settings: InputSettings, max_rows: int, tags: Sequence[str] | None
) -> Sample:
    notes: list[str] = []
    layout = Layout("Codalab", dict(zip(_ROLES, table.names, strict=True)), True)
    tracks, columns, _ = read_tracks(table, with_tags(table, layout, tags), None, notes)
    numbers = table.whole("brick_id", columns["brick"])
    solution = None if "shower" in ignored_roles(settings.columns) else solution_file(path)
    shower = _solution(solution, numbers, max_rows) if solution else None
    bricks, named = split_bricks(str(path), tracks, numbers, shower), take_tags(columns, numbers, tracks, {})
    return Sample(bricks, len(numbers), "Codalab (text)", notes, None if tags is None else named)
