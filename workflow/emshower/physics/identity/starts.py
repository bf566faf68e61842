"""Describe a start by the base tracks around it, whether or not they could be linked."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64
from emshower.data.links import Chains
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.background.lookup import SCANNED, coverage_at, place_of
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.density.axes import tube
from emshower.physics.density.scene import Scene, scene_of
from emshower.physics.identity import upstream, vertex
from emshower.physics.identity.vertex import Tips, tips_of
from emshower.physics.showers.halo import TX, TY, Line, X, Y, Z, axis_of, line_of, point_at, relative, side_by_side
from emshower.physics.tracking.crowds import is_crowded, muons_per_mm2
from emshower.physics.tracking.pairs import norm

BLOCKS = (-6, -2, -1, 0, 1, 2, 4, 7, 11, 17, 25)  # films since the start
TUBES = ((4.0, 0.008), (12.0, 0.015), (40.0, 0.04), (120.0, 0.1))  # um and slope; each threefold the last
UNSEEN = -1.0
_TUBES = [f"tube_{radius:g}um_film_{first}" for first in BLOCKS[:-1] for radius, _ in TUBES]
_OF_BRICK = ("slope", "angle_to_beam", "beam_width", "films_after", "muons", "background", "resolution", "efficiency")
NAMES = (*upstream.NAMES, *vertex.NAMES, *_TUBES, *_OF_BRICK)
_VERTEX, _FIRST_TUBE, _BRICK = (NAMES.index(part[0]) for part in (vertex.NAMES, _TUBES, _OF_BRICK))


class Surroundings(NamedTuple):
    scene: Scene
    candidates: BaseTracks
    firsts: Tips
    lasts: Tips
    muons: float  # per mm^2
    crowded: bool


def surroundings_of(stack: Stack, chains: Chains) -> Surroundings:
    scene, candidates = scene_of(stack, chains), chains.links.tracks
    return Surroundings(scene, candidates, *tips_of(chains), muons_per_mm2(chains), is_crowded(chains))


def describe_starts(around: Surroundings, start: F64) -> F32:
    """NAMES for each row of x, y, z, tx and ty."""
    scene, values = around.scene, np.zeros((len(start), len(NAMES)), np.float32)
    film_z = scene.geometry.film_z
    film = np.minimum(np.searchsorted(film_z, start[:, Z]), len(film_z) - 1)
    spread(_describe, len(start), around, np.ascontiguousarray(start), film, values, grain=8)
    beam_x, beam_y, width = scene.beam
    own = (
        np.hypot(start[:, TX], start[:, TY]),
        np.hypot(start[:, TX] - beam_x, start[:, TY] - beam_y) / width * (around.muons > 0),
        width,
        np.minimum(len(film_z) - film, BLOCKS[-1]),
        np.log1p(around.muons),
        np.log1p(place_of(scene.background, start[:, X], start[:, Y])),
        scene.position_error,
        scene.efficiency,
    )
    values[:, _BRICK:] = np.column_stack(np.broadcast_arrays(*own))
    return values


@kernel
def _describe(begin: int, stop: int, around: Surroundings, start: F64, film: np.ndarray, out: F32) -> None:
    for k in side_by_side(start, begin, stop):
        axis = axis_of(start, k)
        upstream.describe_upstream(around.scene, axis, film[k], out[k, :_VERTEX])
        vertex.describe_vertices(around.scene, around.firsts, around.lasts, axis, film[k], out[k, _VERTEX:_FIRST_TUBE])
        _count_tubes(around.scene, axis, film[k], out[k, _FIRST_TUBE:_BRICK].reshape(-1, len(TUBES)))


@kernel
def _count_tubes(scene: Scene, axis: Line, film: int, out: F32) -> None:
    """Tracks per scanned film, less those of a ring of equal area around the widest tube. Muons count in the first."""
    tracks, geometry, blur = scene.rest, scene.geometry, 2 * scene.position_error
    widest, cone = TUBES[-1]
    for block in range(len(BLOCKS) - 1):
        low, high, seen = film + BLOCKS[block], film + BLOCKS[block + 1] - 1, 0
        for other in range(max(low, 0), min(high + 1, len(geometry.film_z))):
            at = point_at(axis, geometry.film_z[other])
            seen += coverage_at(scene.background, other, at.x, at.y) >= SCANNED
        for i in tube(scene.tracks, geometry, axis, low, high, norm(TUBES[0][0], blur), TUBES[0][1]):
            out[block, 0] += scene.muon[i]
        for i in tube(tracks, geometry, axis, low, high, widest * np.sqrt(2), cone):
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            distance, angle = norm(dx, dy), norm(kx, ky)
            for column in range(0 if scene.stray[i] else len(TUBES)):
                radius = norm(TUBES[column][0], blur)
                if angle < TUBES[column][1]:
                    out[block, column] += -((radius / widest) ** 2) if distance >= widest else 1.0 * (distance < radius)
        out[block] = out[block] / (seen * scene.efficiency) if seen else np.full(len(TUBES), UNSEEN)
