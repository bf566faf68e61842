"""The plates in `set.root`. uproot returns an empty object for it, so its bytes are walked by ROOT's byte counts."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emshower.data.errors import InputError
from emshower.formats.tables.root import open_root
from emshower.formats.tracks.fedra.plate import CorrectionMap, Plate, affine, is_sound

_LAYER_VERSION = 5
_DZ, _MAP = 140, 148  # where a layer has its shift along z, and its correction map
_HEADER = 6  # a byte count and a class version
_TOBJECT = 10
_NEW_CLASS = b"\xff\xff\xff\xff"
_REMEDY = "set input.fedra.alignment=aff to use the aff.par files"


def _end(data: bytes, start: int) -> int:
    return int(start + 4 + (struct.unpack_from(">I", data, start)[0] & 0x3FFFFFFF))


def _pointed_at(path: Path, data: bytes, start: int, count: int, end: int) -> Iterator[int | None]:
    """Where each of `count` objects begins, which were written through pointers; None for a null pointer."""
    for _ in range(count):
        following, new_class = _end(data, start), data[start + 4 : start + 8] == _NEW_CLASS
        yield None if following == start + 4 else data.index(b"\0", start + 8) + 1 if new_class else start + 8
        start = following
    if start != end:
        raise InputError(f"{path}: its scan set has an unknown layout; {_REMEDY}")


def _layer(path: Path, data: bytes, start: int) -> tuple[int, Plate]:
    version, number, z, shrinkage = struct.unpack_from(">4xH10xif32xf", data, start)
    if version != _LAYER_VERSION:
        raise InputError(f"{path}: holds EdbLayer version {version}, and only {_LAYER_VERSION} can be read; {_REMEDY}")
    position, slope = (affine(*struct.unpack_from(">6f", data, start + offset)) for offset in (76, 116))
    if not (is_sound(position) and is_sound(slope) and math.isfinite(z) and 0 < shrinkage < math.inf):
        raise InputError(f"{path}: plate {number} has an impossible alignment; align it again, or {_REMEDY}")
    return number, Plate(z, position, shrinkage, slope)


def _correction_map(path: Path, data: bytes, layer: int) -> CorrectionMap | None:
    """A map is a grid's description, two counts, and a layer for each cell. Each array begins with its length."""
    grid = layer + _MAP + 2 * _HEADER
    nx, ny, x, y, width, height = struct.unpack_from(">4x2i4x2f16x2f", data, grid + _HEADER + _TOBJECT)
    if not nx * ny:
        return None
    per_cell, count = struct.unpack_from(">2i", data, _end(data, grid))
    starts = list(_pointed_at(path, data, _end(data, grid) + 8, count, _end(data, layer)))[::per_cell]
    cells = [_layer(path, data, start)[1] if start else Plate(0, np.eye(3), 1, np.eye(3)) for start in starts]
    dz = np.array([struct.unpack_from(">f", data, start + _DZ)[0] if start else 0.0 for start in starts])
    position, slope = np.array([(cell.position, cell.whole_slope()) for cell in cells]).swapaxes(0, 1)
    return CorrectionMap(np.array([x, y]), np.array([width, height]), (nx, ny), position, slope, dz)


def walk_set(path: Path, data: bytes) -> dict[int, Plate]:
    """The plates by their numbers, in the set's order."""
    brick = _end(data, _HEADER)  # past the set's name
    array = _end(data, brick + _HEADER)  # past the brick's own layer
    name = array + _HEADER + _TOBJECT
    sizes = name + 1 + data[name]
    (count,) = struct.unpack_from(">i", data, sizes)
    plates = {}
    for start in filter(None, _pointed_at(path, data, sizes + 8, count, _end(data, array))):
        number, plate = _layer(path, data, start + _HEADER)
        plates[number] = plate._replace(local=_correction_map(path, data, start + _HEADER))
    return plates


def read_set(path: Path) -> dict[int, Plate]:
    with open_root(path) as file:
        if "set" not in file:
            raise InputError(f"{path}: holds no scan set; {_REMEDY}")
        chunk, _ = file.key("set").get_uncompressed_chunk_cursor()
        return walk_set(path, bytes(chunk.raw_data))
