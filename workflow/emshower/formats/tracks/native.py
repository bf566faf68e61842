"""The native HDF5 file: a column per dataset in `tracks/`, with optional truth in `showers/`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I64, Ints
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, UNNAMED, Brick, Origins, Plates, Sample, unknown_origins
from emshower.formats import versions
from emshower.formats.origins import table_origins
from emshower.formats.store import atomic
from emshower.formats.tables.hdf5 import group_table
from emshower.formats.tables.table import Table, listing
from emshower.formats.tracks.bricks import split_bricks
from emshower.formats.tracks.events import event_columns, only_events, with_events
from emshower.formats.tracks.layouts import REQUIRED, Layout, ignored_roles, with_tags
from emshower.formats.tracks.stream import Stream
from emshower.formats.tracks.tabular import read_tracks, table_stream, take_tags
from emshower.formats.tracks.units import scaled_origins
from emshower.settings.reading import InputSettings

KIND = "bricks"


def is_native(path: Path, file: h5py.File) -> bool:
    """Whether the file has `tracks/x`. One of a later version is refused first, since its layout may differ."""
    if not isinstance(file.get("tracks"), h5py.Group):
        return False
    if "tracks/score" in file and "tracks/x" not in file:
        raise InputError(f"{path}: is a result, which holds no tracks; give the file that it was made from")
    versions.migrations(path, KIND, file.attrs.get("format_version", 1))
    return "tracks/x" in file


def _ids(table: Table, dataset: h5py.Dataset, rows: int) -> Ints:
    if dataset.shape != (rows,):
        raise InputError(f"{table.source}: {dataset.name} has the shape {dataset.shape}; give one value per track")
    return dataset[:] if dataset.dtype.kind == "i" else table.whole(dataset.name, dataset[:])


def _origins(path: Path, file: h5py.File, numbers: Ints | None, max_rows: int) -> tuple[Origins | None, I64 | None]:
    if not all(f"showers/{name}" in file for name in REQUIRED):
        return None, None
    if len(file["showers/x"]) == 0:
        return unknown_origins(0), np.empty(0, np.int64)
    origins, bricks = table_origins(group_table(path, file["showers"], max_rows)._replace(source=f"{path}, showers/"))
    if numbers is None or (bricks is None and numbers.min() == numbers.max()):
        bricks = np.full(len(origins.x), 0 if numbers is None else numbers[0], np.int64)
    return origins, bricks


def _optional_columns(path: Path, group: h5py.Group, settings: InputSettings) -> list[str]:
    if missing := [f"tracks/{name}" for name in REQUIRED if name not in group]:
        raise InputError(f"{path}: missing column {', '.join(missing)}; add it to the datasets {listing(group)}")
    ignored = ignored_roles(settings.columns)
    return [name for name in ("chi2", "brick", "shower") if name in group and name not in ignored]


def _layout(group: h5py.Group, names: Sequence[str], settings: InputSettings) -> Layout:
    """With the datasets that hold plate numbers and ids, if there are any."""
    roles = {name: name for name in names}
    for role in sorted({"plate", "id"}.difference(ignored_roles(settings.columns))):
        if names := [name for name in (getattr(settings.columns, role), role) if name and name in group]:
            roles[role] = names[0]
    return Layout("native", roles, True)


def native_stream(
    path: Path, file: h5py.File, settings: InputSettings, max_rows: int, tags: Sequence[str] | None
) -> Stream | None:
    group = file["tracks"]
    names = [*REQUIRED, *_optional_columns(path, group, settings)]
    origins, _ = _origins(path, file, None, max_rows) if "shower" in names else (None, None)
    names += ["event"] if origins is not None and "events/kind" in file and "event" in group else []
    stream = table_stream(group_table(path, group, max_rows), _layout(group, names, settings), settings, tags)
    if stream is None or origins is None:
        return stream
    events = only_events(path, file, len(origins.x), stream.scale) if "event" in names else None
    return stream._replace(origins=scaled_origins(origins, stream.scale), events=events)


def read_native(
    path: Path, file: h5py.File, settings: InputSettings, max_rows: int, tags: Sequence[str] | None
) -> Sample:
    group = file["tracks"]
    table, present = group_table(path, group, max_rows), _optional_columns(path, group, settings)
    layout = _layout(group, [*REQUIRED, *{"chi2"}.intersection(present)], settings)
    plates: dict[int, Plates] = {}
    notes: list[str] = []
    tracks, columns, scale = read_tracks(table, with_tags(table, layout, tags), settings, notes)
    rows = len(tracks.x)
    numbers, shower = (_ids(table, group[name], rows) if name in present else None for name in ("brick", "shower"))
    origins = origin_bricks = None
    if shower is not None:
        if shower.min() < UNNAMED:
            shower[shower < UNNAMED] = BACKGROUND
        origins, origin_bricks = _origins(path, file, numbers, max_rows)
    if origins is not None and shower is not None and shower.max() >= len(origins.x):
        notes.append(f"showers/ is not used: it has {len(origins.x)} rows, and tracks/shower reaches {shower.max()}.")
        origins = origin_bricks = None
    if origins is not None:
        origins = scaled_origins(origins, scale)
    named = take_tags(columns, numbers, tracks, plates)
    bricks = split_bricks(str(path), tracks, numbers, shower, origins, origin_bricks, plates=plates)
    if origins is not None:
        bricks = with_events(path, file, bricks, scale)
    return Sample(bricks, rows, "native (HDF5)", notes, None if tags is None else named)


def _store(file: h5py.File, name: str, parts: Sequence[NDArray[Any]]) -> None:
    dataset = file.create_dataset(name, (sum(map(len, parts)),), parts[0].dtype)
    start = 0
    for part in parts:
        dataset[start : start + len(part)] = part
        start += len(part)


def _store_truth(file: h5py.File, bricks: Sequence[Brick], numbered: bool) -> None:
    truths = [brick.truth for brick in bricks if brick.truth is not None]
    origins = [truth.origins for truth in truths if truth.origins is not None]
    if len(truths) < len(bricks):
        return
    if len(origins) < len(bricks):
        _store(file, "tracks/shower", [truth.shower for truth in truths])
        return
    counts = [len(own.x) for own in origins]
    starts = np.cumsum([0, *counts[:-1]], dtype=np.int32)
    ids = [
        np.where(t.shower >= 0, t.shower + s, t.shower) if s else t.shower for t, s in zip(truths, starts, strict=True)
    ]
    _store(file, "tracks/shower", ids)
    for name in Origins._fields:
        _store(file, f"showers/{name}", [getattr(own, name) for own in origins])
    if numbered:
        file["showers/brick"] = np.repeat([brick.number for brick in bricks], counts)
    for name, parts in event_columns(bricks).items():
        _store(file, name, parts)


def write_native(path: Path, bricks: Sequence[Brick], attributes: Mapping[str, Any]) -> None:
    """Write the bricks one after another. chi2, truth and origins are written where every brick has them."""
    numbers = [brick.number for brick in bricks]
    if not bricks or len(set(numbers)) < len(numbers):
        raise InputError(
            f"{path}: the bricks are numbered {listing(numbers)}; give one or more, each with its own number"
        )
    numbered = numbers != [0]
    with atomic(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs.update({**attributes, "format_version": versions.current(KIND)})
        for name in (*REQUIRED, "chi2"):
            parts = [getattr(brick.tracks, name) for brick in bricks]
            if all(part is not None for part in parts):
                _store(file, f"tracks/{name}", parts)
        if numbered:
            _store(file, "tracks/brick", [np.full(len(brick.tracks.x), brick.number) for brick in bricks])
        _store_truth(file, bricks, numbered)
