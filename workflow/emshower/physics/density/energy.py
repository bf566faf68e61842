"""The energy of a dense core, from the tracks in a tube around its axis less those in a ring around the tube.

No track need be linked or assigned, so muons, fakes and a vertex's other showers cancel.
"""

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.library import Library
from emshower.data.models import Counts, Profile, TubeScale
from emshower.physics.background.lookup import SCANNED, coverage_of
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.density.axes import tube
from emshower.physics.density.scene import Scene, along_beam
from emshower.physics.showers.development import around_axes
from emshower.physics.showers.halo import TX, TY, X, Y, Z, axis_of, line_of, relative, side_by_side
from emshower.physics.showers.profile import counts_of, expected_tracks, first_films, read_energy
from emshower.physics.tracking.pairs import norm

RADIUS, RING = 100.0, (150.0, 225.0)  # um; a wider tube holds more of the jet beside an electron than it gains
HOLE, CONE = 0.015, 0.1  # in angle to the axis; within the hole, tracks merge or are taken for muons of a beam
SECTORS = 8  # the ring's octants; the emptiest and fullest quarters are left out, for an edge or a neighbour
PER_RING = RADIUS**2 / (RING[1] ** 2 - RING[0] ** 2)
FEWEST_TRACKS = 60  # in the tube, which about 15 GeV leave


def library_tube(library: Library) -> Counts:
    x, y, tx, ty = around_axes(library)[2:]
    distance, angle = np.hypot(x, y), np.hypot(tx, ty)
    weight = (distance < RADIUS) - PER_RING * ((distance > RING[0]) & (distance < RING[1]))
    return counts_of(library, weight * (angle > HOLE) * (angle < CONE), acceptance=1.0)


def tube_energy(scene: Scene, start: F64, profile: Profile, scale: TubeScale, measured_at: float) -> tuple[F64, F64]:
    """Energies in GeV and their relative variances, which are infinite where the tube holds too little to tell."""
    geometry, depths = scene.geometry, scale.counts.tracks.shape[2]
    first = first_films(geometry, start[:, Z], depths)
    within, ring = np.zeros((len(start), depths)), np.zeros((len(start), SECTORS, depths))
    spread(_count, len(start), scene, np.ascontiguousarray(start), first, within, ring, grain=8)
    usual = np.argsort(ring.sum(axis=2), axis=1, kind="stable")[:, SECTORS // 4 : -SECTORS // 4, None]
    unrelated = PER_RING * SECTORS * np.take_along_axis(ring, usual, 1).mean(axis=1)

    film = first[:, None] + np.arange(depths)
    listed = np.clip(film, 0, len(geometry.film_z) - 1)
    depth = geometry.film_z[listed] - start[:, [Z]]
    x, y = start[:, [X]] + start[:, [TX]] * depth, start[:, [Y]] + start[:, [TY]] * depth
    seen = film == listed
    for step in RING[1] * 1j ** np.arange(4):  # a ring that an edge cuts would take too little away
        seen &= coverage_of(scene.background, listed, x + step.real, y + step.imag) >= SCANNED
    inside, found = seen | ((film == listed) & ~geometry.scanned[listed]), (within - unrelated) * seen
    slope, efficiency = np.hypot(start[:, TX], start[:, TY]), scene.efficiency
    table = expected_tracks(profile, scale.counts, slope, geometry.acceptance, efficiency, measured_at)
    reading = read_energy(found, inside * 1.0, seen * efficiency, table, profile.energy, scale.counts)
    tracks = np.maximum(found.sum(axis=1), 1)
    variance = reading.variance + ((within + unrelated) * seen).sum(axis=1) / tracks**2
    return reading.energy * np.exp(scale.offset), np.where(tracks >= FEWEST_TRACKS, variance, np.inf)


@kernel
def _count(begin: int, stop: int, scene: Scene, start: F64, first: I64, within: F64, ring: F64) -> None:
    tracks, beam = scene.rest, scene.beam
    for shower in side_by_side(start, begin, stop):
        axis, film = axis_of(start, shower), max(first[shower], 0)
        for i in tube(tracks, scene.geometry, axis, film, first[shower] + within.shape[1] - 1, RING[1], CONE):
            while tracks.first[film + 1] <= i:
                film += 1
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            if norm(kx, ky) > HOLE and not (scene.stray[i] and along_beam(beam, tracks.tx[i], tracks.ty[i])):
                within[shower, film - first[shower]] += norm(dx, dy) < RADIUS
                if norm(dx, dy) > RING[0]:
                    ring[shower, 4 * (dx > 0) + 2 * (dy > 0) + (abs(dx) > abs(dy)), film - first[shower]] += 1
