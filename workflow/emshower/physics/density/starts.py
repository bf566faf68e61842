"""Where a dense core may have begun: a few guesses for each, for a classifier to choose among."""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.density.axes import refit, tube
from emshower.physics.density.following import follow_upstream
from emshower.physics.density.peaks import HALF_WINDOW
from emshower.physics.density.scene import Scene
from emshower.physics.showers.halo import Line, X, axis_of, line_of, point_at, relative, side_by_side
from emshower.physics.tracking.pairs import film_of, norm

FILMS_BACK = 40  # from a peak; 2 TeV in lead is densest after about 30
TUBE, CONE = 50.0, 0.03  # um and slope, around the peak's axis
YOUNG = 4.0  # um; a young core's tracks lie within this of its axis, but for the errors of position
OPENING = 4e-4  # slope at which the core of its hardest tracks widens
ANGLE = 0.01
ONSETS = (1, 2, 4)  # tracks per film from which a cascade may count as begun
TRAILS = 3  # single particles that are followed from there
GUESSES = len(ONSETS) + TRAILS
ENTERS = 3  # a particle with fewer scanned films before it may have come from outside


def guess_starts(scene: Scene, axes: F64, film: I32) -> tuple[F64, I32]:
    """Rows of x, y, z, tx and ty in the plate before a first film, and the row of `axes` that each is a guess for."""
    guesses = np.full((len(axes), GUESSES, len(Line._fields)), np.nan)
    spread(_guess, len(axes), scene, axes, film, guesses, grain=8)
    made = np.isfinite(guesses[..., X])
    return guesses[made], np.nonzero(made)[0].astype(np.int32)


@kernel
def _walk_upstream(scene: Scene, axis: Line, peak: int) -> tuple[F64, F64]:
    """Per film up to the peak's: the axis as the films from there on give it, and the tracks that lie on it."""
    tracks, geometry, first = scene.rest, scene.geometry, max(peak - FILMS_BACK, 0)
    rows = tube(tracks, geometry, axis, first, peak + HALF_WINDOW, TUBE, CONE)
    rows = rows[~scene.stray[rows]]
    lines, count = np.full((peak + 1, len(axis)), np.nan), np.zeros(peak + 1)
    scale = norm(YOUNG / 2, 2 * scene.position_error)
    for film in range(peak, first - 1, -1):
        axis = point_at(axis, geometry.film_z[film])
        low, high = np.searchsorted(rows, tracks.first[film]), np.searchsorted(rows, tracks.first[film + 1])
        for _ in range(2):
            axis = refit(tracks, rows[low:], axis, scale + max(8 - peak + film, 0) / 2, ANGLE, OPENING)
        for i in rows[low:high]:
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            count[film] += norm(dx, dy) < 3 * scale and norm(kx, ky) < 1.5 * ANGLE
        for column, value in enumerate(axis):
            lines[film, column] = value
    return lines, count


@kernel
def _onset(count: F64, scanned: np.ndarray, level: int) -> int:
    """The film from which on there are `level` tracks or more, against fewer before."""
    total, best, onset = 0.0, -np.inf, len(count) - 1
    for film in range(len(count) - 1, max(len(count) - 2 - FILMS_BACK, -1), -1):
        if scanned[film]:
            total += min(count[film], level) - level + 0.55
            if total > best:
                best, onset = total, film
    return onset


@kernel
def _add(guesses: F64, films: I32, scene: Scene, line: Line, film: int) -> None:
    """Note a start half a plate before `film`, unless there is one there, or no room."""
    slot = np.argmin(films >= 0)
    if films[slot] < 0 and not (films == film).any():
        films[slot] = film
        for column, value in enumerate(point_at(line, scene.geometry.film_z[film] - scene.geometry.pitch / 2)):
            guesses[slot, column] = value


@kernel
def _guess(start: int, stop: int, scene: Scene, axes: F64, peak: I32, guesses: F64) -> None:
    tracks, geometry = scene.tracks, scene.geometry
    for core in side_by_side(axes, start, stop):
        lines, count = _walk_upstream(scene, axis_of(axes, core), peak[core])
        films = np.full(GUESSES, -1, np.int32)
        for level in ONSETS:
            onset = _onset(count, geometry.scanned, level)
            _add(guesses[core], films, scene, axis_of(lines, onset), onset)
        # The primary may have been taken for a piece of a muon, and so be missing from those counts.
        onset = _onset(count, geometry.scanned, 1)
        axis = axis_of(lines, onset)
        rows = tube(tracks, geometry, axis, onset - 1, onset + 2, 2 * YOUNG + 2 * scene.position_error, ANGLE)
        distance = np.empty(len(rows))
        for k, i in enumerate(rows):
            dx, dy, _, _, _ = relative(line_of(tracks, i), axis)
            distance[k] = norm(dx, dy)
        for i in rows[np.argsort(distance, kind="mergesort")[: 2 * TRAILS]]:
            film = film_of(tracks, i)
            own = Line(np.float64(tracks.x[i]), np.float64(tracks.y[i]), np.float64(tracks.z[i]), axis.tx, axis.ty)
            trail = follow_upstream(scene, own, film, scene.position_error, 2 * OPENING, FILMS_BACK)
            if trail.film < onset and trail.room >= ENTERS:
                _add(guesses[core], films, scene, trail.head, trail.film)
