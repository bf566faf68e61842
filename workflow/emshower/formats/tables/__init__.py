"""Tables of numbers in any container. Each container's library is imported only when a file needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emshower.formats.files import file_kind
from emshower.formats.tables.table import Table


@contextmanager
def opened_table(path: Path, max_rows: int, key: str | None = None) -> Iterator[Table]:
    """The table in a file. `key` names the tree or group, where the file holds several."""
    kind = file_kind(path)
    if kind == "hdf5":
        from emshower.formats.tables.hdf5 import hdf5_table, open_hdf5

        with open_hdf5(path) as file:
            yield hdf5_table(path, file, max_rows, key)
    elif kind == "root":
        from emshower.formats.tables.root import choose_tree, open_root, tree_table

        with open_root(path) as file:
            yield tree_table(path, choose_tree(path, file, key), max_rows)
    elif kind == "parquet":
        from emshower.formats.tables.parquet import open_parquet

        yield open_parquet(path, max_rows)
    else:
        from emshower.formats.tables.text import open_text

        yield open_text(path, max_rows)
