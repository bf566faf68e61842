"""HDF5 storage of nested NamedTuples.

An array is an uncompressed dataset, a scalar or string an attribute, a NamedTuple, list or dict a group, and
None is left out. Type hints say what to rebuild. Large arrays come back as copy-on-write memory maps: they can be
written to, and cost nothing until they are touched.
"""

import contextlib
import errno
import functools
import hashlib
import json
import mmap
import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import h5py
import numpy as np
import xxhash

from emshower import __version__
from emshower.data.errors import InputError
from emshower.formats import integrity, versions

T = TypeVar("T")

_MAPPED_BYTES = 1 << 16  # smaller arrays are simply read
_CHUNK_ROWS = 1 << 18

_hints = functools.cache(get_type_hints)


class Provenance(NamedTuple):
    """What a file was made from: config sections, the seed, and each input's checksum by its name."""

    settings: Mapping[str, Any]
    seed: int | None
    inputs: Mapping[str, str]

    def record(self, kind: str) -> dict[str, Any]:
        """The same with the format's and the package's version, for files that are not HDF5."""
        return {"format_version": versions.current(kind), "package_version": __version__, **self._asdict()}

    def attributes(self, kind: str) -> dict[str, Any]:
        """`record` as the attributes of an HDF5 file."""
        known = ((key, value) for key, value in self.record(kind).items() if value is not None)
        return {key: json.dumps(value, sort_keys=True) if isinstance(value, Mapping) else value for key, value in known}


@contextlib.contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """A hidden name to write to. It becomes `path` only if the block ends without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{xxhash.xxh3_64_hexdigest(bytes(path))}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except Exception as error:
        # HDF5 and Arrow quote the system's reason in errors of their own, and HDF5 fails again as it closes the file.
        told = "".join(traceback.format_exception(error))
        for reason in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if reason in told:
                raise InputError(f"{path}: cannot write: {reason}; make room, and run the same command again") from None
        raise
    finally:
        partial.unlink(missing_ok=True)


class Writer:
    """Adds values to a file that `create` opened, and keeps a checksum of them."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.digest = xxhash.xxh3_64()

    def put(self, name: str, value: Any) -> None:
        """Store `value` under a name such as `bricks/0/chains`."""
        folder, _, leaf = name.rpartition("/")
        self.digest.update(folder.encode())
        integrity.add_value(self.digest, leaf, value)
        self._put(self.file.require_group(folder or "/"), leaf, value)

    def put_rows(self, name: str, first: int, values: np.ndarray, fill: float, threads: int = 1) -> None:
        """Store a part of a compressed column, which `get` reads whole and `file[name]` in parts.

        Rows that are never stored hold `fill`. They take no room, nor do long runs of it in `values`.
        """
        import deflate

        if name not in self.file:
            packing = {"chunks": (_CHUNK_ROWS,), "compression": "gzip", "compression_opts": 1}
            self.file.create_dataset(name, (0,), values.dtype, maxshape=(None,), fillvalue=fill, **packing)
        column = self.file[name]
        column.resize((max(len(column), first + len(values)),))
        integrity.add_value(self.digest, name, values)

        def packed(part: np.ndarray) -> bytearray | None:
            whole = len(part) == _CHUNK_ROWS and not first % _CHUNK_ROWS
            return deflate.zlib_compress(np.ascontiguousarray(part), 1) if whole else None

        parts = {first + start: values[start : start + _CHUNK_ROWS] for start in range(0, len(values), _CHUNK_ROWS)}
        parts = {start: part for start, part in parts.items() if (part != fill).any()}
        with ThreadPoolExecutor(threads) as pool:  # HDF5 packs slowly, and on one thread
            for (start, part), chunk in zip(parts.items(), pool.map(packed, parts.values()), strict=True):
                if chunk is None:
                    column[start : start + len(part)] = part
                else:
                    column.id.write_direct_chunk((start,), chunk)

    def _put(self, group: h5py.Group, name: str, value: Any) -> None:
        if isinstance(value, np.ndarray):
            group.create_dataset(name, data=value)
        elif isinstance(value, tuple | list | dict):
            below = group.create_group(name, track_order=isinstance(value, dict))
            if not (isinstance(value, dict) or hasattr(value, "_fields")):
                below.attrs["length"] = len(value)
            for key, item in integrity.members(value).items():
                self._put(below, key, item)
        elif value is not None:
            group.attrs[name] = value


