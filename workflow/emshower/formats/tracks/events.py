"""The truth of whole events in the native file: `events/`, and further columns in `tracks/` and `showers/`.

`tracks/event` and `showers/event` count from 0 in each brick, and `events/brick` says whose each row is.
`scope/` has a row for each brick.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, EVENT_COLUMNS, ORIGIN_COLUMNS, Brick, Events, Scope

DATASETS = {
    "of_track": ("tracks/event", np.int32),
    "of_origin": ("showers/event", np.int32),
    "vertex_tracks": ("showers/vertex_tracks", np.int32),
    "incoming": ("showers/incoming", np.bool_),
    **{name: (f"events/{name}", np.int32 if name == "kind" else np.float64) for name in EVENT_COLUMNS},
}


def event_columns(bricks: Sequence[Brick]) -> dict[str, list[NDArray[Any]]]:
    """Each dataset's part for each brick; nothing unless all have events."""
    every = [brick.truth.events for brick in bricks if brick.truth and brick.truth.events]
    if len(every) < len(bricks):
        return {}
    numbers = [np.full(len(events.kind), brick.number) for brick, events in zip(bricks, every, strict=True)]
    columns = {dataset: [getattr(events, name) for events in every] for name, (dataset, _) in DATASETS.items()}
    scopes = {name: [getattr(events.scope, name) for events in every] for name in Scope._fields}
    scopes["brick"] = [brick.number for brick in bricks]
    return columns | {"events/brick": numbers} | {f"scope/{name}": [np.array(each)] for name, each in scopes.items()}


def _without_tracks(path: Path, file: h5py.File, scale: float) -> tuple[dict[str, Any], dict[int, Scope]]:
    """Every column but the one that is as long as the tracks, and each brick's scope."""
    for dataset in (
        *(name for name, _ in DATASETS.values()),
        "events/brick",
        *(f"scope/{name}" for name in Scope._fields),
    ):
        group = dataset.partition("/")[0]
        like = f"{group}/{'brick' if group == 'scope' else 'x'}"
        if dataset not in file or like not in file or file[dataset].shape != file[like].shape:
            raise InputError(f"{path}: {dataset} is missing or not as long as {like}; correct it, or remove events/")
    numbers, *scope = (file[f"scope/{name}"][:].tolist() for name in ("brick", *Scope._fields))
    scopes = {
        number: Scope(least, area, pitch * scale) for number, least, area, pitch in zip(numbers, *scope, strict=True)
    }
    whole: dict[str, Any] = {
        name: np.empty(0, kind) if name == "of_track" else file[dataset][:].astype(kind, copy=False)
        for name, (dataset, kind) in DATASETS.items()
    }
    return whole | {name: whole[name] * scale for name in "xyz"}, scopes


def only_events(path: Path, file: h5py.File, origins: int, scale: float) -> Events | None:
    """The events of a file with one brick, without `of_track`; None if they are not those of one brick."""
    whole, scopes = _without_tracks(path, file, scale)
    if len(scopes) != 1 or len(whole["of_origin"]) != origins:
        return None
    return Events(**whole, scope=next(iter(scopes.values())))


def with_events(path: Path, file: h5py.File, bricks: Sequence[Brick], scale: float) -> list[Brick]:
    """The file's bricks with their events, if it has the dataset `events/kind`. `scale` turns lengths into um."""
    if "events/kind" not in file:
        return list(bricks)
    whole, scopes = _without_tracks(path, file, scale)
    whole["of_track"] = file["tracks/event"][:].astype(np.int32, copy=False)
    event_brick, result = file["events/brick"][:], []
    origin_brick = file["showers/brick"][:] if "showers/brick" in file else None
    for brick in bricks:
        rows: dict[str, Any] = {"of_track": slice(None) if brick.rows is None else brick.rows}
        rows |= dict.fromkeys(ORIGIN_COLUMNS, slice(None) if origin_brick is None else origin_brick == brick.number)
        rows |= dict.fromkeys(EVENT_COLUMNS, event_brick == brick.number)
        if brick.number not in scopes:
            raise InputError(f"{path}: scope/ has no row for brick {brick.number}; add it, or remove events/")
        events = Events._make([*(whole[name][index] for name, index in rows.items()), scopes[brick.number]])
        assert brick.truth is not None and brick.truth.origins is not None
        named = np.append(events.of_origin, [events.of_track.min(), events.of_track.max()])
        if len(events.of_origin) != len(brick.truth.origins.x) or not BACKGROUND <= named.min() <= named.max() < len(
            events.kind
        ):
            raise InputError(
                f"{path}: brick {brick.number} names events that events/ does not list for it; correct them"
            )
        result.append(brick._replace(truth=brick.truth._replace(events=events)))
    return result
