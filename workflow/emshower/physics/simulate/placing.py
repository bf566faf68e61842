"""Library particles as true tracks in a volume.

Positions and slopes are complex numbers here, x + iy, so that a turn about z is a product.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64, Floats, Ints, Points
from emshower.data.library import Library, Volume
from emshower.data.tracks import BACKGROUND, MUON, PHOTON, Origins, Tracks, Truth
from emshower.physics.simulate.particles import draw_particles, parent_of, spans
from emshower.physics.simulate.tables import Labelled, as_background, join_tracks, take_tracks
from emshower.settings.simulation import Scenario

Span = tuple[int, int]  # the first and the last
MUONS_AT_ONCE = 4096  # keeps the temporary arrays in the processor's cache


class _Grid(NamedTuple):
    """The evenly spaced stack nearest to a volume's films, and how far each real film lies behind its own."""

    front: float
    pitch: float
    scale: float  # of the library's lengths; scaling them all alike keeps every slope
    residual: F64

    def z(self, film: Floats) -> F64:
        """The z at a film number, which may be a fraction."""
        return self.front + self.pitch * film + np.interp(film, np.arange(len(self.residual)), self.residual)


def _grid(library: Library, volume: Volume) -> _Grid:
    film = np.flatnonzero(np.isfinite(volume.film_z))
    z = volume.film_z[film].astype(np.float64)
    pitch = np.polyfit(film, z, 1)[0] if len(film) > 1 else library.pitch
    front = float(np.mean(z - pitch * film))
    residual = np.interp(np.arange(len(volume.film_z)), film, z - front - pitch * film)
    return _Grid(front, pitch, pitch / library.pitch, residual)


class _Poses(NamedTuple):
    """Where library entries go: their start, their turn about z, and the film that stands for their layer 0."""

    entry: I64
    start: Points
    turn: Points
    film: I64

    def take(self, index: Ints) -> "_Poses":
        return _Poses(self.entry[index], self.start[index], self.turn[index], self.film[index])


def _scatter(entries: Ints, film: I64, volume: Volume, margin: float, rng: np.random.Generator) -> _Poses:
    def uniform(low: float, high: float) -> F64:
        return (low + high) / 2 + max(high - low - 2 * margin, 0) * (rng.random(len(entries)) - 0.5)

    start = uniform(volume.x_min, volume.x_max) + 1j * uniform(volume.y_min, volume.y_max)
    return _Poses(np.asarray(entries, np.int64), start, np.exp(2j * np.pi * rng.random(len(entries))), film)


def _lay(library: Library, poses: _Poses, volume: Volume, grid: _Grid) -> tuple[Tracks, I64]:
    """The tracks on the volume's films, not yet cut to its sides, and the pose that each belongs to."""
    rows, owner = spans(library.offsets[poses.entry], np.diff(library.offsets)[poses.entry])
    film = library.layer[rows] + poses.film[owner]
    on_film = np.append(np.isfinite(volume.film_z), False)[np.minimum(film, len(volume.film_z))]
    rows, owner, film = rows[on_film], owner[on_film], film[on_film]
    turn = poses.turn[owner]
    slope = (library.tx[rows] + 1j * library.ty[rows]) * turn
    at = (library.x[rows] + 1j * library.y[rows]) * turn * grid.scale + poses.start[owner] + slope * grid.residual[film]
    x, y, z, tx, ty = (c.astype(np.float32) for c in (at.real, at.imag, volume.film_z[film], slope.real, slope.imag))
    return Tracks(x, y, z, tx, ty), owner


def _inside(tracks: Tracks, truth: Truth, volume: Volume) -> Labelled:
    x, y = tracks.x, tracks.y
    within = (x >= volume.x_min) & (x <= volume.x_max) & (y >= volume.y_min) & (y <= volume.y_max)
    return take_tracks(tracks, truth, within)


def _origins(library: Library, poses: _Poses, at: Points, z: F64, pdg: Ints) -> Origins:
    slope = (library.primary_tx + 1j * library.primary_ty)[poses.entry] * poses.turn
    energy = library.energy[poses.entry].astype(np.float64)
    x, y, tx, ty = (column.astype(np.float64) for column in (at.real, at.imag, slope.real, slope.imag))
    return Origins(x, y, z, tx, ty, energy, pdg.astype(np.int32))


