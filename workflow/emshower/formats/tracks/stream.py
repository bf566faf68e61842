"""A file's base tracks piece by piece, so that no more than one piece is in memory."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import I64, Ints, Mask
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, Brick, Events, Origins, Plates, Sample, Tracks, take_rows
from emshower.formats.files import MOST_AT_ONCE, check_rows
from emshower.formats.tables.table import Columns, joined, joined_chunks
from emshower.formats.tracks.bricks import split_bricks
from emshower.formats.tracks.units import check_units
from emshower.settings.reading import Region

PIECE_ROWS = 1 << 21


class Piece(NamedTuple):
    """`rows` rows of a file from row `first` on, in micrometres. The arrays have an entry for each of `tracks`."""

    first: int
    rows: int
    tracks: Tracks
    kept: I64 | None  # each track's place among the rows; None if no row was cut
    brick: Ints | None
    shower: Ints | None  # the file's own ids, BACKGROUND or UNNAMED
    event: Ints | None
    tags: Columns | None = None  # if asked for: the input's own names of each row, the cut ones included

    def places(self) -> I64:
        return np.arange(self.rows) if self.kept is None else self.kept


class Stream(NamedTuple):
    source: str
    format: str
    notes: list[str]  # complete once every piece has been read
    rows: int | None  # None if only reading tells
    pieces: Callable[[int], Iterator[Piece]]  # of at most so many rows; each call begins again
    scale: float = 1.0  # by which lengths are converted
    published: bool = False  # the layout has units of its own
    origins: Origins | None = None  # whose rows are the shower ids
    events: Events | None = None  # without `of_track`
    detector: str = ""  # the preset that the format belongs to, if any
    always_labelled: bool = False  # the format has shower ids even where there is no truth
    plates: Mapping[int, Plates] = {}  # by brick; complete once every piece has been read


def _inside(tracks: Tracks, region: Region) -> Mask:
    x_min, x_max, y_min, y_max = region
    return (tracks.x >= x_min) & (tracks.x < x_max) & (tracks.y >= y_min) & (tracks.y < y_max)


def _remark(source: str, region: Region, kept: int) -> str:
    where = "x {:g} to {:g}, y {:g} to {:g} um".format(*region)
    if not kept:
        raise InputError(f"{source}: no track lies in the region {where}; `emshower inspect` tells where they lie")
    return f"Only the {kept:,} tracks in the region {where} are used."


def stream_within(stream: Stream, region: Region | None) -> Stream:
    """The rows outside `region` are cut."""
    if region is None:
        return stream

    def pieces(rows: int) -> Iterator[Piece]:
        kept = 0
        for piece in stream.pieces(rows):
            index = np.flatnonzero(_inside(piece.tracks, region))
            kept += len(index)
            brick, shower, event = (None if each is None else each[index] for each in piece[4:7])
            places = index if piece.kept is None else piece.kept[index]
            yield Piece(piece.first, piece.rows, take_rows(piece.tracks, index), places, brick, shower, event)
        if (remark := _remark(stream.source, region, kept)) not in stream.notes:
            stream.notes.append(remark)

    return stream._replace(pieces=pieces)


def sample_within(source: str, sample: Sample, region: Region | None) -> Sample:
    """The same for a file that was read whole. A brick with no track there is left out."""
    if region is None:
        return sample
    bricks: list[Brick] = []
    for brick in sample.bricks:
        if len(index := np.flatnonzero(_inside(brick.tracks, region))):
            truth = brick.truth
            if truth is not None:
                events = truth.events and truth.events._replace(of_track=truth.events.of_track[index])
                truth = truth._replace(shower=truth.shower[index], events=events)
            rows = index if brick.rows is None else brick.rows[index]
            bricks.append(brick._replace(tracks=take_rows(brick.tracks, index), truth=truth, rows=rows))
    remark = _remark(source, region, sum(len(brick.tracks.x) for brick in bricks))
    return sample._replace(bricks=bricks, notes=[*sample.notes, remark])


def checked_pieces(stream: Stream, rows: int = PIECE_ROWS) -> Iterator[Piece]:
    """Wrong units are refused at the first piece that can show them, not after hours of reading."""
    checked = False
    for piece in stream.pieces(rows):
        if not checked and len(piece.tracks.x) > piece.rows // 2:
            check_units(stream.source, piece.tracks, stream.published)
            checked = True
        yield piece


def is_truth(stream: Stream, lowest: int, highest: int) -> bool:
    """Whether shower ids that span this range are truth. One value throughout is a program's default."""
    return lowest < highest or not stream.always_labelled


def joined_pieces(stream: Stream) -> Sample:
    """All the tracks of a stream in memory, without the truth of whole events."""
    parts: dict[str, list[Any]] = {name: [] for name in (*Tracks._fields, "row", "brick", "shower")}
    rows = tracks = 0
    tags: list[Columns] = []
    for piece in stream.pieces(PIECE_ROWS):
        rows, tracks = piece.first + piece.rows, tracks + len(piece.tracks.x)
        check_rows(stream.source, tracks, MOST_AT_ONCE)
        for name, values in zip(parts, (*piece.tracks, piece.first + piece.places(), *piece[4:6]), strict=True):
            parts[name].append(values)
        tags += [] if piece.tags is None else [piece.tags]
    if any(ids is not None for ids in parts["shower"]):  # a piece whose cells are all empty has no ids
        parts["shower"] = [
            np.full(len(x), BACKGROUND) if ids is None else ids
            for x, ids in zip(parts["x"], parts["shower"], strict=True)
        ]
    parts = {name: each for name, each in parts.items() if all(part is not None for part in each)}
    columns = joined(parts)
    row, numbers, shower = (columns.pop(name, None) for name in ("row", "brick", "shower"))
    if shower is not None and not is_truth(stream, shower.min(), shower.max()):
        shower = None
    origins = stream.origins if shower is not None and stream.origins and shower.max() < len(stream.origins.x) else None
    bricks = split_bricks(stream.source, Tracks(**columns), numbers, shower, origins, rows=row, plates=stream.plates)
    bricks = [brick._replace(detector=stream.detector) for brick in bricks]
    return Sample(bricks, rows, stream.format, stream.notes, joined_chunks(tags) if tags else None)
