"""Energetic particles that arrive beside a start: a muon that radiated, or a hadron that collided."""

import numpy as np

from emshower.data.arrays import F32
from emshower.physics.background.lookup import SCANNED, coverage_at
from emshower.physics.compute.kernels import kernel
from emshower.physics.density.axes import moved, tube
from emshower.physics.density.following import Trail, follow_upstream
from emshower.physics.density.scene import Scene
from emshower.physics.showers.halo import Line, relative
from emshower.physics.tracking.pairs import norm

FILMS = 12  # that a particle is followed for
TRIED = 3  # films in which it is looked for; all three miss 1 in 300
RADIUS, CONE = 40.0, 0.03  # um and slope; of the photons above 10 GeV that a muon sends off, nearly all convert within
FLIGHT = 10  # pitches that such a photon may fly
MOST = 12  # particles that are followed, nearest first
OF_PARTICLE = ("distance", "closest", "flight", "angle", "hits", "room")
NAMES = (
    "films_before",
    *(f"{which}_{name}" for which in ("nearest", "aimed") for name in OF_PARTICLE),
    "on_axis_hits",
    "on_axis_room",
    "arriving",
)
_NEAREST, _AIMED, _ON_AXIS = (NAMES.index(name) for name in ("nearest_distance", "aimed_distance", "on_axis_hits"))


@kernel
def describe_upstream(scene: Scene, start: Line, film: int, out: F32) -> None:
    """NAMES of a start in the plate before `film`: of the nearest particle, and the one that its axis points back to."""
    tracks, geometry, before, lowest = scene.tracks, scene.geometry, 0, film
    for upstream in range(film - 1, max(film - 2 * FILMS, 0) - 1, -1):
        at = moved(start, geometry.film_z[upstream])
        if before < FILMS and coverage_at(scene.background, upstream, at.x, at.y) >= SCANNED:
            before += 1
            lowest = upstream if before <= TRIED else lowest
    out[0] = before
    for first in (_NEAREST, _AIMED):
        out[first : first + len(OF_PARTICLE)] = np.array([RADIUS, RADIUS, 0, CONE, 0, FILMS])

    rows = tube(tracks, geometry, start, lowest, film - 1, RADIUS, CONE)
    distance = np.empty(len(rows))
    for k, i in enumerate(rows):
        at = moved(start, tracks.z[i])
        distance[k] = norm(tracks.x[i] - at.x, tracks.y[i] - at.y)
    arriving, best = 0.0, np.inf
    for i in rows[np.argsort(distance, kind="mergesort")[:MOST]]:
        own = _line(scene, i)
        on_film = np.searchsorted(tracks.first, i, side="right") - 1
        trail = follow_upstream(scene, own, on_film, scene.position_error, scene.slope_error, FILMS)
        # One base track is a particle only if there is no film to confirm it in.
        if trail.hits + 1 < min(before, 3):
            continue
        values = _beside(trail, start, geometry.pitch)
        arriving += 1 / (TRIED * (1 + (values[0] / 5) ** 2))
        if values[0] < out[_NEAREST]:
            out[_NEAREST : _NEAREST + len(OF_PARTICLE)] = values
        aim = values[1] / norm(scene.position_error, 5e-4 * geometry.pitch * (1 + values[2])) + values[2] / 4
        if aim < best:
            best, out[_AIMED : _AIMED + len(OF_PARTICLE)] = aim, values
    trail = follow_upstream(scene, start, film, 2 * scene.position_error, 5e-4, FILMS)
    out[_ON_AXIS], out[_ON_AXIS + 1], out[_ON_AXIS + 2] = trail.hits, trail.room, arriving


@kernel
def _line(scene: Scene, i: int) -> Line:
    t = scene.tracks
    return Line(np.float64(t.x[i]), np.float64(t.y[i]), np.float64(t.z[i]), np.float64(t.tx[i]), np.float64(t.ty[i]))


@kernel
def _beside(trail: Trail, start: Line, pitch: float) -> np.ndarray:
    """OF_PARTICLE: um from the start; um and pitches to where the axis came closest; slope; base tracks; free films."""
    dx, dy, kx, ky, _ = relative(moved(trail.line, start.z), start)
    flight = min(max((dx * kx + dy * ky) / (kx * kx + ky * ky + 1e-12), -pitch / 2), FLIGHT * pitch)
    closest = norm(dx - kx * flight, dy - ky * flight)
    return np.array([norm(dx, dy), closest, max(flight, 0) / pitch, norm(kx, ky), trail.hits + 1, trail.room])
