"""The result of a sample, reco/<sample>.h5: groups of plain one-dimensional datasets."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.alignment import FILM_COLUMNS, Alignment, Distortion, unmeasured
from emshower.data.results import Showers
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND
from emshower.formats import store
from emshower.formats.tables.table import Columns, joined_chunks

KIND = "reco"


class Remarks(NamedTuple):
    """What is worth knowing about a result and is not a column. The last three lists have an entry for each brick."""

    format: str
    notes: list[str]
    detector: str
    library_energies: bool  # the model's energy scale is the library's, as its training data had no energies
    alignment: list[str]
    refusals: list[str]  # why the brick was not reconstructed; empty if it was
    verdicts: list[str]
    energy_scale: float  # the factor that its energies have been multiplied by


class BrickResult(NamedTuple):
    number: int
    tracks: int
    stack: Stack
    alignment: Alignment
    showers: Showers | None  # None if the brick was refused


def write_reco(
    path: Path,
    tracks: Columns | Iterable[tuple[int, Columns]],
    bricks: Sequence[BrickResult],
    remarks: Remarks,
    provenance: store.Provenance,
    threads: int = 1,
) -> None:
    """`tracks` holds whole columns, or gives the first row and the columns of each block, which are compressed."""
    showers = [
        {**brick.showers._asdict(), "brick": np.full(len(brick.showers.x), brick.number)}
        for brick in bricks
        if brick.showers is not None
    ]
    with store.create(path, KIND, provenance) as writer:
        if isinstance(tracks, dict):
            writer.put("tracks", tracks)
        else:
            for first, columns in tracks:
                for name, fill in (("score", 0), ("shower", BACKGROUND)):
                    writer.put_rows(f"tracks/{name}", first, columns[name], fill, threads)
        writer.put("showers", joined_chunks(showers))
        writer.put("bricks", joined_chunks([_brick_row(brick) for brick in bricks]))
        writer.put("films", joined_chunks([_film_rows(brick) for brick in bricks]))
        writer.put("distortion", joined_chunks([_distortion_rows(brick) for brick in bricks]))
        writer.put("unaligned", joined_chunks([_region_rows(brick) for brick in bricks]))
        writer.put("remarks", remarks)


def _brick_row(brick: BrickResult) -> Columns:
    geometry = brick.stack.geometry
    row = {
        "brick": brick.number,
        "tracks": brick.tracks,
        "films": int(geometry.scanned.sum()),
        "lost_films": int((~geometry.scanned).sum()),
        "pitch": float(geometry.pitch),
        "density": float(geometry.density),
        "front": brick.stack.beam * (float(geometry.film_z[0]) + geometry.origin[2]),
        "beam": brick.stack.beam,
        "aligned": bool(brick.alignment.applied),
        "refused": brick.showers is None,
        "showers": 0 if brick.showers is None else len(brick.showers.x),
    }
    return {name: np.array([value]) for name, value in row.items()}


def _film_rows(brick: BrickResult) -> Columns:
    geometry, films = brick.stack.geometry, len(brick.stack.geometry.film_z)
    return {
        "brick": np.full(films, brick.number),
        "film": np.arange(films),
        "plate": np.arange(films) + 1 if brick.stack.plate is None else brick.stack.plate,
        "z": brick.stack.beam * (geometry.film_z.astype(np.float64) + geometry.origin[2]),
        "tracks": geometry.film_tracks,
        "scanned": geometry.scanned,
        "efficiency": brick.alignment.efficiency,
        **{name: getattr(brick.alignment, name) for name in FILM_COLUMNS},
    }


def _distortion_rows(brick: BrickResult) -> Columns:
    dx, dy, spacing = brick.alignment.distortion
    count, origin = dx.size if brick.alignment.local_shift.any() else 0, brick.stack.geometry.origin
    film, row, column = np.unravel_index(np.arange(count), dx.shape)
    place = {"film": film, "x": origin[0] + spacing * column, "y": origin[1] + spacing * row}
    return {"brick": np.full(count, brick.number), **place, "dx": dx.ravel()[:count], "dy": dy.ravel()[:count]}


def _region_rows(brick: BrickResult) -> Columns:
    regions = brick.alignment.regions
    return {"brick": np.full(len(regions.film), brick.number), **regions._asdict()}


def read_correction(path: Path, index: int) -> Alignment:
    """As much of the alignment of the file's brick at `index` as says where reconstruction saw its tracks."""
    bricks, films = read_reco(path, "bricks", "films")
    own = np.cumsum(films["film"] == 0) - 1 == index
    columns: dict[str, Any] = {name: films[name][own] for name in FILM_COLUMNS}
    alignment = unmeasured(int(own.sum()), "")._replace(applied=bool(bricks["aligned"][index]), **columns)
    if not alignment.local_shift.any():
        return alignment
    (nodes,) = read_reco(path, "distortion")
    mine = nodes["brick"] == bricks["brick"][index]
    x = np.unique(nodes["x"][mine])
    dx, dy = (nodes[name][mine].reshape(len(alignment.dx), -1, len(x)) for name in ("dx", "dy"))
    return alignment._replace(distortion=Distortion(dx, dy, float(x[1] - x[0])))


def read_reco(path: Path, *groups: str) -> list[Columns]:
    """The columns of some of `tracks`, `showers`, `bricks` and `films`."""
    with store.Reader(path, KIND) as reader:
        return [reader.get(group, Columns) for group in groups]


def read_rows(reader: store.Reader, rows: slice | NDArray[np.int64]) -> Columns:
    """The score and the shower of a run of the input's rows, or of some ascending ones."""
    return {name: reader.rows(f"tracks/{name}", rows) for name in ("score", "shower")}


def read_remarks(path: Path) -> Remarks:
    with store.Reader(path, KIND) as reader:
        return reader.get("remarks", Remarks)
