"""How well a brick's positions and slopes were measured, from its stiff tracks."""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import RESOLUTION, film_of, in_square, norm, project

SAMPLE = 1500  # stiff tracks, which measure the errors to 2 %
FEWEST = 20
USUAL = (1.5, 0.002)  # um and slope: the errors of a scan that has too few stiff tracks to show its own
LEAST = (0.2, 0.0005)  # no microscope does better, though a simulation may
RAYLEIGH = 1 - np.exp(-0.5)  # the share of errors in a plane that lie within one standard deviation
REACH = 12.0  # um, from where a stiff track points on the next film


def measure_errors(tracks: BaseTracks, geometry: Geometry, stiff: I32) -> tuple[float, float]:
    """Of position, in um, with what alignment has left and the scattering of the `stiff` rows; and of slope."""
    offset, turn = _triplets(tracks, geometry, stiff[:: len(stiff) // SAMPLE + 1].copy())
    errors = USUAL
    if len(offset) >= FEWEST:
        # The middle of a chord adds half the variance of one position.
        errors = (np.quantile(offset, RAYLEIGH) / np.sqrt(1.5), np.quantile(turn, RAYLEIGH))
    position, slope = np.maximum(errors, LEAST).tolist()
    return position, slope


@kernel
def _triplets(tracks: BaseTracks, geometry: Geometry, rows: I32) -> tuple[F64, F64]:
    """How far each of `rows` lies from the chord between its continuations on both sides, and turns from it."""
    offset, turn, count, ends = np.empty(len(rows)), np.empty(len(rows)), 0, np.empty(2, np.int64)
    for i in rows:
        film = film_of(tracks, i)
        for side in range(2):
            other, least, ends[side] = film + 2 * side - 1, 1.0, -1
            if 0 <= other < len(geometry.film_z):
                x, y = project(tracks, i, geometry.film_z[other])
                for j in in_square(tracks, other, x, y, REACH):
                    kink = norm(tracks.tx[j] - tracks.tx[i], tracks.ty[j] - tracks.ty[i])
                    miss = norm(norm(tracks.x[j] - x, tracks.y[j] - y) / REACH, kink / RESOLUTION)
                    if miss < least:
                        least, ends[side] = miss, j
        a, b = ends
        if min(a, b) >= 0:
            span, step = tracks.z[b] - tracks.z[a], tracks.z[i] - tracks.z[a]
            tx, ty = (tracks.x[b] - tracks.x[a]) / span, (tracks.y[b] - tracks.y[a]) / span
            offset[count] = norm(tracks.x[i] - tracks.x[a] - tx * step, tracks.y[i] - tracks.y[a] - ty * step)
            turn[count] = norm(tracks.tx[i] - tx, tracks.ty[i] - ty)
            count += 1
    return offset[:count], turn[:count]
