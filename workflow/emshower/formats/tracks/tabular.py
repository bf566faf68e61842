"""Tracks and truth from any table."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from emshower.data.arrays import I64, Ints
from emshower.data.tracks import BACKGROUND, ELECTRON, UNNAMED, Origins, Plates, Sample, Tracks
from emshower.formats.tables.table import AS_STORED, SLAB_ROWS, Columns, Table, Wanted, listing, regrouped, split_unit
from emshower.formats.tracks import units
from emshower.formats.tracks.bricks import add_plates, split_bricks
from emshower.formats.tracks.layouts import FURTHER, REQUIRED, Layout, find_layout, with_tags
from emshower.formats.tracks.plates import Depths, plate_depths
from emshower.formats.tracks.stream import Piece, Stream
from emshower.settings.reading import InputSettings

_NAMES = ("plate", "id", "pid")


def _configured(layout: Layout, settings: InputSettings | None) -> InputSettings | None:
    stated = any(split_unit(name)[1] for role, name in layout.roles.items() if role in REQUIRED)
    return None if layout.published and not stated else settings


def _units(table: Table, layout: Layout, settings: InputSettings | None) -> dict[str, str]:
    configured = _configured(layout, settings)
    roles = (role for role in REQUIRED if role in layout.roles)
    return {role: units.column_unit(table.source, role, layout.roles[role], configured) for role in roles}


def _depths(table: Table, layout: Layout, settings: InputSettings | None, notes: list[str]) -> Depths | None:
    return None if "z" in layout.roles else plate_depths(table.source, settings or InputSettings(), notes)


def _wanted(layout: Layout, unit_of: dict[str, str]) -> Wanted:
    # What needs converting is read in double precision, so that it is rounded only once.
    single = ["chi2", "signal", *(role for role, unit in unit_of.items() if unit in ("um", "slope"))]
    single += [role for role in layout.roles if role.startswith("origin_")]
    passed_on = [role for role in layout.roles if role in _NAMES or role.startswith(FURTHER)]
    used = {name: np.float32 if r in single else np.float64 for r, name in layout.roles.items() if r not in passed_on}
    return used | {layout.roles[role]: AS_STORED for role in passed_on if layout.roles[role] not in used}


def _converted(
    table: Table, layout: Layout, unit_of: dict[str, str], read: Columns, depths: Depths | None, notes: list[str]
) -> tuple[Tracks, Columns]:
    """The checked tracks, and the other columns by role. `read` is emptied, so that no column is held twice."""
    columns = {role: read[name] for role, name in layout.roles.items()}
    read.clear()
    if depths:
        columns["z"] = depths(table, table.whole(layout.roles["plate"], columns["plate"])).astype(np.float32)
    for role in unit_of:
        name = layout.roles[role]
        values = units.converted(table.finite(name, columns[role]), unit_of[role])
        columns[role] = values.astype(np.float32, copy=False)
    if other := sorted(set(unit_of.values()) - {"um", "slope"}):
        notes.append(f"Converted from {' and '.join(other)}.")
    if (chi2 := columns.pop("chi2", None)) is not None:
        if np.isnan(chi2[0]) and np.isnan(chi2).all():
            chi2 = None
            notes.append("The chi2 column is empty and is not used.")
        else:
            table.finite(layout.roles["chi2"], chi2)
    return Tracks(**{role: columns.pop(role) for role in REQUIRED}, chi2=chi2), columns


def _unit_in_doubt(layout: Layout, settings: InputSettings) -> bool:
    """A run can mix a user's own table with published files, which take the config's unit only if they need it."""
    return not _configured(layout, settings) and settings.length_unit != "um"


def read_tracks(
    table: Table, layout: Layout, settings: InputSettings | None, notes: list[str]
) -> tuple[Tracks, Columns, float]:
    """The checked tracks, the layout's other columns by role, and the factor by which lengths were converted."""
    unit_of = _units(table, layout, settings)
    depths = _depths(table, layout, settings, notes)
    tracks, columns = _converted(table, layout, unit_of, table.read(_wanted(layout, unit_of)), depths, notes)
    scale = units.MICROMETRES[unit_of["x"]]
    if settings and _unit_in_doubt(layout, settings) and units.length_complaint(tracks):
        scale = units.MICROMETRES[settings.length_unit]
        tracks = tracks._replace(
            **{name: getattr(tracks, name) * np.float32(scale) for name in "xyz"[: 3 - bool(depths)]}
        )
        notes.append(f"Converted from {settings.length_unit}.")
    units.check_units(table.source, tracks, layout.published)
    return tracks, columns, scale


def _shower_ids(table: Table, layout: Layout, columns: Columns, notes: list[str]) -> I64 | None:
    """Ids from a column of ids, a column of flags, or both. A column left empty holds no truth."""
    ids, flag = (None if (c := columns.pop(r, None)) is None or np.isnan(c).all() else c for r in ("shower", "signal"))
    shower = None
    if ids is not None:
        unnamed = UNNAMED if layout.name == "native" else BACKGROUND
        shower = table.whole(layout.roles["shower"], np.where((ids >= 0) | (ids == unnamed), ids, BACKGROUND))
    if flag is None:
        return shower
    name = layout.roles["signal"]
    if len(odd := np.flatnonzero((table.finite(name, flag) != 0) & (flag != 1))):
        raise table.error(
            int(odd[0]),
            f"{name} is {flag[odd[0]]:g}, so it is not a 0 or 1 flag; if it holds shower ids set "
            f"input.columns.shower={name}, or ignore it with input.columns.signal=none",
        )
    if shower is None:
        notes.append(f"{name!r} flags shower tracks but does not tell the showers apart.")
        return np.where(flag == 1, UNNAMED, BACKGROUND)
    return np.where(flag == 1, np.where(shower >= 0, shower, UNNAMED), BACKGROUND)


