"""A large brick on disk, such that the tracks of any window can be read without the rest.

Each piece of the input becomes one block, sorted by square cell. A track is its coordinates and its place in the
piece, so its row has 64 bits at the cost of 32. Where z takes few values, as it does if each film has one, the spare
bits of the place say which. Nothing about the brick need be known before it is written.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64, U32, Mask
from emshower.data.tiles import Tiling, Window
from emshower.data.tracks import Tracks
from emshower.formats import store
from emshower.formats.integrity import damaged
from emshower.formats.tracks.stream import PIECE_ROWS, Piece

KIND = "cells"
CELL = 512.0  # um
_AXIS_BITS, _PLACE_BITS = 20, 22  # 2^20 cells span 500 m
_PLACES = (1 << _PLACE_BITS) - 1
_SAMPLE = 1 << 21  # tracks at most, and at least half as many
_BATCH = 1 << 15  # tracks that are handed over together, and stay in the cache
assert PIECE_ROWS <= 1 << _PLACE_BITS


class Blocks(NamedTuple):
    first_row: I64
    offset: I64  # in bytes, of the block's tracks
    has_chi2: Mask
    bounds: F64  # shape (blocks, 3, 2): the least and the most x, y and z


class Contents(NamedTuple):
    tiling: Tiling
    blocks: Blocks
    tracks: int
    rows: int
    number: int  # the brick's
    detector: str


def _cell(position: F32 | F64) -> I64:
    middle = 1 << _AXIS_BITS - 1
    return np.clip(np.floor(position * (1 / CELL)), -middle, middle - 1).astype(np.int64) + middle


class EvenSample:
    """Every n-th of the tracks that are added, with n doubling as they come."""

    def __init__(self) -> None:
        self.parts: list[F32] = []  # a row for each coordinate
        self.step, self.count = 1, 0

    def add(self, tracks: Tracks) -> None:
        while self.count + len(tracks.x) > self.step * _SAMPLE:
            self.parts, self.step = [np.hstack(self.parts)[:, ::2].copy()] if self.parts else [], 2 * self.step
        self.parts.append(np.stack([column[-self.count % self.step :: self.step] for column in tracks[:5]]))
        self.count += len(tracks.x)

    def tracks(self) -> Tracks:
        return Tracks(*np.hstack(self.parts))


class Block(NamedTuple):
    """A piece, by cell."""

    tracks: F32  # a row for each: x, y, tx, ty, perhaps chi2, z if there are no `levels`, and the bits of its place
    levels: F32  # the values that z takes
    cell: I64  # those that hold a track
    start: I64  # of each, and the end of the last


def _levels(z: F32) -> tuple[F32, U32] | None:
    """The values of z, and which one each track has; None if they are too many, or too rare or close to look up."""
    levels = np.unique(z[::64])
    if len(levels) > 1 << 32 - _PLACE_BITS:
        return None
    scale, table = np.float32((2**16 - 2) / max(float(np.ptp(levels)), 1.0)), np.zeros(2**16, np.uint32)
    table[((levels - levels[0]) * scale).astype(np.intp)] = np.arange(len(levels))
    level = table.take(((z - levels[0]) * scale).astype(np.intp), mode="clip")
    return (levels, level) if np.array_equal(levels.take(level), z) else None


def sorted_block(piece: Piece) -> Block:
    x, y, z, tx, ty, chi2 = piece.tracks
    across, line = _cell(x), _cell(y)
    # numpy sorts integers of up to 16 bits in linear time.
    order = np.lexsort([(cell - cell.min()).astype(np.min_scalar_type(np.ptp(cell))) for cell in (across, line)])
    levels, level = _levels(z) or (z[:0], np.uint32(0))
    place = (piece.places().astype(np.uint32) | level << _PLACE_BITS).view(np.float32)
    columns = (x, y, tx, ty, chi2, None if len(levels) else z, place)
    records = np.stack([column for column in columns if column is not None], axis=1)
    cells = (line << _AXIS_BITS | across).take(order)
    starts = np.r_[0, np.flatnonzero(cells[1:] != cells[:-1]) + 1]
    return Block(records.take(order, axis=0), levels, cells[starts], np.append(starts, len(cells)))


class CellWriter:
    def __init__(self, writer: store.Writer) -> None:
        self.writer, self.sample = writer, EvenSample()
        self.table: list[tuple[int, int, bool, list[tuple[float, float]]]] = []

    def add(self, piece: Piece, block: Block) -> None:
        name, tracks = f"blocks/{len(self.table)}", piece.tracks
        self.writer.put(name, block)
        offset = self.writer.file[f"{name}/tracks"].id.get_offset()
        bounds = [(float(column.min()), float(column.max())) for column in tracks[:3]]
        self.table.append((piece.first, offset, tracks.chi2 is not None, bounds))
        self.sample.add(tracks)

    def blocks(self) -> Blocks:
        return Blocks._make(map(np.array, zip(*self.table, strict=True)))


class Cells:
    """The reader of such a file."""

    def __init__(self, reader: store.Reader, contents: Contents) -> None:
        self.reader, self.contents = reader, contents

    def around(self, window: Window, pad: float = 0) -> Iterator[tuple[Tracks, I64]]:
        """Batches of tracks with their rows, among which are all that lie within `pad` of the window.

        A batch's columns are overwritten by the next one's.
        """
        blocks, box = self.contents.blocks, np.reshape(window.grown(pad + 1)[:4], (2, 2))
        drift = np.array([window.tx, window.ty])[:, None] * (blocks.bounds[:, None, 2] - window.z)
        low = np.maximum(box[:, 0] + drift.min(axis=2), blocks.bounds[:, :2, 0])
        high = np.minimum(box[:, 1] + drift.max(axis=2), blocks.bounds[:, :2, 1])
        with self.reader.path.open("rb", buffering=0) as file:
            for block in np.flatnonzero((low <= high).all(axis=1)).tolist():
                levels = self.reader.file[f"blocks/{block}/levels"][:]
                for records in self._records(file.fileno(), block, _cell(low[block]), _cell(high[block])):
                    x, y, tx, ty, *more, bits = records.T
                    place = bits.view(np.uint32).astype(np.int64)
                    z = levels.take(place >> _PLACE_BITS) if len(levels) else more[-1]
                    chi2 = more[0] if blocks.has_chi2.all() else None
                    yield Tracks(x, y, z, tx, ty, chi2), blocks.first_row[block] + (place & _PLACES)

    def _records(self, descriptor: int, block: int, low: I64, high: I64) -> Iterator[F32]:
        """A line of cells along x lies together. It is read, not mapped, so that it counts as no job's memory."""
        group, blocks = self.reader.file[f"blocks/{block}"], self.contents.blocks
        cell, start, size = group["cell"][:], group["start"][:], 4 * group["tracks"].shape[1]
        lines = cell[slice(*np.searchsorted(cell, [low[1] << _AXIS_BITS, high[1] + 1 << _AXIS_BITS]))] >> _AXIS_BITS
        lines = lines[np.diff(lines, prepend=-1) > 0] << _AXIS_BITS
        first, last = (
            start[np.searchsorted(cell, lines | low[0])],
            start[np.searchsorted(cell, lines | high[0], "right")],
        )
        batch, buffer = (np.cumsum(last - first) - 1) // _BATCH, np.empty(0, np.uint8)
        for own in np.split(np.arange(len(lines)), np.flatnonzero(np.diff(batch)) + 1):
            ends = np.cumsum(last[own] - first[own]) * size
            if len(own) and ends[-1] > len(buffer):
                buffer = np.empty(ends[-1], np.uint8)
            for a, b, end in zip(first[own].tolist(), last[own].tolist(), ends.tolist(), strict=True):
                line = buffer[end - (b - a) * size : end]
                if os.preadv(descriptor, [line.data], int(blocks.offset[block]) + a * size) < len(line):
                    raise damaged(self.reader.path, "it ends too soon")
            yield buffer[: ends.max(initial=0)].view(np.float32).reshape(-1, size // 4)


def read_contents(path: Path) -> Contents | None:
    """None for the file of a sample that was read whole."""
    with store.Reader(path, KIND) as reader:
        contents: Contents | None = reader.get("contents", Contents)
        return contents
