"""Libraries, bricks and made-up reconstructions for the tests of simulation and evaluation."""

import functools

import numpy as np

from emshower import config, scenarios
from emshower.data.library import Volume
from emshower.data.results import Reconstruction, Showers
from emshower.formats.library import read_library
from emshower.physics.showers.shape import library_shape
from emshower.settings.detector import Response

PERFECT = Response(1, 0, 0, 0, 0, 0, 10)


@functools.cache
def bundled(name):
    return read_library(config.RESOURCES / f"{name}.h5")


@functools.cache
def shape_of(detector="opera"):
    return library_shape(bundled(f"{detector}_showers"))


def volume(films=58, pitch=1293, side=1e6):
    return Volume(np.arange(films, dtype=np.float32) * pitch, 0, side, 0, side)


def brick_of(role="test", name="", detector="opera", **keys):
    overrides = {"detector": detector, "simulate": {"scenario": "tiny", **keys}}
    return next(scenarios.simulate(config.load(overrides), role, name))


def reconstruction(shower, score=None, **columns):
    """Showers are all zero but for `columns`."""
    shower = np.asarray(shower, np.int32)
    count = max([shower.max(initial=-1) + 1, *map(len, columns.values())])
    showers = Showers(*(np.asarray(columns.get(name, np.zeros(count))) for name in Showers._fields))
    return Reconstruction(np.asarray(shower >= 0 if score is None else score, np.float32), shower, showers)
