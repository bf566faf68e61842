"""The films' affine maps, measured in one window and applied all over the brick.

Without them, a window would hold different particles on films that are off by more than its margin.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import Alignment, film_centre, linear_maps
from emshower.data.arrays import F32, F64, I64, Mask
from emshower.data.stack import Stack
from emshower.data.tiles import Window
from emshower.physics.alignment.formulas import mapped
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import between


class Films(NamedTuple):
    z: F64  # ascending, along the beam
    beam: int
    corner: complex  # of the frame of the maps
    maps: Any  # a LINEAR_MAP for each film; None if they are aligned


def films_of(stack: Stack, alignment: Alignment) -> Films:
    geometry = stack.geometry
    maps = linear_maps(alignment.maps(), film_centre(geometry)) if alignment.applied else None
    return Films(geometry.film_z + geometry.origin[2], stack.beam, complex(*geometry.origin[:2]), maps)


def _edges(films: Films) -> F32:
    return ((films.z[1:] + films.z[:-1]) / 2).astype(np.float32)


def film_counts(films: Films, z: F32, counted: Mask) -> I64:
    """How many of the `counted` z of the input are nearest to each film."""
    return _count(np.r_[np.float32(-np.inf), _edges(films), np.float32(np.inf)], films.beam, z, counted)


@kernel
def _count(edges: F32, beam: int, z: F32, counted: Mask) -> I64:
    counts, front = np.zeros(len(edges) - 1, np.int64), min(edges[1], np.float32(1e30))
    per_um = (len(edges) - 3) / (edges[-2] - front) if len(edges) > 3 else 0.0
    for i in range(len(z)):
        depth = beam * z[i]
        film = int(min(max((depth - front) * per_um + 1, 0), len(counts) - 1))  # right, if the films are evenly spaced
        while depth > edges[film + 1]:
            film += 1
        while film and depth <= edges[film]:
            film -= 1
        counts[film] += counted[i]
    return counts


def correct(films: Films, x: F32, y: F32, z: F32, tx: F32, ty: F32) -> None:
    """Move tracks in place."""
    if films.maps is not None:
        _correct(films.maps, _edges(films), films.beam, films.corner, x, y, z, tx, ty)


@kernel
def _correct(maps: Any, edges: F32, beam: int, corner: complex, x: F32, y: F32, z: F32, tx: F32, ty: F32) -> None:
    for k in range(len(x)):
        own = maps[between(edges, 0, len(edges), beam * z[k], beam * z[k])[0]]
        at, depth, slope = mapped(complex(x[k], y[k]) - corner, beam * z[k], beam * complex(tx[k], ty[k]), own)
        x[k], y[k], z[k] = at.real + corner.real, at.imag + corner.imag, beam * depth
        tx[k], ty[k] = beam * slope.real, beam * slope.imag


def largest_move(films: Films, window: Window, extent: Window) -> float:
    """A bound on how far `correct` moves a track of the window, where that lies within `extent`."""
    if films.maps is None:
        return 0.0
    x, y = np.clip(window[:2], *extent[:2]), np.clip(window[2:4], *extent[2:4])
    depths = films.beam * films.z[[0, -1]] - window.z
    corners = [complex(u + window.tx * d, v + window.ty * d) for u, v, d in itertools.product(x, y, depths)]
    before = np.array(corners)[:, None] - films.corner
    after, _, _ = mapped(before, 0, 0, films.maps)
    return 1.1 * float(np.abs(after - before).max() + np.abs(films.maps["dz"]).max())
