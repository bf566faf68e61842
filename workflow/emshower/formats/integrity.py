"""The checksum of a stored file's values, and the damage that must be noticed before HDF5 meets it."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from emshower.data.errors import InputError

# Files that are shared and kept for years, and small enough to be checked whenever they are read.
CHECKED = (
    "track_model",
    "shower_model",
    "more_models",
    "identity",
    "network",
    "joiner",
    "library",
    "calorimeter_library",
)


def damaged(path: object, cause: object) -> InputError:
    return InputError(f"{path}: the file is damaged ({cause}); copy it again, or make it anew")


def add_value(digest: xxhash.xxh3_64, name: str, value: Any) -> None:
    """Add a name and what stands under it, in the order in which it is written."""
    if value is None:
        return
    digest.update(name.encode())
    if isinstance(value, np.ndarray):
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    elif isinstance(value, tuple | list | dict):
        for key, item in members(value).items():
            add_value(digest, key, item)
    else:
        digest.update(str(value).encode())


def members(value: Any) -> dict[str, Any]:
    fields = value._asdict() if hasattr(value, "_asdict") else value
    return {str(key): item for key, item in (fields.items() if isinstance(fields, dict) else enumerate(fields))}


def check_heaps(path: Path) -> None:
    """HDF5 keeps text in "global heaps" that have no checksum, and walks for ever through one with a zeroed entry."""
    content = path.read_bytes()
    for heap in re.finditer(rb"GCOL\x01\0\0\0(.{8})", content, re.DOTALL):
        at, end = heap.end(), min(heap.start() + int.from_bytes(heap[1], "little"), len(content))
        while at + 16 <= end:
            number, size = struct.unpack_from("<H6xQ", content, at)
            if not (number or size):
                raise damaged(path, "part of its text is wiped")
            at += 16 + -(-size // 8) * 8 if number else size  # entry 0 is the free space, whose size has its header
