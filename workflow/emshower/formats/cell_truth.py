"""The truth of a large brick, kept in its file of cells: compressed columns with an entry for each input row."""

from collections.abc import Iterator

import numpy as np

from emshower.data.arrays import I64, Mask
from emshower.data.tracks import BACKGROUND, Truth
from emshower.formats import store
from emshower.formats.tracks.stream import Piece, Stream, is_truth

_COLUMNS = {"shower": np.int64, "event": np.int32}
_BLOCK_ROWS = 1 << 22


class TruthWriter:
    def __init__(self, writer: store.Writer) -> None:
        self.writer = writer
        self.ids: set[int] = set()

    def add(self, piece: Piece) -> None:
        if piece.shower is not None:
            self.ids.update(piece.shower[:1].tolist(), piece.shower[1:][piece.shower[1:] != piece.shower[:-1]].tolist())
        for name, dtype in _COLUMNS.items():
            if (labels := getattr(piece, name)) is not None:
                every = np.full(piece.rows, BACKGROUND, dtype)
                every[slice(None) if piece.kept is None else piece.kept] = labels
                self.writer.put_rows(f"labels/{name}", piece.first, every, BACKGROUND)
        if piece.shower is not None:
            cut = np.full(piece.rows, piece.kept is not None, np.uint8)
            cut[piece.places()] = 0
            self.writer.put_rows("labels/cut", piece.first, cut, 0)

    def finish(self, stream: Stream, rows: int) -> None:
        """What is stored as the truth's `shower` is the file's id of each shower."""
        if not self.ids or not is_truth(stream, min(self.ids), max(self.ids)):
            return
        self.writer.put_rows("labels/shower", rows, np.empty(0, np.int64), BACKGROUND)
        self.writer.put_rows("labels/cut", rows, np.empty(0, np.uint8), 0)
        ids, origins = np.array(sorted(each for each in self.ids if each >= 0), np.int64), stream.origins
        if origins is not None and (highest := ids.max(initial=-1)) >= len(origins.x):
            stream.notes.append(
                f"showers/ is not used: it has {len(origins.x)} rows, and tracks/shower reaches {highest}."
            )
            origins = None
        ids, events = (ids, None) if origins is None else (np.arange(len(origins.x)), stream.events)
        self.writer.put("truth", {"shower": ids, "origins": origins, "events": events})


def truth_at(reader: store.Reader, rows: slice | I64) -> Truth | None:
    """The truth of a run of rows or of some ascending ones, with all the brick's origins and events."""
    truth: Truth | None = reader.get("truth", Truth)
    if truth is None:
        return None
    shower = reader.rows("labels/shower", rows)
    shower[shower >= 0] = np.searchsorted(truth.shower, shower[shower >= 0])
    events = truth.events and truth.events._replace(of_track=reader.rows("labels/event", rows))
    return Truth(shower.astype(np.int32), truth.origins, events)


def used_rows(reader: store.Reader, rows: slice) -> Mask:
    """Which of a run of rows with truth were not cut."""
    return np.equal(reader.rows("labels/cut", rows), 0)


def blocks_of(rows: int) -> Iterator[slice]:
    return (slice(start, min(start + _BLOCK_ROWS, rows)) for start in range(0, rows, _BLOCK_ROWS))