def _row_origins(table: Table, layout: Layout, columns: Columns, shower: I64) -> tuple[Ints, Origins | None]:
    """Where every row repeats its shower's origin: the origins, and each track's row among them."""
    roles = [f"origin_{role}" for role in (*REQUIRED, "energy")]
    if not all(role in columns for role in roles) or shower.min() < 0:
        return shower, None
    # Ids restart in files that were joined, so a shower is an id together with an origin.
    keys = [shower, *(table.finite(layout.roles[role], columns.pop(role)) for role in roles)]
    starts = np.flatnonzero(np.r_[True, np.logical_or.reduce([key[1:] != key[:-1] for key in keys])])
    distinct, which = np.unique(np.column_stack([key[starts] for key in keys]), axis=0, return_inverse=True)
    _, x, y, z, tx, ty, energy = np.ascontiguousarray(distinct.T)
    origins = Origins(x, y, z, tx, ty, energy, np.full(len(x), ELECTRON, np.int32))
    return np.repeat(which.ravel(), np.diff(starts, append=len(shower))), origins


def _unused(table: Table, layout: Layout) -> list[str]:
    unused = [name for name in table.names if name and name not in layout.roles.values()]
    return [f"Columns not used: {listing(unused)}."] if unused and not layout.published else []


def take_tags(columns: Columns, brick: Ints | None, tracks: Tracks, plates: dict[int, Plates]) -> Columns:
    """The columns that name the rows. Plates are entered in `plates`, if they are numbers."""
    tags = {role: columns.pop(role) for role in _NAMES if role in columns}
    for role, values in tags.items():
        if values.dtype.kind == "f" and (abs(values) <= 2.0**53).all() and (values == np.rint(values)).all():
            tags[role] = values.astype(np.int64)
    if "plate" in tags and tags["plate"].dtype.kind in "iu":
        add_plates(plates, brick, tags["plate"].astype(np.int64, copy=False), tracks.z)
    return tags | {role.removeprefix(FURTHER): columns[role] for role in columns if role.startswith(FURTHER)}


def table_sample(table: Table, settings: InputSettings | None, tags: Sequence[str] | None = None) -> Sample:
    layout = find_layout(table, settings.columns if settings else None)
    notes: list[str] = []
    plates: dict[int, Plates] = {}
    tracks, columns, scale = read_tracks(table, with_tags(table, layout, tags), settings, notes)
    numbers = table.whole(layout.roles["brick"], columns.pop("brick")) if "brick" in columns else None
    named = take_tags(columns, numbers, tracks, plates)
    shower: Ints | None = _shower_ids(table, layout, columns, notes)
    origins = None
    if shower is not None:
        shower, origins = _row_origins(table, layout, columns, shower.astype(np.int64, copy=False))
    if origins is not None:
        origins = units.scaled_origins(origins, scale)
        notes.append(f"This is a library of {len(origins.x):,} showers, read as if they shared one brick.")
    notes += _unused(table, layout)
    bricks = split_bricks(table.source, tracks, numbers, shower, origins, plates=plates)
    return Sample(bricks, len(tracks.x), f"{layout.name} ({table.container})", notes, None if tags is None else named)


def table_stream(table: Table, layout: Layout, settings: InputSettings, tags: Sequence[str] | None) -> Stream | None:
    """None for the layouts that only a whole file can decide: libraries of showers, or a unit in doubt."""
    if "origin_x" in layout.roles:
        return None
    unit_of, notes = _units(table, layout, settings), _unused(table, layout)
    layout, depths = with_tags(table, layout, tags), _depths(table, layout, settings, notes)
    plates: dict[int, Plates] = {}
    wanted, scale = _wanted(layout, unit_of), units.MICROMETRES[unit_of["x"]]

    def pieces(rows: int) -> Iterator[Piece]:
        for number, read in enumerate(regrouped(table.chunks(wanted), rows)):
            first, own_notes = number * rows, []  # type: ignore[var-annotated]
            part = table._replace(row_name=functools.partial(_later_row, table, first))
            tracks, columns = _converted(part, layout, unit_of, read, depths, own_notes)
            bricks, event = (
                part.whole(layout.roles[role], columns.pop(role)) if role in columns else None
                for role in ("brick", "event")
            )
            shower = _shower_ids(part, layout, columns, own_notes)
            notes.extend(note for note in own_notes if note not in notes)
            named = take_tags(columns, bricks, tracks, plates)
            yield Piece(first, len(tracks.x), tracks, None, bricks, shower, event, None if tags is None else named)

    if _unit_in_doubt(layout, settings) and units.length_complaint(next(pieces(SLAB_ROWS)).tracks):
        return None
    rows = table.row_count(wanted) if table.row_count else None
    kind = f"{layout.name} ({table.container})"
    return Stream(table.source, kind, notes, rows, pieces, scale, layout.published, plates=plates)


def _later_row(table: Table, first: int, row: int) -> str:
    return table.row_name(first + row)
