"""Tracks and showers as ROOT trees and as Parquet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emshower.data.tracks import Sample, Tracks
from emshower.formats.store import Provenance, atomic
from emshower.formats.tables.table import Columns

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


def _about(record: Mapping[str, Any] | None) -> str:
    return json.dumps(Provenance({}, None, {}).record("export") | dict(record or {}), sort_keys=True)


def write_root(path: Path, tracks: Columns, showers: Columns, record: Mapping[str, Any] | None) -> None:
    import uproot

    # A stream, because uproot reads a colon in a name as part of an address.
    with atomic(path) as partial, partial.open("w+b") as stream, uproot.recreate(stream) as file:
        file["emshower"] = _about(record)
        for name, columns in (("tracks", tracks), ("showers", showers)):
            tree = file.mktree(name, {key: values.dtype for key, values in columns.items()})
            for start in range(0, len(columns["x"]), _BASKET_ROWS):
                tree.extend({key: values[start : start + _BASKET_ROWS] for key, values in columns.items()})


def write_parquet(path: Path, columns: Columns, record: Mapping[str, Any] | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table(columns, metadata={"emshower": _about(record)})
    with atomic(path) as partial, partial.open("wb") as stream:
        pq.write_table(table, stream, use_dictionary=[name for name in ("brick", "shower") if name in columns])
