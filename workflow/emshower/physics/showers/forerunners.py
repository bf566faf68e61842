"""An electron that gives most of its energy to a photon early leaves a base track or two, too few to be linked."""

import numpy as np

from emshower.data.arrays import F64
from emshower.physics.compute.kernels import kernel
from emshower.physics.density.axes import tube
from emshower.physics.density.scene import Scene
from emshower.physics.identity.vertex import AXIS_ERROR, OWN
from emshower.physics.showers.aiming import set_axis
from emshower.physics.showers.halo import Line, axis_of, line_of, point_at, relative
from emshower.physics.tracking.pairs import norm

SIGMAS = (
    2.5  # of its distance from the axis; even in the densest brick that is no crowd, 1 seed in 100 has one by chance
)


@kernel
def from_forerunners(scene: Scene, start: F64, films: int) -> F64:
    """The starts, each moved to the first base track that lies on its axis within so many `films` before it."""
    result, geometry, tracks = start.copy(), scene.geometry, scene.rest
    for seed in range(len(start)):
        axis = axis_of(start, seed)
        film = int(np.searchsorted(geometry.film_z, axis.z))
        widest = SIGMAS * norm(2 * scene.position_error, AXIS_ERROR * films * geometry.pitch)
        for i in tube(tracks, geometry, axis, film - films, film - 1, widest, OWN):
            x, y, z, _, _ = own = line_of(tracks, i)
            dx, dy, _, _, depth = relative(own, axis)
            if not scene.stray[i] and norm(dx, dy) < SIGMAS * norm(2 * scene.position_error, AXIS_ERROR * depth):
                through = Line(np.float64(x), np.float64(y), np.float64(z), axis.tx, axis.ty)
                set_axis(result, seed, point_at(through, z - geometry.pitch / 2))
                break
    return result
