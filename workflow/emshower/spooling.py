"""A brick that is too large to hold goes to disk by cell, and one window of it stands for the whole."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower.data.tiles import Tiling
from emshower.data.tracks import BACKGROUND, Brick, Sample, Tracks
from emshower.formats import store
from emshower.formats.cell_truth import TruthWriter, truth_at
from emshower.formats.cells import (
    KIND,
    Block,
    Cells,
    CellWriter,
    Contents,
    EvenSample,
    sorted_block,
)
from emshower.formats.sources import sample_files
from emshower.formats.tables.table import SLAB_ROWS
from emshower.formats.tracks import opened_stream, read_sample
from emshower.formats.tracks.stream import (
    PIECE_ROWS,
    Piece,
    Stream,
    checked_pieces,
    joined_pieces,
    sample_within,
    stream_within,
)
from emshower.formats.tracks.units import check_units
from emshower.physics.tiles.planning import fits_whole, plan_tiles
from emshower.physics.tiles.windows import in_row_order, in_window
from emshower.settings import Settings
from emshower.settings.reading import TileSettings

MOST_SORTING = 3  # pieces at once; reading and writing then set the pace


class ManyBricks(Exception):
    """Only a file with one brick is cut into tiles."""


def _is_large(stream: Stream, settings: TileSettings) -> bool:
    """Where only reading tells the number of rows, it is taken to be large."""
    return stream.rows is None or not fits_whole(stream.rows, next(stream.pieces(SLAB_ROWS)).tracks, settings)


def _brick_number(piece: Piece, so_far: int | None) -> int | None:
    if piece.brick is None or not len(piece.brick):
        return so_far
    number = int(piece.brick[0]) if so_far is None else so_far
    if (piece.brick != number).any():
        raise ManyBricks
    return number


def spool(
    stream: Stream, writer: store.Writer, settings: TileSettings, progress: Callable[[int], None], threads: int = 1
) -> bool:
    """Write the file of cells, with the brick's tiles. `progress` is told the number of rows read.

    Returns whether the file has too many rows to be held whole. If not, its sample window is all of it.
    """
    cells, truth, number, rows = CellWriter(writer), TruthWriter(writer), None, 0
    sorting: deque[tuple[Piece, Future[Block]]] = deque()

    def write(ahead: int) -> None:
        while len(sorting) > ahead:
            earliest, block = sorting.popleft()
            cells.add(earliest, block.result())

    with ThreadPoolExecutor(threads := min(threads, MOST_SORTING)) as pool:
        for piece in checked_pieces(stream):
            number = _brick_number(piece, number)
            if len(piece.tracks.x):
                sorting.append((piece, pool.submit(sorted_block, piece)))
            write(threads)
            truth.add(piece)
            progress(rows := piece.first + piece.rows)
        write(0)
    truth.finish(stream, rows)
    sample, count = cells.sample.tracks(), cells.sample.count
    check_units(stream.source, sample, stream.published)
    large = not fits_whole(rows, sample, settings)
    tiling = plan_tiles(sample, count if large else 1, settings)
    writer.put("contents", Contents(tiling, cells.blocks(), count, rows, number or 0, stream.detector))
    return large


def sample_window(path: Path, stream: Stream) -> Sample:
    """The window in which the films and a model are measured, as a sample whose other rows were cut."""
    with store.Reader(path, KIND) as reader:
        contents: Contents = reader.get("contents", Contents)
        window, notes = contents.tiling.sample, list(stream.notes)
        tracks, rows = in_row_order(*in_window(Cells(reader, contents).around(window), window))
        brick = Brick(tracks, truth_at(reader, rows), contents.number, rows, stream.detector)
        brick = brick._replace(plates=stream.plates.get(brick.number))
    if (tiles := len(contents.tiling.boxes)) > 1:
        notes.append(f"Reconstructed in {tiles:,} tiles. The films' alignment and the display are those of {window}.")
    return Sample([brick], contents.rows, stream.format, notes)


class Overview(NamedTuple):
    """A large brick, of which only the sample window is held."""

    rows: int
    tracks: int
    ranges: dict[str, tuple[float, float]]  # of each column
    labelled: int | None  # tracks of true showers
    tiling: Tiling
    window: Brick


def overview(stream: Stream, settings: TileSettings) -> Overview:
    """Reads the stream twice, and writes nothing."""
    sample, number, rows, labelled, has_chi2 = EvenSample(), None, 0, None, True
    ranges: dict[str, tuple[float, float]] = {}
    for piece in checked_pieces(stream):
        number, rows = _brick_number(piece, number), piece.first + piece.rows
        has_chi2 &= piece.tracks.chi2 is not None
        sample.add(piece.tracks)
        for name, column in piece.tracks._asdict().items():
            if column is not None and len(column):
                low, high = ranges.get(name, (np.inf, -np.inf))
                ranges[name] = min(low, column.min()), max(high, column.max())
        if piece.shower is not None:
            labelled = (labelled or 0) + int(np.count_nonzero(piece.shower != BACKGROUND))
    check_units(stream.source, sample.tracks(), stream.published)
    tiling = plan_tiles(sample.tracks(), sample.count, settings)
    pieces = (
        piece if has_chi2 else piece._replace(tracks=Tracks(*piece.tracks[:5])) for piece in stream.pieces(PIECE_ROWS)
    )
    tracks, _ = in_window(((piece.tracks, piece.places()) for piece in pieces), tiling.sample)
    if stream.always_labelled and labelled in (0, sample.count):
        labelled = None
    window = Brick(tracks, None, number or 0, None, stream.detector, stream.plates.get(number or 0))
    return Overview(rows, sample.count, ranges, labelled, tiling, window)


@contextmanager
def large_stream(path: Path, settings: Settings) -> Iterator[Stream | None]:
    """The tracks in the region piece by piece; None if the file is small, or can only be read whole."""
    if not settings.tiles.may_cut(sum(file.stat().st_size for file in sample_files(path) if file.exists())):
        yield None
        return
    with opened_stream(path, settings.reading(), settings.limits) as stream:
        yield stream_within(stream, settings.tiles.region) if stream and _is_large(stream, settings.tiles) else None


def read_region(path: Path, settings: Settings) -> Sample:
    """A sample in memory, without the tracks outside the region. A large file's are never held."""
    if settings.tiles.region:
        with large_stream(path, settings) as stream:
            if stream:
                sample = joined_pieces(stream)
                check_units(stream.source, sample.bricks[0].tracks, stream.published)
                return sample
    return sample_within(str(path), read_sample(path, settings.reading(), settings.limits), settings.tiles.region)
