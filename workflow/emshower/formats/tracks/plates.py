"""The z of tracks that have only a plate number."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.formats.tables import opened_table
from emshower.formats.tables.table import Table, listing
from emshower.formats.tracks import units
from emshower.formats.tracks.layouts import usual_roles
from emshower.settings.reading import InputSettings

_MOST_ROWS = 100_000
Depths = Callable[[Table, I64], F64]  # micrometres, for the plate numbers of a table's rows


def _read(path: Path, settings: InputSettings) -> tuple[I64, F64]:
    """Ascending plate numbers, and their z."""
    with opened_table(path, _MOST_ROWS) as table:
        roles = usual_roles(table) if table.headed else dict(zip(("plate", "z"), table.names, strict=False))
        if not {"plate", "z"} <= roles.keys():
            raise InputError(f"{path}: has the columns {listing(table.names)}; input.plates needs `plate` and `z`")
        plate, z = roles["plate"], roles["z"]
        columns = table.read({plate: np.float64, z: np.float64})
        numbers = table.whole(plate, columns[plate])
        depth = units.converted(table.finite(z, columns[z]), units.column_unit(table.source, "z", z, settings))
        order = np.argsort(numbers, kind="stable")
        if len(twice := order[1:][np.diff(numbers[order]) == 0]):
            raise table.error(int(twice[0]), f"plate {numbers[twice[0]]} is listed again; list each plate once")
    return numbers[order], depth[order].astype(np.float64)


def plate_depths(source: str, settings: InputSettings, notes: list[str]) -> Depths:
    if settings.plates is None:
        if (pitch := settings.pitch) == "auto" or not pitch:
            raise InputError(f"{source}: has plate numbers and no z; set input.pitch or input.plates")
        notes.append(
            f"There is no z, so it is {pitch:g} um times the plate number; if the stack is another, give --detector, "
            "input.pitch or input.plates."
        )
        return lambda _, plate: plate.astype(np.float64) * float(pitch)
    numbers, depth = _read(Path(settings.plates), settings)
    notes.append(f"z is taken from {Path(settings.plates).name}.")

    def listed(table: Table, plate: I64) -> F64:
        at = np.minimum(np.searchsorted(numbers, plate), len(numbers) - 1)
        if len(absent := np.flatnonzero(numbers[at] != plate)):
            raise table.error(int(absent[0]), f"plate {plate[absent[0]]} is not in {settings.plates}; add it there")
        return depth[at]

    return listed
