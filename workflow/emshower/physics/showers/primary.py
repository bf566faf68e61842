"""A shower's first tracks, and the through-going track that passes nearest to its start."""

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Mask
from emshower.data.links import Links
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.clustering.groups import rows_by_label
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.density.scene import BEAM_WIDTHS, Scene
from emshower.physics.showers.halo import axis_of, line_of, relative, side_by_side
from emshower.physics.tracking.pairs import in_square, norm, project

FAR = 250.0  # um; a muon farther from a start than this counts as this far
COUNTED = (1, 2, 3, 4, 6, 9)
NAMES = (*(f"extra_tracks_in_{films}_films" for films in COUNTED), "films_to_second_track", "opening", "tracks")
_SECOND_TRACK, _OPENING, _TRACKS = range(len(COUNTED), len(NAMES))


def describe_primaries(links: Links, label: I32, start: F64) -> F32:
    """A photon makes two tracks at once, even if they take a film or two to part; an electron starts as one."""
    return _describe(links.tracks, *rows_by_label(label, len(start)), start, links.geometry.pitch)


@kernel
def _describe(tracks: BaseTracks, rows: I32, first: I64, start: F64, pitch: float) -> F32:
    out, films = np.zeros((len(start), len(NAMES)), np.float32), COUNTED[-1]
    for shower in range(len(start)):
        count, widest, front = np.zeros(films), np.zeros(films), np.inf
        for i in rows[first[shower] : first[shower + 1]]:
            dx, dy, _, _, depth = relative(line_of(tracks, i), axis_of(start, shower))
            front = min(front, depth) if depth > 0 else front
            if depth > 0 and depth - front < (films - 0.5) * pitch:
                film = int((depth - front) / pitch + 0.5)
                count[film], widest[film] = count[film] + 1, max(widest[film], norm(dx, dy))
        second = films
        for film in range(films - 1, -1, -1):
            second = film if count[film] > 1 else second
            for column, within in enumerate(COUNTED):
                out[shower, column] += max(count[film] - 1, 0) * (film < within)
        out[shower, _SECOND_TRACK], out[shower, _OPENING] = second, widest[min(second, films - 1)]
        out[shower, _TRACKS] = first[shower + 1] - first[shower]
    return out


def muon_distances(scene: Scene, start: F64) -> F64:
    """How close a through-going track comes to each start point, in um."""
    result, start = np.full(len(start), FAR), np.ascontiguousarray(start)

    def search(tracks: BaseTracks, muon: Mask, slopes: tuple[float, float, float]) -> None:
        spread(_approach, len(start), tracks, muon, slopes, scene.geometry, start, result, grain=32)

    # A beam's muons are many, but their slopes say where to look. The others may come from far, but are few.
    if len(scene.rest.x) < len(scene.tracks.x):
        search(scene.tracks, scene.muon, (scene.beam[0], scene.beam[1], BEAM_WIDTHS * scene.beam[2]))
    strays = scene.strays
    steepest = max(float(np.abs(slope).max(initial=0)) for slope in (strays.tx, strays.ty))
    search(strays, np.ones(len(strays.x), bool), (0.0, 0.0, steepest))
    return result


@kernel
def _approach(
    begin: int,
    stop: int,
    tracks: BaseTracks,
    muon: Mask,
    slopes: tuple[float, float, float],
    geometry: Geometry,
    start: F64,
    result: F64,
) -> None:
    """Lower `result` for the muons whose slopes differ from the first two of `slopes` by the third at most."""
    (usual_x, usual_y, widest), half = slopes, geometry.pitch / 2  # a start's depth is known only to within its plate
    for shower in side_by_side(start, begin, stop):
        x, y, z, tx, ty = axis_of(start, shower)
        sliding = half * (widest + max(abs(tx - usual_x), abs(ty - usual_y)))
        for film in range(len(geometry.film_z)):
            step = geometry.film_z[film] - z
            if abs(step) < 3 * geometry.pitch:
                reach = result[shower] + sliding + abs(step) * widest
                for j in in_square(tracks, film, x + usual_x * step, y + usual_y * step, reach):
                    if muon[j]:
                        at_x, at_y = project(tracks, j, z)
                        dx, dy, kx, ky = at_x - x, at_y - y, tracks.tx[j] - tx, tracks.ty[j] - ty
                        slide = min(max(-(dx * kx + dy * ky) / (kx * kx + ky * ky + 1e-12), -half), half)
                        result[shower] = min(result[shower], norm(dx + kx * slide, dy + ky * slide))