def place_showers(
    library: Library, particles: Ints, volume: Volume, rng: np.random.Generator, *, margin: float, start_films: Span
) -> Labelled:
    """One shower for each of `particles`, turned at random about z and starting `margin` or more from the sides.

    Each is fired in the absorber before a film drawn from `start_films`, both ends included. A photon's origin is
    the middle of the absorber before its first base track. Every shower has an origin, even if no track is inside.
    """
    grid = _grid(library, volume)
    poses = _scatter(particles, rng.integers(*start_films, len(particles), endpoint=True), volume, margin, rng)
    tracks, owner = _lay(library, poses, volume, grid)

    fired = poses.film - library.depth[poses.entry] / library.pitch
    first_layer = [library.layer[library.offsets[i] : library.offsets[i + 1]].min() for i in poses.entry]
    pdg = library.pdg[poses.entry]
    z = grid.z(np.where(pdg == PHOTON, poses.film + np.array(first_layer) - 0.5, fired))
    slope = (library.primary_tx + 1j * library.primary_ty)[poses.entry] * poses.turn
    at = poses.start + slope * (z - grid.front - grid.pitch * fired)
    return _inside(tracks, Truth(owner.astype(np.int32), _origins(library, poses, at, z, pdg)), volume)


def wrapped(x: Floats, y: Floats, volume: Volume) -> tuple[F32, F32]:
    """What leaves through one side comes back through the other, which keeps the flux even up to the edges."""
    x_min, x_max, y_min, y_max = map(float, (volume.x_min, volume.x_max, volume.y_min, volume.y_max))
    x, y = x_min + (x - x_min) % max(x_max - x_min, 1), y_min + (y - y_min) % max(y_max - y_min, 1)
    return x.astype(np.float32, copy=False), y.astype(np.float32, copy=False)


def _through(library: Library, muons: _Poses, volume: Volume, grid: _Grid) -> Labelled:
    tracks, _ = _lay(library, muons, volume, grid)
    x, y = wrapped(tracks.x, tracks.y, volume)
    return as_background(tracks._replace(x=x, y=y))


def _muon_showers(library: Library, muons: _Poses, volume: Volume, grid: _Grid, min_tracks: int) -> Labelled:
    """The showers that `muons` start. Those with under `min_tracks` tracks inside count as background."""
    entry, muon = spans(muons.entry + 1, np.bincount(parent_of(library))[muons.entry] - 1)
    poses = muons.take(muon)
    # A muon's own tracks come first in its entry, film by film; the nearest one points at the interaction.
    film = -library.depth[entry].astype(np.float64) / library.pitch
    row = library.offsets[poses.entry] + np.clip(np.rint(film), 0, np.diff(library.offsets)[poses.entry] - 1)
    row, z = row.astype(np.int64), grid.z(film)
    lever = z - grid.front - grid.pitch * library.layer[row]
    local = (library.x + 1j * library.y)[row] * grid.scale + (library.tx + 1j * library.ty)[row] * lever
    unwrapped = poses.start + local * poses.turn
    x, y = wrapped(unwrapped.real, unwrapped.imag, volume)
    poses = poses._replace(entry=entry, start=poses.start + (x + 1j * y - unwrapped))

    tracks, owner = _lay(library, poses, volume, grid)
    tracks, truth = _inside(tracks, Truth(owner.astype(np.int32)), volume)
    real = np.bincount(truth.shower, minlength=len(entry)) >= min_tracks
    label = np.where(real, np.cumsum(real) - 1, BACKGROUND).astype(np.int32)
    chosen = np.flatnonzero(real)
    origins = _origins(library, poses.take(chosen), (x + 1j * y)[chosen], z[chosen], np.full(len(chosen), MUON))
    return tracks, Truth(label[truth.shower], origins)


def place_muons(library: Library, pool: Ints, volume: Volume, scenario: Scenario, rng: np.random.Generator) -> Labelled:
    """The scenario's muons on every film, drawn from `pool`, with their knock-on electrons.

    An interaction that leaves `muon_shower_tracks` or more is a true shower with the particle code MUON; the muon's own
    tracks stay background. Without `muon_showers`, muons that have such an interaction are left out.
    """
    min_tracks = scenario.muon_shower_tracks
    if not scenario.muon_showers:
        parent = parent_of(library)
        large = (parent != np.arange(len(parent))) & (np.diff(library.offsets) >= min_tracks)
        pool = np.setdiff1d(pool, parent[large])
    count = rng.poisson(scenario.muons * (volume.x_max - volume.x_min) * (volume.y_max - volume.y_min) / 1e6)
    muons = _scatter(draw_particles(pool, count, rng), np.zeros(count, np.int64), volume, 0, rng)
    grid = _grid(library, volume)
    batches = np.array_split(np.arange(count), count // MUONS_AT_ONCE + 1)
    parts = [_through(library, muons.take(batch), volume, grid) for batch in batches]
    return join_tracks([*parts, _muon_showers(library, muons, volume, grid, min_tracks)])
