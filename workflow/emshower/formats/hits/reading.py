"""Calorimeter hits in users' files. Each format's library is imported only when a file needs it."""

from collections.abc import Sequence
from pathlib import Path

from emshower.data.arrays import I64
from emshower.data.hits import Hits
from emshower.formats.files import file_kind
from emshower.formats.hits.tabular import table_hits
from emshower.formats.tables import opened_table


def read_hits(path: Path, collections: Sequence[str] | None, max_rows: int) -> tuple[Hits, I64 | None]:
    """A file's hits and, if it tells, the true particle of each."""
    if file_kind(path) == "root":
        from emshower.formats.hits.edm4hep import read_edm4hep

        if (hits := read_edm4hep(path, collections, max_rows)) is not None:
            return hits, None
    with opened_table(path, max_rows) as table:
        return table_hits(table)
