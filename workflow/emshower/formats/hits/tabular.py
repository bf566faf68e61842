"""Hits as a table: headed, or in CLUE's four columns."""

import contextlib

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.errors import InputError
from emshower.data.hits import HitFile, Hits
from emshower.formats.tables.table import AS_STORED, Table, listing, split_unit
from emshower.formats.tracks.layouts import usual_roles
from emshower.formats.tracks.units import MICROMETRES

_SPELLINGS = {
    "event": ("event", "event_id", "event_number", "evt", "entry"),
    "x": ("x", "pos_x", "position_x"),
    "y": ("y", "pos_y", "position_y"),
    "z": ("z", "pos_z", "position_z"),
    "energy": ("energy", "e", "edep", "weight"),
    "layer": ("layer", "layer_id"),
}
_TAGS = {"collection": ("collection",), "index": ("index", "id", "hit_id"), "cell_id": ("cell_id",)}
_CLUE = ("x", "y", "layer", "energy")
_MILLIMETRES = {unit: length / 1000 for unit, length in MICROMETRES.items()}
_GEV = {"ev": 1e-9, "kev": 1e-6, "mev": 1e-3, "gev": 1.0, "tev": 1e3}
_LARGEST = 1e12  # Far beyond any detector in any unit, and far from overflow when squared.


def is_of_hits(table: Table) -> bool:
    """Hits have an energy, and unlike tracks no direction."""
    if not table.headed:
        return len(table.names) == len(_CLUE)
    return bool(table.find(*_SPELLINGS["energy"])) and "tx" not in usual_roles(table)


def table_hits(table: Table) -> HitFile:
    """The hits, in mm and GeV, and the column `particle` if it holds whole numbers; an empty cell there is noise."""
    names = _names(table)
    tags = {key: name for key, spellings in _TAGS.items() if (name := table.find(*spellings))}
    wanted = dict.fromkeys(names.values(), np.float64) | dict.fromkeys(tags.values(), AS_STORED)
    columns, particle = None, None
    if truth := table.find("particle"):
        # Truth is optional, so names or other text in it must not keep the hits from being clustered.
        with contextlib.suppress(InputError):
            columns = table.read({**wanted, truth: np.float64})
            particle = table.whole(truth, np.where(np.isnan(columns[truth]), -1, columns[truth]))
    found = columns or table.read(wanted)

    def measured(key: str, units: dict[str, float]) -> F64:
        name, unit = names[key], split_unit(names[key])[1]
        if unit and unit not in units and units is _MILLIMETRES:
            raise InputError(f"{table.source}: the column {name!r} has the unit {unit!r}; use one of {listing(units)}")
        return bounded(table, name, found[name]) * units.get(unit or "", 1.0)

    def numbered(key: str) -> I64 | None:
        return table.whole(names[key], found[names[key]]) if key in names else None

    x, y, energy = measured("x", _MILLIMETRES), measured("y", _MILLIMETRES), measured("energy", _GEV)
    z, event = measured("z", _MILLIMETRES) if "z" in names else None, numbered("event")
    hits = Hits(np.zeros(len(x), np.int64) if event is None else event, x, y, z, energy, numbered("layer"))
    kind = f"{'CLUE hits' if z is None else 'table of hits'} ({table.container})"
    return HitFile(hits, particle, {key: found[name] for key, name in tags.items()}, kind, [])


def bounded(table: Table, name: str, values: F64) -> F64:
    huge = np.flatnonzero(np.abs(table.finite(name, values)) > _LARGEST)
    if len(huge):
        raise table.error(int(huge[0]), f"{name} is {values[huge[0]]:g}, which no hit has; correct or remove the row")
    return values


def _names(table: Table) -> dict[str, str]:
    """The table's own name for each quantity that it has."""
    if not table.headed:
        if len(table.names) != len(_CLUE):
            raise InputError(
                f"{table.source}: has {len(table.names)} columns and no header, while CLUE's files have x, y, layer "
                "and weight; add a header such as event,layer,x,y,z,energy"
            )
        return dict(zip(_CLUE, table.names, strict=True))
    names = {key: name for key, spellings in _SPELLINGS.items() if (name := table.find(*spellings))}
    is_clue = set(names) == set(_CLUE) and table.find("weight")
    if not is_clue and (missing := [key for key in _SPELLINGS if key not in names and key != "layer"]):
        raise InputError(
            f"{table.source}: no column for {', '.join(missing)} among {listing(table.names)}; "
            "hits need event, x, y, z and energy"
        )
    return names
