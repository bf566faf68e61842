"""What kind of file a path holds, and one-line errors for files that cannot be read."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from emshower.data.errors import InputError

MOST_AT_ONCE = 2**31 - 1  # rows; a brick in memory numbers its tracks in 32 bits
_KINDS = {b"\x89HDF\r\n\x1a\n": "hdf5", b"root\0": "root", b"PAR1": "parquet"}
_FOREIGN = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a zip archive or a spreadsheet; unpack it, or save it as CSV",
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 or UTF-32 text; save it in the UTF-8 encoding",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "is compressed, but not with gzip; unpack it",
    (b"version https://git-lfs",): "is a Git LFS pointer; fetch the data with `git lfs pull`",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "is a web page, not data; download the file again",
}


@contextmanager
def readable(path: Path | str, what: str) -> Iterator[None]:
    """Report any failure to read `path` in one line. Damaged bytes make the libraries raise errors of every type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: reading {what} needs the package {error.name}; install it") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{path}: cannot be read as {what} ({cause}); if it is truncated, copy it again") from error


def is_gzip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    """The file's contents, unpacked if it is gzipped."""
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


def file_kind(path: Path) -> str:
    """`hdf5`, `root`, `parquet` or `text`, by the file's first bytes and never by its name."""
    with readable(path, "a data file"), open_bytes(path) as stream:
        head = stream.read(4096)
    if not head.strip():
        raise InputError(f"{path}: the file is empty; export or copy it again")
    for magic, kind in _KINDS.items():
        if head.startswith(magic):
            if kind != "hdf5" and is_gzip(path):
                raise InputError(f"{path}: is a gzipped {kind} file; unpack it")
            return kind
    for magics, complaint in _FOREIGN.items():
        if head.startswith(magics):
            raise InputError(f"{path}: {complaint}")
    if b"\0" in head:
        raise InputError(f"{path}: is not HDF5, ROOT, Parquet or UTF-8 text; convert it to one of them")
    return "text"


def check_rows(source: Path | str, rows: int, limit: int) -> None:
    """Refuse a source with too many rows. `rows` may be a count so far."""
    if rows > limit == MOST_AT_ONCE:
        raise InputError(
            f"{source}: holds more than {limit:,} rows, which cannot be held at once; give each brick its own "
            "file, and let `emshower run` reconstruct it in tiles"
        )
    if rows > limit:
        raise InputError(f"{source}: holds more than {limit:,} rows; split it, or raise limits.rows")
