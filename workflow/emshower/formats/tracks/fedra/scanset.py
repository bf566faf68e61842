"""The plates in `set.root`. uproot returns an empty object for it, so its bytes are walked by ROOT's byte counts."""

import math
import struct
from pathlib import Path

from emshower.data.errors import InputError
from emshower.formats.tables.root import open_root
from emshower.formats.tracks.fedra.plate import Plate, affine, is_sound

_LAYER_VERSION = 5
_PLAIN_LAYER = 236  # bytes of a layer whose correction map is empty
_HEADER = 6  # a byte count and a class version
_TOBJECT = 10
_NEW_CLASS = b"\xff\xff\xff\xff"
_REMEDY = "set input.fedra.alignment=aff to use the aff.par files"


def _end(data: bytes, start: int) -> int:
    return int(start + 4 + (struct.unpack_from(">I", data, start)[0] & 0x3FFFFFFF))


def _layer(path: Path, data: bytes, start: int) -> tuple[int, Plate]:
    version, number, z, shrinkage = struct.unpack_from(">4xH10xif32xf", data, start)
    if version != _LAYER_VERSION:
        raise InputError(f"{path}: holds EdbLayer version {version}, and only {_LAYER_VERSION} can be read; {_REMEDY}")
    position, slope = (affine(*struct.unpack_from(">6f", data, start + offset)) for offset in (76, 116))
    if not (is_sound(position) and is_sound(slope) and math.isfinite(z) and 0 < shrinkage < math.inf):
        raise InputError(f"{path}: plate {number} has an impossible alignment; align it again, or {_REMEDY}")
    return number, Plate(z, position, shrinkage, slope)


def walk_set(path: Path, data: bytes, notes: list[str]) -> dict[int, Plate]:
    brick = _end(data, _HEADER)  # past the set's name
    array = _end(data, brick + _HEADER)  # past the brick's own layer
    name = array + _HEADER + _TOBJECT
    sizes = name + 1 + data[name]
    (count,) = struct.unpack_from(">i", data, sizes)
    plates, mapped, start = {}, False, sizes + 8
    for _ in range(count):
        end = _end(data, start)
        if end > start + 4:  # an empty slot is one word of zeros
            new_class = data[start + 4 : start + 8] == _NEW_CLASS
            layer = (data.index(b"\0", start + 8) + 1 if new_class else start + 8) + _HEADER
            number, plates[number] = _layer(path, data, layer)
            mapped |= _end(data, layer) - layer > _PLAIN_LAYER
        start = end
    if start != _end(data, array):
        raise InputError(f"{path}: its scan set has an unknown layout; {_REMEDY}")
    if mapped:
        notes.append(f"{path.name} holds local correction maps, which are not applied.")
    return plates


def read_set(path: Path, notes: list[str]) -> dict[int, Plate]:
    with open_root(path) as file:
        if "set" not in file:
            raise InputError(f"{path}: holds no scan set; {_REMEDY}")
        chunk, _ = file.key("set").get_uncompressed_chunk_cursor()
        return walk_set(path, bytes(chunk.raw_data), notes)
