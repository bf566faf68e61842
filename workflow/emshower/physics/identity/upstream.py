"""Energetic particles that arrive beside a start: a muon that radiated, or a hadron that collided."""

import numpy as np

from emshower.data.arrays import F32, I64
from emshower.physics.background.lookup import SCANNED, coverage_at
from emshower.physics.compute.kernels import kernel
from emshower.physics.density.axes import tube
from emshower.physics.density.following import Trail, follow_upstream
from emshower.physics.density.scene import Scene
from emshower.physics.showers.halo import Line, point_at, relative
from emshower.physics.tracking.pairs import film_of, norm

FILMS = 12  # that a particle is followed for
TRIED = 3  # films in which it is looked for; all three miss 1 in 300
RADIUS, CONE = 40.0, 0.03  # um and slope; of the photons above 10 GeV that a muon sends off, nearly all convert within
FLIGHT = 5  # pitches that such a photon may fly before the films that are looked at
AXIS_ERROR = 5e-4  # slope
# A muon that gave most of its energy to a photon turns away, so it is on the axis only before the photon's flight.
PLACES, SKIPPED = ("near", "far"), (0, 8)
MOST = 12  # particles that are followed, nearest first
OF_PARTICLE = ("distance", "closest", "flight", "angle", "hits", "room")
_OF_FILMS = (*(f"{which}_{name}" for which in ("nearest", "aimed") for name in OF_PARTICLE), "arriving")
NAMES = ("films_before", "on_axis_hits", "on_axis_room", *(f"{at}_{name}" for at in PLACES for name in _OF_FILMS))
_NEAREST, _AIMED, _ARRIVING = (_OF_FILMS.index(name) for name in ("nearest_distance", "aimed_distance", "arriving"))


@kernel
def describe_upstream(scene: Scene, start: Line, film: int, out: F32) -> None:
    """NAMES of a start in the plate before `film`."""
    geometry, films, before = scene.geometry, np.empty(FILMS + TRIED, np.int64), 0
    for upstream in range(film - 1, max(film - 2 * FILMS, 0) - 1, -1):
        at = point_at(start, geometry.film_z[upstream])
        if before < len(films) and coverage_at(scene.background, upstream, at.x, at.y) >= SCANNED:
            films[before] = upstream
            before += 1
    trail = follow_upstream(scene, start, film, 2 * scene.position_error, AXIS_ERROR, FILMS)
    out[0], out[1], out[2] = before, trail.hits, trail.room
    for place in range(len(PLACES)):
        first = min(SKIPPED[place], max(before - TRIED, 0))
        _describe_films(scene, start, films[first:before], out[3 + place * len(_OF_FILMS) :])


@kernel
def _describe_films(scene: Scene, start: Line, films: I64, out: F32) -> None:
    """Of the particles on the first of the scanned `films`: the nearest, and the one that the axis points back to."""
    tracks, geometry = scene.tracks, scene.geometry
    for first in (_NEAREST, _AIMED):
        out[first : first + len(OF_PARTICLE)] = np.array([RADIUS, RADIUS, 0, CONE, 0, FILMS])
    if not len(films):
        return
    axis = point_at(start, geometry.film_z[films[0]] + geometry.pitch / 2)
    rows = tube(tracks, geometry, axis, films[min(TRIED, len(films)) - 1], films[0], RADIUS, CONE)
    distance, best = np.empty(len(rows)), np.inf
    for k, i in enumerate(rows):
        at = point_at(axis, tracks.z[i])
        distance[k] = norm(tracks.x[i] - at.x, tracks.y[i] - at.y)
    for i in rows[np.argsort(distance, kind="mergesort")[:MOST]]:
        on_film = film_of(tracks, i)
        trail = follow_upstream(scene, _line(scene, i), on_film, scene.position_error, scene.slope_error, FILMS)
        # One base track is a particle only if there is no film to confirm it in.
        if trail.hits + 1 < min(len(films), TRIED):
            continue
        values = _beside(trail, axis, geometry.pitch)
        out[_ARRIVING] += 1 / (TRIED * (1 + (values[0] / 5) ** 2))
        if values[0] < out[_NEAREST]:
            out[_NEAREST : _NEAREST + len(OF_PARTICLE)] = values
        lever = start.z - axis.z + geometry.pitch * (1 + values[2])
        aim = values[1] / norm(scene.position_error, AXIS_ERROR * lever) + values[2] / 4 + values[3] / CONE * 10
        if aim < best:
            best, out[_AIMED : _AIMED + len(OF_PARTICLE)] = aim, values


@kernel
def _line(scene: Scene, i: int) -> Line:
    t = scene.tracks
    return Line(np.float64(t.x[i]), np.float64(t.y[i]), np.float64(t.z[i]), np.float64(t.tx[i]), np.float64(t.ty[i]))


@kernel
def _beside(trail: Trail, start: Line, pitch: float) -> np.ndarray:
    """OF_PARTICLE: um from the start; um and pitches to where the axis came closest; slope; base tracks; free films."""
    dx, dy, kx, ky, _ = relative(point_at(trail.line, start.z), start)
    flight = min(max((dx * kx + dy * ky) / (kx * kx + ky * ky + 1e-12), -pitch / 2), FLIGHT * pitch)
    closest = norm(dx - kx * flight, dy - ky * flight)
    return np.array([norm(dx, dy), closest, max(flight, 0) / pitch, norm(kx, ky), trail.hits + 1, trail.room])
