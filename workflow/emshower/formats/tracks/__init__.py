"""Readers of base tracks. A reader and its libraries are imported only when a file needs them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from emshower.data.errors import InputError
from emshower.data.tracks import Sample
from emshower.formats.files import MOST_AT_ONCE, file_kind, readable
from emshower.formats.tables import opened_table
from emshower.formats.tables.table import column_table
from emshower.formats.tracks.layouts import find_layout
from emshower.formats.tracks.stream import Piece, Stream, joined_pieces
from emshower.formats.tracks.tabular import table_sample, table_stream
from emshower.settings.reading import InputSettings, LimitSettings

Tags = Sequence[str] | None

_TREES = ("cbmsim", "couples", "tracks", "Data")
# Formats that only one experiment writes.
_DETECTORS = {"OPERA open data": "opera", "Coursera": "opera", "Codalab": "opera", "cbmsim": "snd"}


def read_sample(path: Path, settings: InputSettings, limits: LimitSettings, tags: Tags = None) -> Sample:
    """The checked tracks of a file or a FEDRA folder, in micrometres. The contents decide the format.

    Unless `tags` is None, each row's plate and id are read too, with the further columns that it names.
    """
    sample = _read(path, settings, min(limits.rows, MOST_AT_ONCE), tags)
    detector, cores = _detector(sample.format), sample.format.startswith("OPERA open data")
    return sample._replace(bricks=[brick._replace(detector=detector, cores_only=cores) for brick in sample.bricks])


@contextmanager
def opened_stream(
    path: Path, settings: InputSettings, limits: LimitSettings, tags: Tags = None
) -> Iterator[Stream | None]:
    """The same piece by piece; None for a format that is only read whole, as libraries of showers are."""
    with ExitStack() as opened:
        stream = _stream(path, settings, limits.rows, tags, opened)

        def pieces(rows: int) -> Iterator[Piece]:
            assert stream is not None
            with readable(path, stream.format):
                yield from stream.pieces(rows)

        # The files are closed here, since their guards would blame them for any error of the caller's.
        closing = opened.pop_all()
    try:
        yield stream and stream._replace(pieces=pieces, detector=_detector(stream.format))
    finally:
        closing.close()


def _detector(format: str) -> str:
    return next((name for start, name in _DETECTORS.items() if format.startswith(start)), "")


def _stream(path: Path, settings: InputSettings, max_rows: int, tags: Tags, opened: ExitStack) -> Stream | None:
    if path.is_dir():
        from emshower.formats.tracks.fedra import fedra_stream

        return fedra_stream(path, settings, max_rows, tags)
    kind = file_kind(path)
    if kind == "hdf5":
        from emshower.formats.tables.hdf5 import hdf5_table, open_hdf5
        from emshower.formats.tracks.native import is_native, native_stream

        file = opened.enter_context(open_hdf5(path))
        if is_native(path, file):
            return native_stream(path, file, settings, max_rows, tags)
        table = hdf5_table(path, file, max_rows, settings.table)
    elif kind == "root":
        from emshower.formats.tables.root import choose_tree, open_root, tree_table

        tree = choose_tree(path, opened.enter_context(open_root(path)), settings.table, _TREES)
        if tree.name == "cbmsim":
            from emshower.formats.tracks.cbmsim import cbmsim_stream

            return cbmsim_stream(path, tree, settings, max_rows, tags)
        if tree.name == "couples":
            return None
        table = tree_table(path, tree, max_rows)
    else:
        from emshower.formats.tracks.codalab import is_codalab

        table = opened.enter_context(opened_table(path, max_rows))
        if is_codalab(table, settings):
            return None
    return table_stream(table, find_layout(table, settings.columns), settings, tags)


def _read(path: Path, settings: InputSettings, max_rows: int, tags: Tags) -> Sample:
    if path.is_dir():
        from emshower.formats.tracks.fedra import fedra_stream

        return joined_pieces(fedra_stream(path, settings, max_rows, tags))
    kind = file_kind(path)
    if kind == "hdf5":
        return _read_hdf5(path, settings, max_rows, tags)
    if kind == "root":
        return _read_root(path, settings, max_rows, tags)
    with opened_table(path, max_rows) as table:
        from emshower.formats.tracks.codalab import is_codalab, read_codalab

        if is_codalab(table, settings):
            return read_codalab(path, table, settings, max_rows, tags)
        return table_sample(table, settings, tags)


def sample_from(columns: Any, settings: InputSettings, limits: LimitSettings, tags: Tags = None) -> Sample:
    """The same from a DataFrame, a mapping of names to arrays, or a structured array."""
    if fields := getattr(getattr(columns, "dtype", None), "names", None):
        columns = {name: columns[name] for name in fields}
    if not hasattr(columns, "items"):
        raise InputError(
            f"tracks: a {type(columns).__name__} has no column names; give a DataFrame or a dict of arrays"
        )
    named = {str(name): values for name, values in columns.items()}
    table = column_table("tracks", "arrays", named, min(limits.rows, MOST_AT_ONCE))
    return table_sample(table._replace(names=[str(name) for name in columns]), settings, tags)


def _read_hdf5(path: Path, settings: InputSettings, max_rows: int, tags: Tags) -> Sample:
    from emshower.formats.tables.hdf5 import hdf5_table, open_hdf5
    from emshower.formats.tracks.native import is_native, read_native

    with open_hdf5(path) as file:
        if is_native(path, file):
            return read_native(path, file, settings, max_rows, tags)
        return table_sample(hdf5_table(path, file, max_rows, settings.table), settings, tags)


def _read_root(path: Path, settings: InputSettings, max_rows: int, tags: Tags) -> Sample:
    from emshower.formats.tables.root import choose_tree, open_root, tree_table
    from emshower.formats.tracks.cbmsim import cbmsim_stream

    with open_root(path) as file:
        tree = choose_tree(path, file, settings.table, _TREES)
        if tree.name == "cbmsim":
            return joined_pieces(cbmsim_stream(path, tree, settings, max_rows, tags))
        if tree.name == "couples":
            raise InputError(f"{path}: holds one film's couples, without their alignment; give the brick's folder")
        return table_sample(tree_table(path, tree, max_rows), settings, tags)
