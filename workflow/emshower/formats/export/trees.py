"""Tracks and showers as ROOT trees and as Parquet."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emshower.data.tracks import Sample, Tracks
from emshower.formats.store import Provenance, atomic
from emshower.formats.tables.table import Columns
from emshower.formats.tracks.stream import Stream

NO_BRICK = -1
_BASKET_ROWS = 1 << 20


def in_file_order(sample: Sample, per_brick: list[Any], missing: np.generic) -> NDArray[Any]:
    """One value per input row, from each brick's values. Rows that were cut get `missing`."""
    if sample.bricks[0].rows is None:
        return np.broadcast_to(np.asarray(per_brick[0], missing.dtype), sample.rows)
    column = np.full(sample.rows, missing)
    for brick, values in zip(sample.bricks, per_brick, strict=True):
        column[brick.rows] = values
    return column


def brick_column(sample: Sample) -> NDArray[Any]:
    return in_file_order(sample, [brick.number for brick in sample.bricks], np.int64(NO_BRICK))


def track_columns(sample: Sample, results: Mapping[str, Any]) -> Columns:
    columns = {"brick": brick_column(sample)}
    for name in Tracks._fields:
        per_brick = [getattr(brick.tracks, name) for brick in sample.bricks]
        if all(values is not None for values in per_brick):
            columns[name] = in_file_order(sample, per_brick, np.float32(np.nan))
    return columns | {name: np.asarray(values) for name, values in results.items()}


def piece_columns(stream: Stream, results: Callable[[slice], Columns]) -> Iterator[Columns]:
    """`track_columns` for one piece after another. `results` gives a run of rows of the result."""
    names: list[str] = []
    for piece in stream.pieces(_BASKET_ROWS):
        names = names or [name for name, column in piece.tracks._asdict().items() if column is not None]
        columns = {
            "brick": np.full(piece.rows, NO_BRICK),
            **{name: np.full(piece.rows, np.nan, np.float32) for name in names},
        }
        given = piece.tracks._asdict() | {"brick": 0 if piece.brick is None else piece.brick}
        for name, column in columns.items():
            column[slice(None) if piece.kept is None else piece.kept] = np.nan if given[name] is None else given[name]
        yield columns | results(slice(piece.first, piece.first + piece.rows))


def _about(record: Mapping[str, Any] | None) -> str:
    return json.dumps(Provenance({}, None, {}).record("export") | dict(record or {}), sort_keys=True)


def write_root(path: Path, tracks: Iterable[Columns], showers: Columns, record: Mapping[str, Any] | None) -> None:
    import uproot

    # A stream, because uproot reads a colon in a name as part of an address.
    with atomic(path) as partial, partial.open("w+b") as stream, uproot.recreate(stream) as file:
        file["emshower"] = _about(record)
        for name, parts in (("tracks", tracks), ("showers", [showers])):
            tree = None
            for columns in parts:
                if tree is None:
                    tree = file.mktree(name, {key: values.dtype for key, values in columns.items()})
                for start in range(0, len(columns["x"]), _BASKET_ROWS):
                    tree.extend({key: values[start : start + _BASKET_ROWS] for key, values in columns.items()})


def write_parquet(path: Path, parts: Iterable[Columns], record: Mapping[str, Any] | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.table(columns, metadata={"emshower": _about(record)}) for columns in parts)
    first = next(tables)
    repeating = [name for name in ("brick", "shower") if name in first.column_names]
    with (
        atomic(path) as partial,
        partial.open("wb") as stream,
        pq.ParquetWriter(stream, first.schema, use_dictionary=repeating) as writer,
    ):
        for table in itertools.chain([first], tables):
            writer.write_table(table)
