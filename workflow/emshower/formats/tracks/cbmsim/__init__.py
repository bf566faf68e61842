"""sndsw and FairShip simulation: the tree `cbmsim`, in cm and GeV. A row is an emulsion point, event after event.

The file is read twice: once to find its films, and once for the tracks.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, ELECTRON, Origins, Plates, Tracks
from emshower.formats.tables.root import batches, branches
from emshower.formats.tables.table import SLAB_ROWS, Columns, joined_chunks
from emshower.formats.tracks.cbmsim.ancestry import CM, MOMENTUM, PARTICLE, flat, point_showers, slopes
from emshower.formats.tracks.cbmsim.geometry import COLLECTIONS, SNDSW, Films, find_films, place_keys, untilting
from emshower.formats.tracks.layouts import ignored_roles
from emshower.formats.tracks.particles import is_charged
from emshower.formats.tracks.stream import Piece, Stream
from emshower.settings.reading import CbmsimSettings, InputSettings

_POSITION = ("fX", "fY", "fZ")
_POINT = (*_POSITION, *MOMENTUM, "fTrackID", "fDetectorID", "fPdgCode")
_ANCESTRY = [f"MCTrack.{name}" for name in PARTICLE]


class _Batch(NamedTuple):
    points: Columns  # with the `entry` and the true `shower` of each
    origins: Columns


def _collection(path: Path, tree: Any) -> str:
    """A file can have the branch of a detector that took no part."""
    import awkward as ak

    found = branches(tree)
    if not (names := [name for name in COLLECTIONS if f"{name}.fX" in found]):
        raise InputError(
            f"{path}: the tree 'cbmsim' has none of {', '.join(f'{name}.fX' for name in COLLECTIONS)}; simulate with "
            "active emulsion (--EmuDet in sndsw), and write split branches"
        )
    filled = (name for name in names[:-1] for part in found[f"{name}.fX"].iterate() if ak.count(part, axis=None))
    return next(filled, names[-1])


def _batches(
    path: Path, tree: Any, collection: str, further: Sequence[str], least: float | None, max_rows: int
) -> Iterator[_Batch]:
    """Showers are those of `least` GeV or more; with None, there is no ancestry and they are the events."""
    rows = events = showers = 0
    names = tuple(dict.fromkeys([*_POINT, *further]))
    wanted = [f"{collection}.{name}" for name in names] + ([] if least is None else _ANCESTRY)
    for batch in batches(path, tree, wanted, max_rows):
        points, event = flat(batch, f"{collection}.", names)
        for name in _POSITION + MOMENTUM:
            if len(bad := np.flatnonzero(~np.isfinite(points[name]))):
                raise InputError(f"{path}, point {rows + bad[0]}: {name} is not finite; simulate that event again")
        count = len(batch[wanted[0]])
        shower, origins = (event, {}) if least is None else point_showers(points, event, batch, least)
        shower = np.where(shower >= 0, shower + showers, shower)
        shower[np.abs(points["fPdgCode"]) != ELECTRON] = BACKGROUND
        index = np.arange(len(event)) - np.searchsorted(event, event)
        yield _Batch(points | {"shower": shower, "entry": events + event, "id": index}, origins)
        rows, events, showers = rows + len(event), events + count, showers + (len(origins["x"]) if origins else count)


def _seen(points: Columns, rotation: F64, settings: CbmsimSettings) -> tuple[I64, F64, F64]:
    """The points that leave a base track, with their positions and slopes in the films' frame."""
    position, momentum = (
        rotation @ np.array([points[n] for n in names], np.float64) for names in (_POSITION, MOMENTUM)
    )
    tx, ty, size = slopes(dict(zip(MOMENTUM, momentum, strict=True)))
    passing = (size >= settings.min_momentum) & (np.hypot(tx, ty) <= settings.max_slope)
    kept = np.flatnonzero(passing & is_charged(points["fPdgCode"]))
    return kept, position[:, kept] * CM, np.array([tx[kept], ty[kept]])


def _rotation(parts: Iterable[_Batch], settings: CbmsimSettings) -> F64:
    """From the file's first points."""
    ids, positions = [np.empty(0, np.int64)], [np.empty((3, 0))]
    for points, _ in parts:
        kept, position, _ = _seen(points, np.eye(3), settings)
        ids.append(points["fDetectorID"][kept])
        positions.append(position)
        if sum(map(len, ids)) >= SLAB_ROWS:
            break
    return untilting(np.concatenate(ids), np.hstack(positions)) if sum(map(len, ids)) else np.eye(3)


