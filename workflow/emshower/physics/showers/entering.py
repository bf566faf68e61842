"""Where an axis enters the scanned volume, and how much of its shower came before."""

import numpy as np

from emshower.data.arrays import F64, I64, Floats
from emshower.data.links import Links
from emshower.physics.background.lookup import coverage_of
from emshower.physics.showers.halo import TX, TY, X, Y, Z

TOUCHED = 0.25  # coverage of a cell; a start in one that an edge cuts gets the doubt


def moved(start: F64, step: Floats | float) -> F64:
    """The starts, `step` um further along z on their axes."""
    result = start.copy()
    for place, slope in ((X, start[:, TX]), (Y, start[:, TY]), (Z, 1)):
        result[:, place] += slope * step
    return result


def entry_depth(links: Links, start: F64) -> F64:
    """How far along z each axis runs from its start to the plate in which it enters the scanned volume, in um.

    This is negative for a start that lies inside, and 0 for an axis that never enters.
    """
    geometry = links.geometry
    films = np.flatnonzero(geometry.scanned)
    depth = geometry.film_z[films] - start[:, [Z]]
    x, y = start[:, [X]] + start[:, [TX]] * depth, start[:, [Y]] + start[:, [TY]] * depth
    inside = coverage_of(links.background, films, x, y) >= TOUCHED
    return np.where(inside.any(axis=1), depth[np.arange(len(start)), inside.argmax(axis=1)] - geometry.pitch / 2, 0)


def missed_films(links: Links, start: F64) -> I64:
    """Per shower, the films in which it had developed before it entered the scanned volume; 0 if it began inside.

    A primary that enters alone and showers inside has missed none.
    """
    return np.maximum(np.rint(entry_depth(links, start) / links.geometry.pitch), 0).astype(np.int64)
