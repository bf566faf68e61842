"""A large brick from its tracks to its showers in one process, for the Python interface. The rules share this out."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower import spooling
from emshower.data.models import Trained
from emshower.data.results import Reconstruction
from emshower.data.tiles import TileSummary, Tiling
from emshower.data.tracks import Brick, Tracks
from emshower.formats import cells, store
from emshower.formats.tracks.stream import Piece, Stream
from emshower.merging import Merged
from emshower.physics.compute.kernels import threads
from emshower.physics.tiles.coarse import films_of
from emshower.physics.tiles.planning import fits_whole
from emshower.settings import Settings
from emshower.steps import Products
from emshower.tiles import Tiler


class Tiled(NamedTuple):
    result: Reconstruction
    tiling: Tiling
    summaries: list[TileSummary]


def file_in_tiles(path: Path, models: Sequence[Trained], settings: Settings) -> Tiled | None:
    """None unless the file is one large brick, which is then never held. With a region, it is left to be read."""
    if settings.tiles.region:
        return None
    with spooling.large_stream(path, settings) as stream:
        return _in_tiles(stream, models, settings) if stream else None


def brick_in_tiles(brick: Brick, models: Sequence[Trained], settings: Settings) -> Tiled | None:
    """None if it is better reconstructed whole."""
    count = len(brick.tracks.x)
    if count <= settings.tiles.tracks or fits_whole(count, brick.tracks, settings.tiles):
        return None

    def pieces(rows: int) -> Iterator[Piece]:
        for first in range(0, count, rows):
            part = (None if own is None else np.asarray(own[first : first + rows], np.float32) for own in brick.tracks)
            yield Piece(first, min(rows, count - first), Tracks._make(part), None, None, None, None)

    return _in_tiles(Stream("tracks", "", [], count, pieces, published=True, detector=brick.detector), models, settings)


def without_cut_rows(stream: Stream) -> Stream:
    """A result in Python has an entry for each track of the brick, and none for a row that a quality cut removed."""

    def pieces(rows: int) -> Iterator[Piece]:
        first = 0
        for piece in stream.pieces(rows):
            yield Piece(first, len(piece.tracks.x), piece.tracks, None, piece.brick, None, None)
            first += len(piece.tracks.x)

    return stream._replace(pieces=pieces, origins=None, events=None)


def _in_tiles(stream: Stream, models: Sequence[Trained], settings: Settings) -> Tiled | None:
    stream = without_cut_rows(stream)
    with tempfile.TemporaryDirectory(prefix="emshower-") as folder:
        spool, tiles = Path(folder, "cells.h5"), Path(folder, "tiles.h5")
        try:
            with store.create(spool, cells.KIND) as writer:
                spooling.spool(stream, writer, settings.tiles, lambda _: None, threads())
        except spooling.ManyBricks:
            return None
        contents = cells.read_contents(spool)
        if contents is None or len(contents.tiling.boxes) == 1:
            return None
        window = Products(settings, brick=spooling.sample_window(spool, stream).bricks[0])
        films, alignment = films_of(window["stack"], window["alignment"]), window["alignment"]
        del window
        with store.Reader(spool) as reader, store.create(tiles, "tiles") as writer:
            tiler = Tiler(cells.Cells(reader, contents), films, models, settings)
            for number in range(len(contents.tiling.boxes)):
                writer.put(f"tiles/{number}", tiler.tile(number))
        with store.Reader(tiles) as reader:
            merged = Merged([reader], contents.rows)
            score, shower = np.empty(contents.rows, np.float32), np.empty(contents.rows, np.int32)
            for first, block in merged.tracks():
                rows = slice(first, first + len(block["score"]))
                score[rows], shower[rows] = block["score"], block["shower"]
    result = Reconstruction(score, shower, merged.showers, merged.verdict(alignment))
    return Tiled(result, contents.tiling, merged.summaries)