def _turned(origins: Columns, rotation: F64) -> Origins:
    x, y, z = rotation @ np.array([origins[name] for name in "xyz"])
    tx, ty, along = rotation @ np.array([origins["tx"], origins["ty"], np.ones(len(x))])
    return Origins(x, y, z, tx / along, ty / along, origins["energy"], origins["pdg"])


def _piece(first: int, points: Columns, rotation: F64, films: Films, settings: CbmsimSettings) -> Piece:
    kept, position, slope = _seen(points, rotation, settings)
    sheet = films.sheets(points["fDetectorID"][kept], position[2])
    used = position[2] > films.least_z[sheet]
    kept, sheet, position, slope = kept[used], sheet[used], position[:, used], slope[:, used]
    # A point off the middle of its film slides there along its track.
    x, y = position[:2] + slope * (films.z[sheet] - position[2])
    tracks = Tracks(*np.array([x, y, films.z[sheet], *slope], np.float32))
    plate = np.full(len(points["id"]), -1)
    plate[kept] = films.plate[sheet]
    tags = {"plate": plate, "id": points["id"], "entry": points["entry"], "detector_id": points["fDetectorID"]}
    return Piece(first, len(plate), tracks, kept, films.brick[sheet], points["shower"][kept], None, tags)


def cbmsim_stream(path: Path, tree: Any, settings: InputSettings, max_rows: int, tags: Sequence[str] | None) -> Stream:
    collection, cuts, notes = _collection(path, tree), settings.cbmsim, list[str]()
    labelled = "shower" not in ignored_roles(settings.columns)
    least = cuts.min_shower_energy if labelled and branches(tree).keys() >= {*_ANCESTRY} else None
    further = {name: name.removeprefix(f"{collection}.") for name in tags or ()}
    read = functools.partial(_batches, path, tree, collection, list(further.values()), max_rows=max_rows)
    rotation = _rotation(read(None), cuts) if collection == SNDSW else np.eye(3)
    places, starts, total = Counter[int](), [], 0
    for points, origins in read(least):
        kept, position, _ = _seen(points, rotation, cuts)
        keys, counts = np.unique(place_keys(points["fDetectorID"][kept], position[2]), return_counts=True)
        places.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
        starts.append(origins)
        total += len(points["id"])
    if not places:
        raise InputError(
            f"{path}: none of its {total:,} emulsion points leaves a track; see input.cbmsim, or simulate more"
        )
    notes.append(f"{places.total():,} of {total:,} points are charged and pass input.cbmsim's cuts.")
    films = find_films(path, collection, places, notes)
    if np.isfinite(films.least_z).any():
        notes.append("A film has a point in each emulsion layer; the second gives its base track.")
    if (rotation != np.eye(3)).any():
        notes.append(
            f"The films are tilted by {1000 * np.arccos(rotation[2, 2]):.1f} mrad. Tracks and results are in their "
            f"frame; the matrix {(rotation.T.round(8) + 0).tolist()} turns them back about the origin."
        )
    if labelled and least is None:
        notes.append("There is no MCTrack branch, so the truth takes each event's electrons for one shower.")

    def pieces(rows: int) -> Iterator[Piece]:
        first = 0
        for batch, _ in read(least):
            for start in range(0, len(batch["id"]), rows):
                points = {name: values[start : start + rows] for name, values in batch.items()}
                piece = _piece(first, points, rotation, films, cuts)
                named = None if tags is None else (piece.tags or {}) | {n: points[own] for n, own in further.items()}
                yield piece._replace(shower=piece.shower if labelled else None, tags=named)
                first += piece.rows

    plates: dict[int, Plates] = {}
    for brick, plate, z in itertools.compress(zip(*films[1:4], strict=True), films.least_z < np.inf):
        plates.setdefault(int(brick), {})[int(plate)] = float(z)
    truth = None if least is None else _turned(joined_chunks(starts), rotation)
    kind = "cbmsim (ROOT)" if collection == SNDSW else f"FairShip's {collection} in cbmsim (ROOT)"
    return Stream(str(path), kind, notes, total, pieces, published=True, origins=truth, plates=plates)
