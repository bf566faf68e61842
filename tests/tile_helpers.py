"""A brick through the tiles' steps without Snakemake, and comparing the result with that of the whole brick."""

import numpy as np

from emshower import config, spooling
from emshower.data.models import Trained
from emshower.formats import store
from emshower.formats.tracks import opened_stream
from emshower.model import RECORDED
from emshower.tiled import file_in_tiles


def spooled(path, settings):
    """The file of cells, and the sample window."""
    cells = path.with_suffix(".cells")
    with opened_stream(path, settings.input, settings.limits) as stream, store.create(cells, "cells") as writer:
        spooling.spool(stream, writer, settings.tiles, lambda _: None)
    return cells, spooling.sample_window(cells, stream)


def in_tiles(path, model, changes):
    """The result, the tiling and the tiles' summaries."""
    settings = config.load(changes, recorded=config.excerpt(model.config, RECORDED))
    return file_in_tiles(path, [Trained(model.tracks, model.showers)], settings)


def partners(first, second):
    """For each shower of `first`, that of `second` with most of its tracks, and the shared over all their tracks."""
    both = (first.shower >= 0) & (second.shower >= 0)
    shared = np.zeros((len(first.showers.x), len(second.showers.x) + 1))
    np.add.at(shared, (first.shower[both], second.shower[both]), 1)
    best, most = shared.argmax(axis=1), shared.max(axis=1)
    return best, most / (first.showers.tracks + np.append(second.showers.tracks, 0)[best] - most)
