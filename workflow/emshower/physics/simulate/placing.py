"""Library particles as true tracks in a volume.

Positions and slopes are complex numbers here, x + iy, so that a turn about z is a product.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64, Floats, Ints, Mask, Points
from emshower.data.library import Library, Volume
from emshower.data.tracks import PHOTON, Origins, Tracks, Truth
from emshower.physics.simulate.particles import spans
from emshower.physics.simulate.tables import Labelled, take_tracks

Span = tuple[int, int]  # the first and the last


class Grid(NamedTuple):
    """The evenly spaced stack nearest to a volume's films, and how far each real film lies behind its own."""

    front: float
    pitch: float
    scale: float  # of the library's lengths; scaling them all alike keeps every slope
    residual: F64
    beam: complex  # the slope that the library's z axis gets

    def z(self, film: Floats) -> F64:
        """The z at a film number, which may be a fraction."""
        return self.front + self.pitch * film + np.interp(film, np.arange(len(self.residual)), self.residual)


def grid_of(library: Library, volume: Volume, beam: complex = 0) -> Grid:
    film = np.flatnonzero(np.isfinite(volume.film_z))
    z = volume.film_z[film].astype(np.float64)
    pitch = np.polyfit(film, z, 1)[0] if len(film) > 1 else library.pitch
    front = float(np.mean(z - pitch * film))
    residual = np.interp(np.arange(len(volume.film_z)), film, z - front - pitch * film)
    return Grid(front, pitch, pitch / library.pitch, residual, beam)


class Poses(NamedTuple):
    """Where library entries go: their start, their turn about z, and the film that stands for their layer 0."""

    entry: I64
    start: Points
    turn: Points
    film: I64

    def take(self, index: Ints) -> "Poses":
        return Poses(self.entry[index], self.start[index], self.turn[index], self.film[index])


def scatter(entries: Ints, film: I64, volume: Volume, margin: float, rng: np.random.Generator) -> Poses:
    def uniform(low: float, high: float) -> F64:
        return (low + high) / 2 + max(high - low - 2 * margin, 0) * (rng.random(len(entries)) - 0.5)

    start = uniform(volume.x_min, volume.x_max) + 1j * uniform(volume.y_min, volume.y_max)
    return Poses(np.asarray(entries, np.int64), start, np.exp(2j * np.pi * rng.random(len(entries))), film)


def lay(library: Library, poses: Poses, volume: Volume, grid: Grid) -> tuple[Tracks, I64]:
    """The tracks on the volume's films, not yet cut to its sides, and the pose that each belongs to."""
    rows, owner = spans(library.offsets[poses.entry], np.diff(library.offsets)[poses.entry])
    film = library.layer[rows] + poses.film[owner]
    on_film = np.append(np.isfinite(volume.film_z), False)[np.clip(film, -1, len(volume.film_z))]
    rows, owner, film = rows[on_film], owner[on_film], film[on_film]
    turn = poses.turn[owner]
    slope = (library.tx[rows] + 1j * library.ty[rows]) * turn
    at = (library.x[rows] + 1j * library.y[rows]) * turn * grid.scale + poses.start[owner] + slope * grid.residual[film]
    if grid.beam:
        at += grid.beam * (grid.pitch * library.layer[rows] + grid.residual[film])
        slope += grid.beam
    x, y, z, tx, ty = (c.astype(np.float32) for c in (at.real, at.imag, volume.film_z[film], slope.real, slope.imag))
    return Tracks(x, y, z, tx, ty), owner


def within(x: Floats, y: Floats, volume: Volume) -> Mask:
    return (x >= volume.x_min) & (x <= volume.x_max) & (y >= volume.y_min) & (y <= volume.y_max)


def inside(tracks: Tracks, truth: Truth, volume: Volume) -> Labelled:
    return take_tracks(tracks, truth, within(tracks.x, tracks.y, volume))


def _slopes(library: Library, poses: Poses, grid: Grid) -> Points:
    return (library.primary_tx + 1j * library.primary_ty)[poses.entry] * poses.turn + grid.beam


def origins_at(library: Library, poses: Poses, grid: Grid, at: Points, z: F64) -> Origins:
    slope, energy = _slopes(library, poses, grid), library.energy[poses.entry].astype(np.float64)
    x, y, tx, ty = (column.astype(np.float64) for column in (at.real, at.imag, slope.real, slope.imag))
    return Origins(x, y, z, tx, ty, energy, library.pdg[poses.entry])


def starts_of(library: Library, poses: Poses, grid: Grid, film: Floats | None = None) -> tuple[Points, F64]:
    """x + iy and z where these entries start, or else where their lines reach `film`, which may be a fraction."""
    layer = -library.depth[poses.entry].astype(np.float64) / library.pitch
    z = grid.z(poses.film + layer if film is None else film)
    at = poses.start + (library.start_x + 1j * library.start_y)[poses.entry] * grid.scale * poses.turn
    lever = z - grid.front - grid.pitch * (poses.film + layer)
    return at + grid.beam * grid.pitch * layer + _slopes(library, poses, grid) * lever, z


def fired(entries: Ints, volume: Volume, margin: float, start_films: Span, rng: np.random.Generator) -> Poses:
    """Turned at random about z, `margin` or more from the sides, in the absorber before a film of `start_films`."""
    return scatter(entries, rng.integers(*start_films, len(entries), endpoint=True), volume, margin, rng)


def lay_showers(library: Library, poses: Poses, volume: Volume, grid: Grid) -> Labelled:
    """A single shower for each pose. Every one has an origin, even if no track is inside.

    A photon's origin is the middle of the absorber before its first base track.
    """
    tracks, owner = lay(library, poses, volume, grid)
    first_layer = np.array([library.layer[library.offsets[i] : library.offsets[i + 1]].min() for i in poses.entry])
    layer = np.where(library.pdg[poses.entry] == PHOTON, first_layer - 0.5, -library.depth[poses.entry] / library.pitch)
    origins = origins_at(library, poses, grid, *starts_of(library, poses, grid, layer + poses.film))
    return inside(tracks, Truth(owner.astype(np.int32), origins), volume)


def place_showers(
    library: Library, particles: Ints, volume: Volume, rng: np.random.Generator, *, margin: float, start_films: Span
) -> Labelled:
    """One shower for each of `particles`, `fired` along z."""
    return lay_showers(library, fired(particles, volume, margin, start_films, rng), volume, grid_of(library, volume))


def wrapped(x: Floats, y: Floats, volume: Volume) -> tuple[F32, F32]:
    """What leaves through one side comes back through the other, which keeps the flux even up to the edges."""
    x_min, x_max, y_min, y_max = map(float, (volume.x_min, volume.x_max, volume.y_min, volume.y_max))
    x, y = x_min + (x - x_min) % max(x_max - x_min, 1), y_min + (y - y_min) % max(y_max - y_min, 1)
    return x.astype(np.float32, copy=False), y.astype(np.float32, copy=False)
