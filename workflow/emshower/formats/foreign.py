"""Other groups' simulated showers as a library: `mcdata_taue2.root`, Zenodo's `showers_18k.csv` and their like."""

from pathlib import Path

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.errors import InputError
from emshower.data.library import Library, unrelated
from emshower.formats.tables import opened_table
from emshower.formats.tracks.tabular import table_sample

_MAX_ROWS = 100_000_000
_SAME_FILM = 150.0  # um; z scatters less than this within a film
_LEAST_DOWNSTREAM = 0.75  # of the most depth that any shower had before the simulated brick ended


def _pitch(path: Path, shower: I32, z: F64) -> float:
    """From tracks sorted by shower and z. Showers need not share a grid, and a step may skip films."""
    starts = np.flatnonzero(np.r_[True, (np.diff(shower) != 0) | (np.diff(z) > _SAME_FILM)])
    film_z = np.add.reduceat(z, starts) / np.diff(starts, append=len(z))
    steps = np.diff(film_z)[np.diff(shower[starts]) == 0]
    if not len(steps):
        raise InputError(f"{path}: no shower crosses two films, so the pitch is unknown; give whole showers")
    return float(steps.sum() / np.rint(steps / np.quantile(steps, 0.25, method="lower")).sum())


def read_foreign_library(path: Path) -> Library:
    """The showers, each moved to start at x = y = 0. Those that began too near the brick's end are left out."""
    with opened_table(path, _MAX_ROWS) as table:
        bricks = table_sample(table, None).bricks
    tracks, truth = bricks[0].tracks, bricks[0].truth
    if len(bricks) > 1 or truth is None or truth.origins is None:
        raise InputError(
            f"{path}: is not a shower library, whose rows name their shower and its origin; give a file laid out like "
            "mcdata_taue2.root or showers_18k.csv"
        )
    origins = truth.origins
    downstream = tracks.z.max() - origins.z
    contained = downstream >= _LEAST_DOWNSTREAM * downstream.max()
    rows = np.flatnonzero(contained[truth.shower] & (tracks.z > origins.z[truth.shower] - _SAME_FILM))
    rows = rows[np.lexsort((tracks.z[rows], truth.shower[rows]))]
    if not len(rows):
        raise InputError(f"{path}: every track lies upstream of its shower's origin; give both in one frame")
    shower, z = truth.shower[rows], tracks.z[rows].astype(np.float64)
    pitch = _pitch(path, shower, z)
    kept, first, counts = np.unique(shower, return_index=True, return_counts=True)
    # Film 0 is the first behind the origin, whether or not it holds a track.
    unseen, depth = np.divmod(np.maximum(z[first] - origins.z[kept], 0), pitch)
    layer = np.rint((z - np.repeat(z[first], counts)) / pitch) + np.repeat(unseen, counts)
    x, y = tracks.x[rows] - origins.x[shower], tracks.y[rows] - origins.y[shower]
    floats = {"x": x, "y": y, "tx": tracks.tx[rows], "ty": tracks.ty[rows], "depth": depth}
    floats |= {"energy": origins.energy[kept], "primary_tx": origins.tx[kept], "primary_ty": origins.ty[kept]}
    columns = unrelated(len(kept))
    columns.update({name: np.asarray(values, np.float32) for name, values in floats.items()})
    offsets, films = np.r_[first, len(rows)], int(layer.max()) + 1
    return Library(pitch, films, offsets, layer.astype(np.int16), pdg=origins.pdg[kept], **columns)
