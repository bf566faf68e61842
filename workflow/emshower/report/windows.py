"""The tracks around one shower of a brick in tiles, wherever it lies."""

from msgspec.structs import replace

from emshower.data.alignment import unmeasured
from emshower.data.tiles import square
from emshower.data.tracks import COORDINATES, Brick
from emshower.formats.cell_truth import truth_at
from emshower.formats.cells import Cells, Contents
from emshower.formats.reco import read_reco
from emshower.physics.tiles.coarse import films_of
from emshower.physics.tiles.windows import in_row_order
from emshower.report.folder import Part, RunFolder
from emshower.settings import Settings
from emshower.steps import Products
from emshower.tiles import read_window

SHARE = 0.3  # of a tile's side, on either side of the axis


def around_shower(run: RunFolder, place: int, shower: int, settings: Settings) -> Part | None:
    """None if the brick was reconstructed whole. Only the coarse alignment is applied."""
    sample = run.bricks[place]["sample"]
    if (sampled := run.part(place)).stack.rows == run.bricks[place]["tracks"]:
        return None
    (showers,) = read_reco(run.file("reco", sample), "showers")
    with run.work(sample, "cells") as reader:
        contents: Contents = reader.get("contents", Contents)
        x, y, z, tx, ty = (showers[name][shower] for name in COORDINATES)
        window, films = square(x, y, z, tx, ty, SHARE * contents.tiling.side), films_of(*sampled[:2])
        tracks, rows = in_row_order(*read_window(Cells(reader, contents), films, window))
        truth = truth_at(reader, rows)
    settings = replace(settings, input=replace(settings.input, beam="+z" if films.beam > 0 else "-z"))
    stack = Products(settings, brick=Brick(tracks))["stack"]
    return Part(stack, unmeasured(len(stack.geometry.film_z), ""), rows, truth and truth.shower)
