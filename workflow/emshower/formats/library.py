"""Particle libraries on disk.

Tracks are rounded to well below any scanner's resolution, and each is stored as its difference from where the
one before it points. A particle's tracks follow each other, so most differences are small and compress well.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from emshower.data.arrays import I64, Ints
from emshower.data.errors import InputError
from emshower.data.library import ENTRY_COLUMNS, TRACK_COLUMNS, Library
from emshower.formats import store
from emshower.settings.detector import Cell

KIND = "library"
POSITION_STEP = 0.5  # um
SLOPE_STEP = 2.0**-11


def _advance(slope: I64, pitch: float) -> I64:
    """How far, in position steps, each track lies from the one before if one particle made both."""
    mean = (2 * slope - np.diff(slope, prepend=0)) / 2
    return np.rint(mean * (pitch * SLOPE_STEP / POSITION_STEP)).astype(np.int64)


def _store(writer: store.Writer, name: str, values: Ints) -> None:
    # Folding the sign into the lowest bit leaves the high bytes of small numbers zero.
    folded = np.where(values < 0, -2 * values - 1, 2 * values).astype(np.uint32)
    options = {"chunks": (min(len(folded), 2**20),), "shuffle": True, "compression": 9} if len(folded) else {}
    writer.file.create_dataset(f"tracks/{name}", data=folded, **options)
    writer.digest.update(folded.data)


def write_library(path: Path | str, library: Library, provenance: store.Provenance | None = None) -> None:
    with store.create(path, KIND, provenance) as writer:
        writer.put("pitch", library.pitch)
        writer.put("films", library.films)
        writer.put("particles", {name: getattr(library, name) for name in ("offsets", *ENTRY_COLUMNS)})
        _store(writer, "layer", np.diff(library.layer, prepend=0).astype(np.int64))
        for name in "xy":
            position = np.rint(getattr(library, name) / POSITION_STEP).astype(np.int64)
            slope = np.rint(getattr(library, f"t{name}") / SLOPE_STEP).astype(np.int64)
            _store(writer, name, np.diff(position, prepend=0) - _advance(slope, library.pitch))
            _store(writer, f"t{name}", np.diff(slope, prepend=0))


def _decode(reader: store.Reader) -> Library:
    pitch, films = reader.get("pitch", float), reader.get("films", int)
    stored = reader.file["particles"]
    columns = {name: stored[name][:] for name in ("offsets", *ENTRY_COLUMNS) if name in stored}
    folded = {name: reader.file[f"tracks/{name}"][:] for name in ("layer", "x", "tx", "y", "ty")}
    reader.confirm({"pitch": pitch, "films": films, "particles": columns}, folded.values())
    steps = {name: (values.astype(np.int64) >> 1) ^ -(values.astype(np.int64) & 1) for name, values in folded.items()}
    columns["layer"] = np.cumsum(steps["layer"]).astype(np.int16)
    for name in "xy":
        slope = np.cumsum(steps[f"t{name}"])
        columns[name] = (np.cumsum(steps[name] + _advance(slope, pitch)) * POSITION_STEP).astype(np.float32)
        columns[f"t{name}"] = (slope * SLOPE_STEP).astype(np.float32)
    columns.update(pitch=float(pitch), films=films)
    for step in reader.migrations:
        step[KIND](columns, {})
    return Library(**columns)


def _suits(reader: store.Reader, cell: Cell) -> bool:
    recorded = reader.provenance.settings.get("detector", {}).get("cell")
    return not recorded or recorded == msgspec.to_builtins(cell)


def made_in(path: Path, cell: Cell) -> bool:
    """Whether `read_library` takes this library for that cell."""
    with store.Reader(path, KIND) as reader:
        return _suits(reader, cell)


def read_library(path: Path | str, cell: Cell | None = None) -> Library:
    """Given the detector's `cell`, refuse a library that Geant4 made in another one."""
    with store.Reader(path, KIND) as reader:
        if cell and not _suits(reader, cell):
            raise InputError(
                f"{path}: made for other plates or films than detector.cell; make a library for this detector "
                "(the `library` target) and name it in detector.library, muon_library or event_library"
            )
        return _decode(reader)


def join_libraries(shards: Sequence[Library]) -> Library:
    """The particles of several shards of one stack, in order."""
    if len({shard.films for shard in shards}) > 1:
        raise InputError("detector.hadrons.extra_films: must be the same as detector.neutrinos.extra_films")
    columns = {
        name: np.concatenate([getattr(shard, name) for shard in shards]) for name in (*TRACK_COLUMNS, *ENTRY_COLUMNS)
    }
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(shard.offsets) for shard in shards)]))
    return Library(shards[0].pitch, shards[0].films, offsets, **columns)
