"""The files that make up one film. Their names tell how they arose, but only their couples tell what they repeat."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F64, I64, Mask
from emshower.data.errors import InputError
from emshower.formats.sources import CoupleFile
from emshower.formats.tables.table import SLAB_ROWS, Columns
from emshower.formats.tracks.fedra.alignment import WHOLE
from emshower.formats.tracks.fedra.couples import couple_chunks
from emshower.formats.tracks.fedra.cut import Cut

PLACE = ("s.eX", "s.eY", "s.eTX", "s.eTY")
MERGED = "merged"
REPEATED, RELINKED, RENAMED = (
    "a file that is read holds their couples",
    "a file that is read covers their area",
    "their films have files with FEDRA's own names",
)
_PROBES = 1 << 14  # couples at the head of a file that stand for it
_WITHIN = 0.75  # of an area; neighbouring cells share at most 0.4
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that it loses no bit

Part = list[CoupleFile]  # one tree, in as many files as ROOT needed


class _Seen(NamedTuple):
    keys: NDArray[np.uint64]
    box: F64  # rows of x and y: the least, and the most


def _seen(couples: Columns, rows: Mask | I64 | slice = slice(None)) -> _Seen:
    """A couple's key is made of the bits of its position and slopes, which a copy keeps."""
    columns = [couples[name][rows].astype(np.float32) for name in PLACE]
    x, y, tx, ty = (column.view(np.uint32).astype(np.uint64) for column in columns)
    box = [[each.min(initial=np.inf), each.max(initial=-np.inf)] for each in columns[:2]]
    return _Seen((x << 32 | y) * _MIXER ^ (tx << 32 | ty), np.array(box, np.float64).T)


def _among(keys: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> Mask:
    return np.equal(ordered.take(np.searchsorted(ordered, keys), mode="clip"), keys) & bool(len(ordered))


def _share(boxes: F64, others: F64) -> F64:
    """How much of each of the first areas lies within the second."""
    common = np.minimum(boxes[..., 1, :], others[..., 1, :]) - np.maximum(boxes[..., 0, :], others[..., 0, :])
    return np.asarray(np.prod(np.maximum(common + 1, 0) / (boxes[..., 1, :] - boxes[..., 0, :] + 1), axis=-1))


def _head(part: Part, cut: Cut) -> _Seen:
    couples = next(couple_chunks(part[0].path, {*PLACE, *cut.fields}, [], _PROBES))
    passed = cut.passed(couples, len(couples["s.eX"]))
    return _seen(couples, passed if passed.any() else slice(None))


def _compared(whole: Part, heads: Sequence[_Seen]) -> tuple[F64, list[float]]:
    """The area of a film's main file, and the share of each head's couples that it holds."""
    keys = np.concatenate([head.keys for head in heads])
    held, boxes = np.zeros(len(keys), bool), []
    for couples in (chunk for file in whole for chunk in couple_chunks(file.path, PLACE, [], 8 * SLAB_ROWS)):
        own = _seen(couples)
        held |= _among(keys, np.sort(own.keys))
        boxes.append(own.box)
    shares = [float(each.mean()) for each in np.split(held, np.cumsum([len(head.keys) for head in heads[:-1]]))]
    return np.array([np.min(boxes, axis=0)[0], np.max(boxes, axis=0)[1]]), shares


def _trees(files: Iterable[CoupleFile], left_out: dict[str, list[Path]]) -> list[Part]:
    """A merged file comes first, then the whole film's, then fragments and cells."""
    parts = [list(part) for _, part in itertools.groupby(sorted(files), lambda file: file[:4])]
    parts.sort(key=lambda part: (part[0].tag != MERGED, part[0].scan, part[0].fragment))
    usual = [part for part in parts if part[0].tag in ("", MERGED)] or parts
    distinct = {part[0].path.resolve(): part for part in reversed(usual)}
    for part in parts:
        if distinct.get(part[0].path.resolve()) is not part:
            left_out.setdefault(REPEATED if part in usual else RENAMED, []).extend(file.path for file in part)
    return [part for part in usual if distinct[part[0].path.resolve()] is part]


def film_parts(files: Iterable[CoupleFile], cut: Cut, left_out: dict[str, list[Path]]) -> list[Part]:
    """Which of a film's files, none of them empty, are read. The others are entered in `left_out`, by the reason."""
    parts = _trees(files, left_out)
    first = parts[0][0]
    if all(part[0].fragment >= 0 and part[0].scan == first.scan for part in parts) or len(parts) == 1:
        return parts
    heads, is_whole = [_head(part, cut) for part in parts], first.tag == MERGED or first.scan.version == WHOLE
    boxes, shares = np.array([head.box for head in heads]), [0.0] * len(parts)
    if is_whole and first.fragment < 0:
        boxes[0], shares[1:] = _compared(parts[0], heads[1:])
    chosen = [0]
    for index, (file, *_) in list(enumerate(parts))[1:]:
        around = [chosen[k] for k in np.flatnonzero(_share(boxes[index], boxes[chosen]) > _WITHIN)]
        around = [k for k in around if file.fragment < 0 or parts[k][0].scan != file.scan]
        shared = shares[index] or any(np.isin(heads[index].keys, heads[k].keys).any() for k in around)
        if shares[index] < 1 and (shared or not around):
            chosen.append(index)
            continue
        for k in around if not shared else ():
            if parts[k][0].tag != MERGED and _share(boxes[k], boxes[index]) > _WITHIN:
                versions = f"{parts[k][0].scan.version}, {file.scan.version}"
                raise InputError(
                    f"{file.path}: covers the same area as {parts[k][0].path.name} with other couples (scan versions "
                    f"{versions}); set input.fedra.version to one, or move one of the files away"
                )
        left_out.setdefault(REPEATED if shared else RELINKED, []).extend(each.path for each in parts[index])
    return [parts[index] for index in chosen]


class Repeats:
    """The couples of a film's earlier parts. Their keys wait on disk, and come back only where areas overlap."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.stored: list[tuple[int, F64, int, int]] = []  # the part, its area, and the place and number of its keys

    def close(self) -> None:
        self.file.close()

    def _earlier(self, part: int, box: F64) -> Iterator[NDArray[np.uint64]]:
        for other, area, place, count in self.stored:
            if other != part and (area[0] <= box[1]).all() and (box[0] <= area[1]).all():
                self.file.seek(place)
                yield np.frombuffer(self.file.read(8 * count), np.uint64)

    def fresh(self, part: int, couples: Columns, rows: I64) -> I64:
        """Those of `rows` that no other part had."""
        if not len(rows):
            return rows
        keys, box = _seen(couples, rows)
        order, repeated = np.argsort(keys), np.zeros(len(rows), bool)
        for earlier in self._earlier(part, box):
            repeated[order] |= _among(keys[order], earlier)
        self.stored.append((part, box, self.file.seek(0, 2), len(keys)))
        self.file.write(keys[order].tobytes())
        return rows[~repeated]
