"""Tables of known shower origins: a vertex finder's, Kaggle's electron file, or a native file's `showers/`."""

from pathlib import Path

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.data.tracks import Origins, unknown_origins
from emshower.formats.files import file_kind
from emshower.formats.tables import opened_table
from emshower.formats.tables.table import Table, listing, split_unit
from emshower.formats.tracks.bricks import groups, take_origins
from emshower.formats.tracks.layouts import REQUIRED, usual_roles
from emshower.formats.tracks.units import column_unit, converted
from emshower.settings.reading import InputSettings

_MAX_ROWS = 1_000_000
_GEV = {"mev": 1e-3, "gev": 1.0, "gev/c": 1.0, "mev/c": 1e-3, "tev": 1e3}


def table_origins(table: Table, settings: InputSettings | None = None) -> tuple[Origins, I64 | None]:
    """The origins in a table, and their bricks if it names them. `settings` gives the units, as for tracks."""
    roles = {role: name for role, name in usual_roles(table).items() if role in (*REQUIRED, "brick")}
    if missing := [role for role in REQUIRED if role not in roles]:
        raise InputError(
            f"{table.source}: missing column {', '.join(missing)}; it has {listing(table.names)}, and origins need "
            "a header with x, y, z, tx and ty"
        )
    optional = {"energy": table.find("energy", "P", "E"), "pdg": table.find("pdg")}
    roles |= {role: name for role, name in optional.items() if name}
    columns = table.read(dict.fromkeys(roles.values(), np.float64))

    def coordinate(role: str) -> F64:
        name = roles[role]
        return converted(table.finite(name, columns[name]), column_unit(table.source, role, name, settings)).astype(
            float
        )

    x, y, z, tx, ty = map(coordinate, REQUIRED)
    energy = np.full(len(x), np.nan)
    if "energy" in roles:
        unit = split_unit(roles["energy"])[1] or "gev"
        if unit not in _GEV:
            raise InputError(f"{table.source}: the column {roles['energy']!r} has the unit {unit!r}; use GeV or MeV")
        energy = columns[roles["energy"]] * _GEV[unit]
    pdg = table.whole("pdg", np.nan_to_num(columns[roles["pdg"]])) if "pdg" in roles else np.zeros(len(x))
    bricks = table.whole(roles["brick"], columns[roles["brick"]]) if "brick" in roles else None
    return Origins(x, y, z, tx, ty, energy, pdg.astype(np.int32)), bricks


def read_origins(path: Path, settings: InputSettings | None = None) -> dict[int | None, Origins]:
    """Each brick's origins by its number, or all of them under None if the table names no bricks."""
    key = None
    if file_kind(path) == "hdf5":
        from emshower.formats.tables.hdf5 import open_hdf5

        with open_hdf5(path) as file:
            if "showers/x" in file and len(file["showers/x"]) == 0:
                return {None: unknown_origins(0)}
            if "tracks/x" in file and "showers" not in file:
                raise InputError(f"{path}: holds tracks but no showers/; give a table of origins")
            key = "showers" if "showers" in file else None
    with opened_table(path, _MAX_ROWS, key) as table:
        origins, bricks = table_origins(table, settings)
    if bricks is None:
        return {None: origins}
    return {number: take_origins(origins, rows) for number, rows in groups(bricks)}


def origins_of(found: dict[int | None, Origins], brick: int) -> Origins:
    """The origins that belong to a brick; none if the table lists only other bricks."""
    return found.get(brick) or found.get(None) or unknown_origins(0)
