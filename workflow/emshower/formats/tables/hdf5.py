"""Tables in HDF5: a group of columns, a dataset of records, or a pandas frame. Nothing is ever unpickled."""

import pickletools
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import h5py

from emshower.data.errors import InputError
from emshower.formats.files import is_gzip, open_bytes, readable
from emshower.formats.tables.table import (
    SLAB_ROWS,
    Columns,
    Table,
    Wanted,
    as_numbers,
    check_size,
    column_table,
    listing,
)


class _Slot(NamedTuple):
    """Where a column lies within a dataset that holds several."""

    dataset: h5py.Dataset
    field: str | None
    column: int | None


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    with readable(path, "HDF5"), ExitStack() as stack:
        if is_gzip(path):
            # HDF5 is read by seeking, which a gzip stream can do only by starting again.
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stack.enter_context(open_bytes(path)), unpacked, 1 << 22)
            yield stack.enter_context(h5py.File(unpacked))
        else:
            yield stack.enter_context(h5py.File(path, locking=False))


def group_table(path: Path, group: h5py.Group, max_rows: int) -> Table:
    columns = {name: item for name, item in group.items() if isinstance(item, h5py.Dataset)}
    return column_table(str(path), "HDF5", columns, max_rows)


def _fixed_slots(path: Path, group: h5py.Group) -> dict[str, _Slot]:
    slots = {}
    for block in range(group.attrs["nblocks"]):
        names, values = group[f"block{block}_items"], group[f"block{block}_values"]
        _check_plain(path, "names", names)
        if "shape" in values.attrs:  # pandas stores a placeholder for an array without rows
            check_size(str(path), 0, 0)
        for column, name in enumerate(names[:]):
            slots[name.decode() if isinstance(name, bytes) else str(name)] = _Slot(values, None, column)
    return slots


def _record_slots(records: h5py.Dataset) -> dict[str, _Slot]:
    slots: dict[str, _Slot] = {}
    for field in records.dtype.names:
        if field.startswith("values_block_"):
            # pandas pickles a block's column names. Listing the pickle's string constants runs none of it.
            steps = pickletools.genops(bytes(records.attrs[f"{field}_kind"]))
            names = [value for _, value, _ in steps if isinstance(value, str)]
            slots |= {name: _Slot(records, field, column) for column, name in enumerate(names)}
        elif field != "index" or "index_kind" not in records.attrs:
            slots[field] = _Slot(records, field, None)
    return slots


def _check_plain(path: Path, name: str, dataset: h5py.Dataset) -> None:
    if dataset.dtype.kind == "O":
        raise InputError(
            f"{path}: the column {name!r} holds pickled objects, which are never loaded; save it as floats"
        )
    properties = dataset.id.get_create_plist()
    for code, _, _, label in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise InputError(f"{path}: is compressed with {label.decode()}; save it with complib='zlib', or as Parquet")


def _slot_table(path: Path, container: str, slots: dict[str, _Slot], max_rows: int) -> Table:
    def count(wanted: Wanted) -> int:
        for name in wanted:
            _check_plain(path, name, slots[name].dataset)
        rows = max(len(slots[name].dataset) for name in wanted)
        check_size(str(path), rows, max_rows)
        return rows

    def chunks(wanted: Wanted) -> Iterator[Columns]:
        rows = count(wanted)
        for start in range(0, rows, SLAB_ROWS):
            part, columns = slice(start, start + SLAB_ROWS), {}
            slabs = {dataset: dataset[part] for dataset in {slots[name].dataset for name in wanted}}
            for name, dtype in wanted.items():
                dataset, field, column = slots[name]
                values = slabs[dataset] if field is None else slabs[dataset][field]
                values = values if column is None else values.reshape(len(values), -1)[:, column]
                if len(values) != min(SLAB_ROWS, rows - start):
                    raise InputError(f"{path}: the column {name!r} is shorter than the others; export the table again")
                columns[name] = as_numbers(str(path), name, values, dtype)
            del slabs, values
            yield columns

    return Table(str(path), container, list(slots), chunks, row_count=count)


def _table_keys(group: h5py.Group) -> Iterator[str]:
    if "pandas_type" in group.attrs:
        yield group.name
        return
    items = list(group.values())
    if sum(isinstance(item, h5py.Dataset) and item.ndim == 1 and not item.dtype.names for item in items) > 1:
        yield group.name
    for item in items:
        if isinstance(item, h5py.Group):
            yield from _table_keys(item)
        elif isinstance(item, h5py.Dataset) and item.dtype.names:
            yield item.name


def hdf5_table(path: Path, file: h5py.File, max_rows: int, key: str | None) -> Table:
    if key is None or key not in file:
        keys = list(_table_keys(file))
        if not keys:
            raise InputError(f"{path}: holds no table, only {listing(file)}; store tracks/x, y, z, tx and ty")
        if key is not None or len(keys) > 1:
            raise InputError(f"{path}: holds the tables {listing(keys)}; set input.table to one of them")
        key = keys[0]
    item = file[key]
    if isinstance(item, h5py.Dataset):
        return _slot_table(path, "HDF5", _record_slots(item), max_rows)
    if "pandas_type" not in item.attrs:
        return group_table(path, item, max_rows)
    slots = _record_slots(item["table"]) if "table" in item else _fixed_slots(path, item)
    return _slot_table(path, "pandas HDF5", slots, max_rows)
