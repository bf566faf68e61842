"""Tracks and truth from any table."""

import numpy as np

from emshower.data.arrays import I64, Ints
from emshower.data.tracks import BACKGROUND, ELECTRON, UNNAMED, Origins, Sample, Tracks
from emshower.formats.tables.table import Columns, Table, listing, split_unit
from emshower.formats.tracks import units
from emshower.formats.tracks.bricks import split_bricks
from emshower.formats.tracks.layouts import REQUIRED, Layout, find_layout
from emshower.settings.reading import InputSettings


def read_tracks(
    table: Table, layout: Layout, settings: InputSettings | None, notes: list[str]
) -> tuple[Tracks, Columns, float]:
    """The checked tracks, the layout's other columns by role, and the factor by which lengths were converted."""
    stated = any(split_unit(layout.roles[role])[1] for role in REQUIRED)
    configured = None if layout.published and not stated else settings
    unit_of = {role: units.column_unit(table.source, role, layout.roles[role], configured) for role in REQUIRED}
    # What needs converting is read in double precision, so that it is rounded only once.
    single = ["chi2", "signal", *(role for role, unit in unit_of.items() if unit in ("um", "slope"))]
    single += [role for role in layout.roles if role.startswith("origin_")]
    read = table.read({name: np.float32 if role in single else np.float64 for role, name in layout.roles.items()})
    columns = {role: read[name] for role, name in layout.roles.items()}
    del read
    for role in REQUIRED:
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
    tracks = Tracks(**{role: columns.pop(role) for role in REQUIRED}, chi2=chi2)
    scale = units.MICROMETRES[unit_of["x"]]
    # A run can mix a user's own table with published files, which take the config's unit only if they need it.
    if not configured and settings and settings.length_unit != "um" and units.length_complaint(tracks):
        scale = units.MICROMETRES[settings.length_unit]
        tracks = tracks._replace(**{name: getattr(tracks, name) * np.float32(scale) for name in "xyz"})
        notes.append(f"Converted from {settings.length_unit}.")
    units.check_units(table.source, tracks, layout.published)
    return tracks, columns, scale


def _shower_ids(table: Table, layout: Layout, columns: Columns, notes: list[str]) -> I64 | None:
    """Ids from a column of ids, a column of flags, or both. A column left empty holds no truth."""
    ids, flag = (None if (c := columns.pop(r, None)) is None or np.isnan(c).all() else c for r in ("shower", "signal"))
    shower = None
    if ids is not None:
        shower = table.whole(layout.roles["shower"], np.where(ids >= 0, ids, BACKGROUND))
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


def table_sample(table: Table, settings: InputSettings | None) -> Sample:
    layout = find_layout(table, settings.columns if settings else None)
    notes: list[str] = []
    tracks, columns, scale = read_tracks(table, layout, settings, notes)
    numbers, ids = (table.whole(layout.roles[r], columns.pop(r)) if r in columns else None for r in ("brick", "id"))
    shower: Ints | None = _shower_ids(table, layout, columns, notes)
    origins = None
    if shower is not None:
        shower, origins = _row_origins(table, layout, columns, shower.astype(np.int64, copy=False))
    if origins is not None:
        origins = units.scaled_origins(origins, scale)
        notes.append(f"This is a library of {len(origins.x):,} showers, read as if they shared one brick.")
    unused = [name for name in table.names if name and name not in layout.roles.values()]
    if unused and not layout.published:
        notes.append(f"Columns not used: {listing(unused)}.")
    bricks = split_bricks(table.source, tracks, numbers, shower, origins)
    return Sample(bricks, len(tracks.x), f"{layout.name} ({table.container})", notes, ids)
