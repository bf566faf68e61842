"""Calorimeter hits in users' files. Each format's library is imported only when a file needs it."""

from collections.abc import Sequence
from pathlib import Path

from emshower.data.hits import HitFile
from emshower.formats.files import file_kind
from emshower.formats.hits.tabular import is_of_hits, table_hits
from emshower.formats.tables import opened_table


def _is_edm4hep(path: Path) -> bool:
    if file_kind(path) != "root":
        return False
    from emshower.formats.tables.root import open_root

    with open_root(path) as file:
        return "events" in file and any("edm4hep::" in kind for kind in file["events"].typenames().values())


def holds_hits(path: Path, max_rows: int) -> bool:
    if _is_edm4hep(path):
        return True
    with opened_table(path, max_rows) as table:
        return is_of_hits(table)


def read_hits(path: Path, collections: Sequence[str] | None, max_rows: int) -> HitFile:
    if _is_edm4hep(path):
        from emshower.formats.hits.edm4hep import read_edm4hep

        return read_edm4hep(path, collections, max_rows)
    with opened_table(path, max_rows) as table:
        return table_hits(table)
