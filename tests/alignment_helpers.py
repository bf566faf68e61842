"""Simulated bricks with and without misaligned films, and how far an aligned stack lies from the truth."""

import functools

import numpy as np
from physics_helpers import SETTINGS
from simulation_helpers import brick_of

from emshower.data.tracks import Tracks
from emshower.physics.alignment.measuring import measure_alignment
from emshower.physics.alignment.moving import aligned
from emshower.physics.brick.films import stack_films

SIDE, FILMS = 16_000, 20
COSMICS = {"width": SIDE, "height": SIDE, "films": FILMS, "showers": 0, "fakes": 10, "muons": 1, "muon_showers": False}
BEAM = {**COSMICS, "detector": "snd", "width": 4000, "height": 4000, "films": 12, "muons": 1000}
SHOWERS = {**COSMICS, "width": 25_000, "height": 25_000, "films": 58, "showers": 30, "fakes": 1, "muons": 0}
LOOSE = {"shift": 500, "rotation": 0.005}
AFFINE = {"shift": 20, "slope_offset": 0.003, "scale_error": 0.002, "shrinkage": 0.01, "z_error": 30}


@functools.cache
def scan(**keys):
    """The tracks are the same, row by row, whatever the films' misalignment."""
    return brick_of(**keys).tracks


def film_of(tracks):
    return np.searchsorted(np.unique(tracks.z), tracks.z)


def shifted(tracks, dy):
    return tracks._replace(y=(tracks.y + dy).astype(np.float32))


def kept(tracks, rows):
    return Tracks(*(column[rows] for column in tracks[:5]))


def joined(*parts):
    return Tracks(
        *(np.concatenate(columns).astype(np.float32) for columns in zip(*(p[:5] for p in parts), strict=True))
    )


def align(tracks):
    """The alignment, and the aligned stack."""
    stack = stack_films(tracks, SETTINGS.films, SETTINGS.limits)
    found = measure_alignment(stack, SETTINGS.align)
    return found, aligned(stack, found)


def errors(stack, true, cells=4):
    """Mean distance from the true tracks' lines, as x + iy in um, by film and by cell of the area."""
    tracks, geometry = stack.base_tracks, stack.geometry
    film, mine = np.searchsorted(np.flatnonzero(geometry.scanned), tracks.film()), tracks.row < len(true.x)
    tracks, true, film = kept(tracks, mine), kept(true, tracks.row[mine]), film[mine]
    x, y, z = (column + corner for column, corner in zip(tracks, geometry.origin, strict=False))
    error = x - true.x + 1j * (y - true.y) - (true.tx + 1j * true.ty) * (z - true.z)
    row, column = (np.minimum((at - at.min()) / np.ptp(at) * cells, cells - 1).astype(int) for at in (true.y, true.x))
    total, count = np.zeros((film.max() + 1, cells**2), complex), np.zeros((film.max() + 1, cells**2))
    np.add.at(total, (film, row * cells + column), error)
    np.add.at(count, (film, row * cells + column), 1)
    return total * np.where(count > 0, 1 / np.maximum(count, 1), np.nan)


def rms(values):
    return float(np.sqrt(np.nanmean(np.abs(values) ** 2)))


def between_neighbours(stack, true, cells=4):
    return rms(np.diff(errors(stack, true, cells), axis=0))