@contextlib.contextmanager
def create(
    path: Path | str, kind: str, provenance: Provenance | Callable[[], Provenance] | None = None
) -> Iterator[Writer]:
    """Write a file of the given kind piece by piece. It appears under its name only when it is complete."""
    # File locks fail on NFS and Lustre, and each file has one writer anyway.
    options = {"locking": False, "libver": ("v108", "v110"), "alignment_threshold": _MAPPED_BYTES}
    with atomic(path) as partial, h5py.File(partial, "w", alignment_interval=64, **options) as file:
        writer = Writer(file)
        yield writer
        provenance = provenance() if callable(provenance) else provenance
        file.attrs.update((provenance or Provenance({}, None, {})).attributes(kind))
        file.attrs["kind"] = kind
        file.attrs["checksum"] = writer.digest.hexdigest()


class Reader:
    """A stored file, open for reading. Arrays stay valid after it is closed."""

    def __init__(self, path: Path | str, kind: str | None = None) -> None:
        self.path = Path(path)
        try:
            if kind in integrity.CHECKED:
                integrity.check_heaps(self.path)
            self.file = h5py.File(path, "r", locking=False)
            self.attributes = dict(self.file.attrs)
        except (OSError, KeyError, RuntimeError) as error:
            raise InputError(f"{path}: cannot be read as HDF5 ({error}); copy it again, or make it anew") from None
        self.kind = self.attributes.get("kind")
        if self.kind is None or kind not in (None, self.kind):
            raise InputError(f"{path}: holds {self.kind or 'other data'}, but {kind} is needed; check the file's name")
        self.migrations = versions.migrations(path, self.kind, self.attributes.get("format_version"))

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.file.close()
        if (
            self.kind in integrity.CHECKED
            and isinstance(error, Exception)
            and not isinstance(error, InputError | MemoryError)
        ):
            raise integrity.damaged(self.path, error)  # wiped bytes make HDF5 raise errors of every type

    def confirm(self, values: Mapping[str, Any], packed: Iterable[np.ndarray] = ()) -> None:
        """Raise an InputError unless these are all that was written, in its order."""
        digest = xxhash.xxh3_64()
        for name, value in values.items():
            integrity.add_value(digest, name, value)
        for array in packed:
            digest.update(array.data)
        if digest.hexdigest() != self.attributes["checksum"]:
            raise integrity.damaged(self.path, "its values do not match its checksum")

    def __len__(self) -> int:
        """The number of bricks, for a file that holds `bricks/0`, `bricks/1` and so on."""
        return len(self.file.get("bricks", ()))

    @property
    def provenance(self) -> Provenance:
        attrs = self.attributes
        seed = int(attrs["seed"]) if "seed" in attrs else None
        settings = json.loads(attrs["settings"])
        for step in (step for step in self.migrations if "settings" in step):
            step["settings"](settings, settings)
        return Provenance(settings, seed, json.loads(attrs["inputs"]))

    def get(self, name: str, hint: Any) -> Any:
        """The value stored under `name`, rebuilt as `hint`; None if nothing is stored there."""
        folder, _, leaf = name.rpartition("/")
        group = self.file.get(folder or "/")
        value: Any = None if group is None else self._plain(group, leaf)
        if name == self.kind and name in integrity.CHECKED:
            self.confirm({name: _in_order(value, self.attributes.get("fields", versions.FIELDS_OF_VERSION_1).split())})
        for step in (step for step in self.migrations if leaf in step and value is not None):
            step[leaf](value, dict(self.provenance.settings))
        return _typed(value, hint)

    def brick(self, index: int, name: str, hint: type[T]) -> T:
        return self.get(f"bricks/{index}/{name}", hint)

    def rows(self, name: str, rows: slice | np.ndarray) -> np.ndarray:
        """A run of a column's rows, or some ascending ones, without holding the others."""
        column = self.file[name]
        if column.chunks is None:
            return self._array(column.id)[rows]
        if isinstance(rows, slice):
            return np.asarray(column[rows])
        parts = np.split(rows, np.flatnonzero(np.diff(rows // _CHUNK_ROWS)) + 1) if len(rows) else []
        return np.concatenate([column[:0], *(column[own[0] : own[-1] + 1][own - own[0]] for own in parts)])

    def _plain(self, group: h5py.Group, name: str) -> Any:
        if not group.id.links.exists(name.encode()):
            return group.attrs.get(name)
        node = h5py.h5o.open(group.id, name.encode())
        if isinstance(node, h5py.h5d.DatasetID):
            return self._array(node)
        below = h5py.Group(node)
        values = {key: self._plain(below, key) for key in below} | dict(below.attrs)
        is_list = isinstance(values.get("length"), np.integer)
        return [values.get(str(index)) for index in range(values["length"])] if is_list else values

    def _array(self, dataset: h5py.h5d.DatasetID) -> np.ndarray:
        offset, size = dataset.get_offset(), dataset.get_storage_size()
        if offset is None or size < _MAPPED_BYTES:
            array = np.empty(dataset.shape, dataset.dtype)
            dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
            return array
        # One map for each array, so that its pages are given back as soon as the array is dropped.
        lead = offset % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(self.file.id.get_vfd_handle(), lead + size, access=mmap.ACCESS_COPY, offset=offset - lead)
        return np.ndarray(dataset.shape, dataset.dtype, pages, lead)


def _in_order(value: Any, order: list[str], path: str = "") -> Any:
    """HDF5 forgets the order of a tuple's fields, on which the checksum depends. `order` has their paths or names."""
    if not isinstance(value, dict):
        return [_in_order(item, order, path) for item in value] if isinstance(value, list) else value
    keys = sorted(value, key=lambda key: order.index(f"{path}/{key}" if f"{path}/{key}" in order else key))
    return {key: _in_order(value[key], order, f"{path}/{key}") for key in keys}


def _fields(value: Any, path: str = "") -> Iterator[str]:
    for key, item in integrity.members(value).items() if isinstance(value, tuple | list | dict) else ():
        below = path if key.isdecimal() else f"{path}/{key}"
        yield from (below, *_fields(item, below))


def _typed(value: Any, hint: Any) -> Any:
    if isinstance(value, versions.Bundled):
        return load(*value, hint)
    if not isinstance(value, dict | list):
        return value.item() if isinstance(value, np.generic) else value
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (option for option in get_args(hint) if option is not NoneType)
    inner = [argument for argument in get_args(hint) if argument is not Ellipsis]
    if isinstance(value, list):
        return get_origin(hint)(_typed(item, inner[index % len(inner)]) for index, item in enumerate(value))
    if get_origin(hint) is dict:
        return {inner[0](key): _typed(item, inner[1]) for key, item in value.items()}
    return hint(**{field: _typed(value.get(field), each) for field, each in _hints(hint).items()})


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """A JSON result, without its record of what it was made from."""
    content = json.loads(path.read_bytes())
    for step in versions.migrations(path, kind, content.get("format_version")):
        step[kind](content, content["settings"])
    record = Provenance({}, None, {}).record(kind)
    return {key: value for key, value in content.items() if key not in record}


def save(path: Path | str, kind: str, value: Any, provenance: Provenance | None = None) -> None:
    """Write a file that holds one value, under the name of its kind."""
    with create(path, kind, provenance) as writer:
        writer.put(kind, value)
        writer.file.attrs["fields"] = " ".join(dict.fromkeys(_fields(value))) if kind in integrity.CHECKED else ""


def load(path: Path | str, kind: str, hint: type[T]) -> T:
    """The value that `save` wrote."""
    with Reader(path, kind) as reader:
        return reader.get(kind, hint)


def checksum(path: Path | str) -> str:
    """XXH3 of a file's bytes, as `xxhsum -H3` gives it."""
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def recorded_checksum(path: Path | str) -> str:
    """The checksum of its values that `create` left in a file, which spares reading it all; else `checksum`."""
    if h5py.is_hdf5(path):
        with contextlib.suppress(OSError, KeyError), h5py.File(path, "r", locking=False) as file:
            return str(file.attrs["checksum"])
    return checksum(path)
