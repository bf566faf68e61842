"""The input's rows beside their results, part by part."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.data.tracks import Sample, Tracks
from emshower.formats.export.trees import BASKET_ROWS
from emshower.formats.tables.table import Columns
from emshower.formats.tracks.bricks import groups
from emshower.formats.tracks.stream import Stream

NO_BRICK = NO_FILM = -1
_OWN = ("brick", *Tracks._fields, "score", "shower", "row", "film")  # a further column of such a name gets a prefix


class Result(NamedTuple):
    """A sample's result, with the tables of its file."""

    rows: int
    tracks: Callable[[slice], Columns]  # the score and the shower of a run of rows
    showers: Columns
    films: Columns
    bricks: Columns
    record: Mapping[str, Any] | None = None  # its provenance, which ROOT and Parquet files keep as JSON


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


def _tag_columns(tags: Columns | None) -> Columns:
    return {f"input_{name}" if name in _OWN else name: values for name, values in (tags or {}).items()}


def sample_rows(sample: Sample) -> Iterator[Columns]:
    columns = {"brick": brick_column(sample)}
    for name in Tracks._fields:
        per_brick = [getattr(brick.tracks, name) for brick in sample.bricks]
        if all(values is not None for values in per_brick):
            columns[name] = in_file_order(sample, per_brick, np.float32(np.nan))
    yield columns | _tag_columns(sample.tags)


def stream_rows(stream: Stream) -> Iterator[Columns]:
    names: list[str] = []
    for piece in stream.pieces(BASKET_ROWS):
        names = names or [name for name, column in piece.tracks._asdict().items() if column is not None]
        columns = {
            "brick": np.full(piece.rows, NO_BRICK),
            **{name: np.full(piece.rows, np.nan, np.float32) for name in names},
        }
        given = piece.tracks._asdict() | {"brick": 0 if piece.brick is None else piece.brick}
        for name, column in columns.items():
            column[slice(None) if piece.kept is None else piece.kept] = np.nan if given[name] is None else given[name]
        yield columns | _tag_columns(piece.tags)


def film_rows(films: Columns, tracks: Columns) -> I64:
    """The row in `films` of each track's film, or NO_FILM."""
    found = np.full(len(tracks["z"]), NO_FILM)
    for number, rows in groups(tracks["brick"]) if len(found) else ():
        if len(own := np.flatnonzero(films["brick"] == number)):
            own = own[np.argsort(films["z"][own])]
            found[rows] = own[np.searchsorted((films["z"][own[1:]] + films["z"][own[:-1]]) / 2, tracks["z"][rows])]
    return np.where(np.isnan(tracks["z"]), NO_FILM, found)


def _typed_like(path: Path, first: Columns, columns: Columns) -> Columns:
    """A text file's column has no type but that of its cells, and a tree's is fixed by its first part."""
    for name, values in columns.items():
        kind, own = first[name].dtype, values.dtype
        if own != kind and not (own.kind == kind.kind == "U"):
            with np.errstate(invalid="ignore"):
                cast = values if own.kind == "U" else values.astype(str if kind.kind == "U" else kind)
            if own.kind == "U" or (kind.kind in "biu" and (cast != values).any()):
                raise InputError(f"{path}: the input's column {name} begins as {kind} and goes on as {own}; mend it")
            columns[name] = cast
    return columns


def check_length(path: Path, result: Result, rows: int) -> None:
    if rows != result.rows:
        raise InputError(f"{path}: the result has {result.rows:,} rows and its input {rows:,}; run it again")


def with_results(path: Path, parts: Iterable[Columns], result: Result) -> Iterator[Columns]:
    """An input without plate numbers gets those of the result's films, and one without ids its row numbers."""
    start, first = 0, {}  # type: ignore[var-annotated]
    for columns in parts:
        stop = start + len(columns["x"])
        if stop <= result.rows:
            if "plate" not in columns:
                columns["plate"] = np.append(result.films["plate"], NO_FILM)[film_rows(result.films, columns)]
            if "id" not in columns:
                columns["id"] = np.arange(start, stop)
            first = first or {name: values[:0].copy() for name, values in columns.items()}
            yield _typed_like(path, first, columns) | result.tracks(slice(start, stop))
        start = stop
    check_length(path, result, start)
