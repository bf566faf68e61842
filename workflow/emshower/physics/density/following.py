"""Follow one energetic particle upstream through a crowd, with a Kalman filter."""

from typing import NamedTuple

import numpy as np

from emshower.physics.background.lookup import SCANNED, coverage_at
from emshower.physics.compute.kernels import kernel
from emshower.physics.density.scene import Scene
from emshower.physics.showers.halo import Line, line_of, point_at, relative
from emshower.physics.tracking.pairs import band, next_near

SCATTER = 3e-4  # in slope per plate: that of 25 GeV in a third of a radiation length
GATE = 15.0  # chi^2 of four coordinates, which 1 true track in 200 exceeds
HIT = 3.0  # what a base track in the gate weighs against missed ones: half its log-odds, as a neighbour lends many
GIVE_UP = 9.0  # fall of the summed weights at which the particle has surely begun


class Trail(NamedTuple):
    head: Line  # the particle on the first film where it is seen
    film: int  # that film
    hits: int
    room: int  # scanned films before that one, as far as the filter looked
    line: Line  # the particle where the filter began, as its first few base tracks point


@kernel
def follow_upstream(scene: Scene, line: Line, film: int, spread: float, turn: float, most: int) -> Trail:
    """From `line` on `film`, known to `spread` um and `turn` in slope, over `most` films at most."""
    tracks, geometry, measured, aimed = scene.tracks, scene.geometry, scene.position_error**2, scene.slope_error**2
    xx, xt, tt, state, xs = spread**2, 0.0, turn**2, point_at(line, geometry.film_z[film]), tracks.x
    head, head_film, hits, seen, room, total, best, begun = state, film, 0, 0, 0, 0.0, 0.0, state
    for upstream in range(film - 1, max(film - most, 0) - 1, -1):
        step = geometry.film_z[upstream] - state.z
        state = point_at(state, geometry.film_z[upstream])
        xx, xt = xx + step * (2 * xt + step * tt) + (SCATTER * step) ** 2 / 3, xt + step * (tt + SCATTER**2 / 2)
        tt += SCATTER**2
        if coverage_at(scene.background, upstream, state.x, state.y) < SCANNED:
            continue
        reach, nearest, least = np.sqrt(GATE * (xx + measured)) + 5, -1, GATE
        low, high = band(tracks, upstream, state.y, reach)
        i = next_near(xs, low, high, state.x, reach)
        while i < high:
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), state)
            square = (dx * dx + dy * dy) / (xx + measured) + (kx * kx + ky * ky) / (tt + aimed)
            if square < least:
                nearest, least = i, square
            i = next_near(xs, i + 1, high, state.x, reach)
        room += 1
        if nearest < 0:
            total += np.log(1 - scene.efficiency)
            if total < best - GIVE_UP:
                break
            continue
        dx, dy, kx, ky, _ = relative(line_of(tracks, nearest), state)
        # Position and slope are measured together, so the gain is that of a 2 x 2 system.
        scale = 1 / ((xx + measured) * (tt + aimed) - xt * xt)
        a, b = (xx * (tt + aimed) - xt * xt) * scale, xt * measured * scale
        c, d = xt * aimed * scale, (tt * (xx + measured) - xt * xt) * scale
        x, y = state.x + a * dx + b * kx, state.y + a * dy + b * ky
        state = Line(x, y, state.z, state.tx + c * dx + d * kx, state.ty + c * dy + d * ky)
        xx, xt, tt, seen, total = a * measured, c * measured, d * aimed, seen + 1, total + HIT
        if seen <= 3:
            begun = Line(begun.x, begun.y, begun.z, state.tx, state.ty)
        if total > best:
            head, head_film, hits, room, best = state, upstream, seen, 0, total
    return Trail(head, head_film, hits, room, begun)
