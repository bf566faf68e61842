"""Readers of base tracks. A reader and its libraries are imported only when a file needs them."""

from pathlib import Path
from typing import Any

from emshower.data.errors import InputError
from emshower.data.tracks import Sample
from emshower.formats.files import file_kind
from emshower.formats.tables import opened_table
from emshower.formats.tables.table import column_table
from emshower.formats.tracks.tabular import table_sample
from emshower.settings.reading import InputSettings, LimitSettings

# Formats that only one experiment writes.
_DETECTORS = {"OPERA open data": "opera", "Coursera": "opera", "Codalab": "opera", "cbmsim": "snd"}


def read_sample(path: Path, settings: InputSettings, limits: LimitSettings) -> Sample:
    """The checked tracks of a file or a FEDRA folder, in micrometres. The contents decide the format."""
    sample = _read(path, settings, limits)
    detector = next((name for start, name in _DETECTORS.items() if sample.format.startswith(start)), "")
    return sample._replace(bricks=[brick._replace(detector=detector) for brick in sample.bricks])


def _read(path: Path, settings: InputSettings, limits: LimitSettings) -> Sample:
    if path.is_dir():
        from emshower.formats.tracks.fedra import read_fedra

        return read_fedra(path, settings.fedra, limits.rows)
    kind = file_kind(path)
    if kind == "hdf5":
        return _read_hdf5(path, settings, limits.rows)
    if kind == "root":
        return _read_root(path, settings, limits.rows)
    with opened_table(path, limits.rows) as table:
        from emshower.formats.tracks.codalab import is_codalab, read_codalab

        return read_codalab(path, table, limits.rows) if is_codalab(table, settings) else table_sample(table, settings)


def sample_from(columns: Any, settings: InputSettings, limits: LimitSettings) -> Sample:
    """The same from a DataFrame, a mapping of names to arrays, or a structured array."""
    if fields := getattr(getattr(columns, "dtype", None), "names", None):
        columns = {name: columns[name] for name in fields}
    if not hasattr(columns, "items"):
        raise InputError(
            f"tracks: a {type(columns).__name__} has no column names; give a DataFrame or a dict of arrays"
        )
    named = {str(name): values for name, values in columns.items()}
    table = column_table("tracks", "arrays", named, limits.rows)
    return table_sample(table._replace(names=[str(name) for name in columns]), settings)


def _read_hdf5(path: Path, settings: InputSettings, max_rows: int) -> Sample:
    from emshower.formats.tables.hdf5 import hdf5_table, open_hdf5
    from emshower.formats.tracks.native import is_native, read_native

    with open_hdf5(path) as file:
        if is_native(path, file):
            return read_native(path, file, settings, max_rows)
        return table_sample(hdf5_table(path, file, max_rows, settings.table), settings)


def _read_root(path: Path, settings: InputSettings, max_rows: int) -> Sample:
    from emshower.formats.tables.root import choose_tree, open_root, tree_table
    from emshower.formats.tracks.cbmsim import read_cbmsim

    with open_root(path) as file:
        tree = choose_tree(path, file, settings.table, usual=("cbmsim", "couples", "tracks", "Data"))
        if tree.name == "cbmsim":
            return read_cbmsim(path, tree, settings.cbmsim, max_rows)
        if tree.name == "couples":
            raise InputError(f"{path}: holds one film's couples, without their alignment; give the brick's folder")
        return table_sample(tree_table(path, tree, max_rows), settings)
