"""The tracks of each shower. They are sorted on disk, since a large brick's showers do not fit in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from emshower.formats.export.rows import Result, film_rows
from emshower.formats.tables.table import Columns, joined_chunks
from emshower.formats.tracks.bricks import groups

_MOST_AT_ONCE = 1 << 20  # tracks, or else one shower


def _stored(file: IO[bytes], columns: Columns) -> int:
    place = file.seek(0, 2)
    for values in columns.values():
        np.save(file, values)
    return place


def _loaded(file: IO[bytes], place: int, names: Iterable[str]) -> Columns:
    file.seek(place)
    return {name: np.load(file) for name in names}


def _in_order(members: Columns, showers: Columns) -> Columns:
    """Film by film along the beam, and on a film from the axis outwards, so that a shower's first track leads."""
    x, y, z, tx, ty = (showers[name][members["shower"]] for name in ("x", "y", "z", "tx", "ty"))
    depth = members["z"] - z
    distance = np.hypot(members["x"] - x - tx * depth, members["y"] - y - ty * depth)
    order = np.lexsort((distance, members["film"], members["shower"]))
    return {name: values[order] for name, values in members.items()}


def by_shower(parts: Iterable[Columns], result: Result) -> Iterator[Columns]:
    """Of rows with their results, those in showers: some whole showers at a time, ascending. The first has no rows."""
    batch, start = np.cumsum(result.showers["tracks"], dtype=np.int64) // _MOST_AT_ONCE, 0
    places: dict[int, list[int]] = {}
    with tempfile.TemporaryFile() as file:
        for columns in parts:
            rows = np.flatnonzero(columns["shower"] >= 0)
            own = {name: values[rows] for name, values in columns.items()}
            film = result.films["film"][film_rows(result.films, own)]
            members = {name: own[name] for name in ("shower", "brick", "plate", "id")}
            members |= {"row": start + rows, "film": film} | own
            for number, index in groups(batch[members["shower"]]) if len(rows) else ():
                places.setdefault(number, []).append(_stored(file, {key: v[index] for key, v in members.items()}))
            start += len(columns["shower"])
        yield {name: values[:0] for name, values in members.items()}
        for number in sorted(places):
            yield _in_order(joined_chunks(_loaded(file, place, members) for place in places[number]), result.showers)
