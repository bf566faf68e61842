"""How a shower develops near its axis, in terms that tell the radiation length.

A shower of a given height has two lengths in proportion to the radiation length: the mean depth of its tracks, and
their lever, which is distance from the axis over angle to it. Only tracks at small angles to the axis count, since
every scan accepts them, few leave by the sides, and background hides them least.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from emshower.data.arrays import F32, F64, I64, Ints
from emshower.data.library import Library
from emshower.data.models import Development
from emshower.physics.compute.kernels import INLINED

CONE = 0.2  # in slope, around the axis
BLUR = 0.01  # a smaller angle is mostly the errors of the slope and of the axis
FARTHEST = 0.6  # of the depth; a longer lever points back to the very start, and is likelier a muon running alongside
RATIOS = np.geomspace(1 / 4, 4, 17)


@register_jitable(**INLINED)
def lever_of(distance: Any, angle: Any, depth: Any) -> tuple[Any, Any]:
    """The logarithm of a track's lever, and whether the track counts. Lengths are in pitches."""
    lever = (distance + BLUR * depth / 2) / (angle + BLUR)
    return np.log(lever), (angle < CONE) & (lever < FARTHEST * depth)


def around_axes(library: Library) -> tuple[I64, Ints, F32, F32, F32, F32]:
    """Each track's shower among those with tracks, its films since their first, and x, y, tx and ty from the axis."""
    filled = np.flatnonzero(np.diff(library.offsets))
    shower = np.repeat(np.arange(len(filled)), np.diff(library.offsets)[filled])
    depth = library.layer - np.minimum.reduceat(library.layer, library.offsets[filled])[shower]
    tx, ty, before = (column[filled][shower] for column in (library.primary_tx, library.primary_ty, library.depth))
    z = library.layer * np.float32(library.pitch) + before
    return shower, depth, library.x - tx * z, library.y - ty * z, library.tx - tx, library.ty - ty


def library_development(library: Library, energy: F64, weight: F64) -> Development:
    """Average the showers that left tracks, for each `energy` with its row of `weight`, from their first track on."""
    (shower, depth, x, y, tx, ty), films = around_axes(library), np.arange(library.films)
    filled = np.flatnonzero(np.diff(library.offsets))
    front = np.minimum.reduceat(library.layer, library.offsets[filled])
    lever, near = lever_of(np.hypot(x, y) / library.pitch, np.hypot(tx, ty), depth + np.float32(0.5))

    def per_gev(values: F64 | None) -> F64:
        sums = np.bincount((shower * len(films) + depth)[near], values, len(filled) * len(films))
        return np.einsum("es,sd->ed", weight / library.energy[filled], sums.reshape(len(filled), -1))

    counts, levers = per_gev(None), per_gev(lever[near])
    # A photon that converts late has fewer films left in the library's stack.
    exposure = np.einsum("es,sd->ed", weight, front[:, None] + films < len(films))
    tracks = np.exp(_stretched(np.log(energy[:, None] * counts / (exposure + 1e-9) + 1e-3), 0.0))
    levers = _stretched(levers / (counts + 1e-9), np.inf) - np.log(RATIOS)[:, None, None]
    return Development(RATIOS, tracks.astype(np.float32), levers.astype(np.float32))


def _stretched(table: F64, steepest: float) -> F64:
    """Each row of `table` at RATIOS times the depth; beyond its end, with the trend of its last third."""
    films = np.arange(table.shape[1])
    at, last = RATIOS[:, None] * (films + 0.5) - 0.5, films[-max(len(films) // 3, 2) :]
    trend, beyond = np.minimum(np.polyfit(last, table[:, last].T, 1)[0], steepest), np.maximum(at - films[-1], 0)
    return np.stack([np.interp(at, films, row) + rise * beyond for row, rise in zip(table, trend, strict=True)], axis=1)
