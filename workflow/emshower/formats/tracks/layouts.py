"""Which column means what. Published layouts come first, because they give one name different meanings."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from emshower.data.errors import InputError
from emshower.formats.tables.table import Table, listing
from emshower.settings.reading import ColumnSettings

REQUIRED = ("x", "y", "z", "tx", "ty")
_IGNORED = "none"
FURTHER = "further "  # begins the role of a column that is only passed on to the exports


class Layout(NamedTuple):
    """`roles` maps a role to its column. Roles that begin with `origin_` describe the row's whole shower.

    A `published` layout has its own units, whatever the config says.
    """

    name: str
    roles: dict[str, str]
    published: bool


def _roles(required: str, **others: str) -> dict[str, str]:
    return dict(zip(REQUIRED, required.split(), strict=True)) | others


def _origin(names: str) -> dict[str, str]:
    return {f"origin_{role}": name for role, name in zip((*REQUIRED, "energy"), names.split(), strict=True)}


_CONTEST = _roles("X Y Z TX TY", chi2="chi2", shower="event_id", signal="signal")
_ZENODO = _roles("SX SY SZ TX TY", shower="signal")
_MCDATA = _roles("BT_X BT_Y BT_Z BT_SX BT_SY", chi2="chisquare", shower="Event_id", plate="BT_plate")
_LINKED = _roles("s.eX s.eY s.eZ s.eTX s.eTY", chi2="s.eChi2", plate="s.eScanID.ePlate", id="s.eID", pid="s.ePID")
# dump_bvxx writes no header: these, `isg` as the third, and twelve columns for each micro-track.
_NETSCAN = {"id": "col1", "plate": "col2", "tx": "col4", "ty": "col5", "x": "col6", "y": "col7"}
_NETSCAN_COLUMNS = 31

# Name, the columns of which any one marks the layout, and the roles.
_PUBLISHED = (
    ("OPERA open data", ("posX",), _roles("posX posY posZ slopeXZ slopeYZ")),
    ("Zenodo showers", ("ele_P", "numtracks"), _ZENODO | _origin("ele_SX ele_SY ele_SZ ele_TX ele_TY ele_P")),
    ("mcdata showers", ("BT_X",), _MCDATA | _origin("ele_x ele_y ele_z ele_sx ele_sy ele_P")),
    ("FEDRA linked tracks", ("s.eX",), _LINKED),
    ("Coursera", ("data_ind",), _CONTEST | {"brick": "data_ind"}),
    ("Kaggle", ("index", "brick_number", "event_id"), _CONTEST | {"brick": "brick_number", "id": "index"}),
)

_USUAL = {
    "x": ("x", "posX", "eX"),
    "y": ("y", "posY", "eY"),
    "z": ("z", "posZ", "eZ"),
    "tx": ("tx", "slopeX", "slopeXZ", "eTX", "ax"),
    "ty": ("ty", "slopeY", "slopeYZ", "eTY", "ay"),
    "chi2": ("chi2", "chisquare", "eChi2"),
    "brick": ("brick", "brick_id", "brick_number", "data_ind"),
    "plate": ("plate", "pl", "plate_id", "plate_number", "film"),
    "id": ("id", "segment_id", "rawid", "eID"),
    "shower": ("shower", "shower_id"),
    "signal": ("signal",),
}


def usual_roles(table: Table, mapped: Container[str] = ()) -> dict[str, str]:
    spellings: dict[str, tuple[str, ...]] = dict(_USUAL)
    # SX and SY are positions where there is an SZ, and slopes otherwise.
    for role, name in zip(("x", "y", "z") if table.find("SZ") else ("tx", "ty"), ("SX", "SY", "SZ"), strict=False):
        spellings[role] += (name,)
    if table.find("score"):
        del spellings["shower"]  # an exported result: its showers were found, and are no truth
    found = {role: table.find(*names) for role, names in spellings.items() if role not in mapped}
    return {role: name for role, name in found.items() if name}


def _published(table: Table) -> Layout | None:
    if not table.headed and len(table.names) == _NETSCAN_COLUMNS:
        return Layout("NETSCAN base tracks", _NETSCAN, True)
    for name, marks, spellings in _PUBLISHED:
        if table.find(*marks) and all(table.find(spellings[role]) for role in REQUIRED):
            roles = {role: column for role, spelling in spellings.items() if (column := table.find(spelling))}
            if "signal" in spellings and "signal" not in roles:
                roles.pop("shower", None)  # without the flag, an `event_id` need not be a shower's
            usual = {role: column for role, column in usual_roles(table, roles).items() if column not in roles.values()}
            # Kaggle's names are so common that the table may well be the user's own, in the config's units.
            return Layout(name, usual | roles, name != "Kaggle")
    return None


def ignored_roles(columns: ColumnSettings) -> list[str]:
    return [role for role, name in asdict(columns).items() if name and name.lower() == _IGNORED]


def _mapped_column(table: Table, name: str) -> str | None:
    return name if table.names.count(name) == 1 else table.find(name)


def find_layout(table: Table, columns: ColumnSettings | None) -> Layout:
    """The roles of a table's columns: as the config maps them, and otherwise by their names."""
    asked = {role: name for role, name in (asdict(columns) if columns else {}).items() if name is not None}
    ignored = ignored_roles(columns) if columns else []
    found = {role: _mapped_column(table, name) for role, name in asked.items() if role not in ignored}
    mapped = {role: name for role, name in found.items() if name}
    layout = _published(table)
    # A mapping of positions that fits no column is meant for another of the run's files.
    meant_for_another = layout and not mapped and set(found) & set(REQUIRED)
    if len(mapped) < len(found) and not meant_for_another:
        role = next(role for role in found if role not in mapped)
        raise InputError(
            f"{table.source}: no column {asked[role]!r}, which input.columns.{role} names; "
            f"it has {listing(table.names)}"
        )
    if layout is None or set(mapped) & set(REQUIRED):
        layout = Layout("table", usual_roles(table, mapped), False)
    roles = {role: name for role, name in layout.roles.items() if name not in mapped.values() and role not in ignored}
    roles |= mapped
    required = [role for role in REQUIRED if role != "z" or "z" in roles or "plate" not in roles]
    if missing := [role for role in required if role not in roles]:
        has = f"it has {listing(table.names)}" if table.headed else f"it has {len(table.names)} columns and no header"
        remedy = f"input.columns.{missing[0]}=" + ("NAME" if table.headed else "col1")
        remedy += "; a column of plate numbers, input.columns.plate, will do for z" * ("z" in missing)
        remedy += "; calorimeter hits are for `emshower calo`" * bool("tx" in missing and table.find("energy"))
        raise InputError(
            f"{table.source}: missing column {', '.join(missing)}; {has}. "
            f"Name the columns so, or map them as in {remedy}"
        )
    if len({roles[role] for role in required}) < len(required):
        raise InputError(f"{table.source}: input.columns gives one column two roles; map each to a column of its own")
    return Layout(layout.name, roles, layout.published or bool(meant_for_another))


def with_tags(table: Table, layout: Layout, tags: Sequence[str] | None) -> Layout:
    """With a role for each of the further columns in `tags`. If that is None, the tracks' ids are not read either."""
    if tags is None:
        return layout._replace(roles={role: name for role, name in layout.roles.items() if role not in ("id", "pid")})
    found = {name: _mapped_column(table, name) for name in tags}
    if absent := [name for name in tags if not found[name]]:
        raise InputError(
            f"{table.source}: no column {absent[0]!r}, which export_columns names; it has {listing(table.names)}"
        )
    return layout._replace(roles=layout.roles | {FURTHER + name: own for name, own in found.items() if own})
