"""Take the measured residuals out of a stack."""

from typing import Any

import numpy as np

from emshower.data.alignment import Alignment, film_centre, linear_maps
from emshower.data.arrays import F32, Points
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.alignment.formulas import grid_cell, interpolated, mapped
from emshower.physics.brick.volume import measure_volume
from emshower.physics.compute.gathering import permute
from emshower.physics.compute.kernels import each, kernel
from emshower.physics.compute.sorting import ascending


def aligned(stack: Stack, alignment: Alignment) -> Stack:
    """The stack with the residuals taken out, each film again in order of y, and its volume measured anew."""
    if not alignment.applied:
        return stack
    old, geometry, (dx, dy, spacing) = stack.base_tracks, stack.geometry, alignment.distortion
    new = BaseTracks._make([*map(np.empty_like, old[:-1]), old.first])
    maps, field = linear_maps(alignment.maps(), film_centre(geometry)), dx + 1j * dy

    def move(film: int) -> None:
        part = slice(*old.first[film : film + 2])
        own = BaseTracks._make([*(column[part] for column in new[:-1]), old.first])
        for source, target in zip(old[:-1], own[:-1], strict=True):
            np.copyto(target, source[part])
        _move(own.x, own.y, own.z, own.tx, own.ty, film, maps, field, spacing, bool(field[film].any()))
        permute(own, ascending(own.y))

    each(move, range(len(maps)))
    film_z = geometry.film_z + np.interp(
        np.arange(len(maps)), np.flatnonzero(geometry.scanned), alignment.dz[geometry.scanned]
    )
    volume = measure_volume(new, film_z, geometry.pitch)
    each(lambda axis: np.subtract(new[axis], np.float32(volume.origin[axis]), out=new[axis]), range(3))
    return stack._replace(base_tracks=new, geometry=volume._replace(origin=geometry.origin + volume.origin))


@kernel
def _move(
    x: F32, y: F32, z: F32, tx: F32, ty: F32, film: int, maps: Any, field: Points, spacing: float, distorted: bool
) -> None:
    """Correct one film's tracks in place."""
    own, (_, rows, columns) = maps[film], field.shape
    for k in range(len(x)):
        position, z[k], slope = mapped(complex(x[k], y[k]), z[k], complex(tx[k], ty[k]), own)
        if distorted:
            position -= interpolated(field, film, grid_cell(position, spacing, rows, columns))
        x[k], y[k], tx[k], ty[k] = position.real, position.imag, slope.real, slope.imag
