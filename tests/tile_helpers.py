"""A brick through the tiles' steps without Snakemake, and comparing the result with that of the whole brick."""

import numpy as np

from emshower import config, spooling
from emshower.data.models import Trained
from emshower.data.results import Reconstruction
from emshower.formats import store
from emshower.formats.cells import Cells, read_contents
from emshower.formats.tracks import opened_stream
from emshower.merging import Merged
from emshower.model import RECORDED
from emshower.physics.tiles.coarse import films_of
from emshower.steps import Products
from emshower.tiles import Tiler


def spooled(path, settings):
    """The file of cells, and the sample window."""
    cells = path.with_suffix(".cells")
    with opened_stream(path, settings.input, settings.limits) as stream, store.create(cells, "cells") as writer:
        spooling.spool(stream, writer, settings.tiles, lambda _: None)
    return cells, spooling.sample_window(cells, stream)


def in_tiles(path, model, changes):
    """The result, the tiling and the tiles' summaries."""
    settings = config.load(changes, recorded=config.excerpt(model.config, RECORDED))
    cells, sample = spooled(path, settings)
    window, contents = Products(settings, brick=sample.bricks[0]), read_contents(cells)
    films = films_of(window["stack"], window["alignment"])
    with store.Reader(cells) as reader, store.create(path.with_suffix(".tiles"), "tiles") as writer:
        tiler = Tiler(Cells(reader, contents), films, [Trained(model.tracks, model.showers)], settings)
        for number in range(len(contents.tiling.boxes)):
            writer.put(f"tiles/{number}", tiler.tile(number))
    with store.Reader(path.with_suffix(".tiles")) as reader:
        merged = Merged([reader], contents.rows)
        blocks = [columns for _, columns in merged.tracks()]
    score, shower = (np.concatenate([block[name] for block in blocks]) for name in ("score", "shower"))
    return Reconstruction(score, shower, merged.showers, " ".join(merged.problems())), contents.tiling, merged.summaries


def partners(first, second):
    """For each shower of `first`, that of `second` with most of its tracks, and the shared over all their tracks."""
    both = (first.shower >= 0) & (second.shower >= 0)
    shared = np.zeros((len(first.showers.x), len(second.showers.x) + 1))
    np.add.at(shared, (first.shower[both], second.shower[both]), 1)
    best, most = shared.argmax(axis=1), shared.max(axis=1)
    return best, most / (first.showers.tracks + np.append(second.showers.tracks, 0)[best] - most)
