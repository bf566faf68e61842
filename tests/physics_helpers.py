"""Hand-made bricks whose every track is known."""

import numpy as np

from emshower import config
from emshower.data.tracks import Tracks
from emshower.physics.brick.films import stack_films

PITCH = 1300.0
SETTINGS = config.load()


def tracks(rows):
    return Tracks(*np.ascontiguousarray(np.asarray(rows, np.float32).T))


def stacked(rows):
    return stack_films(tracks(rows), SETTINGS.films, SETTINGS.limits)


def noise(rng, count, films, side=20_000):
    slope = 0.6 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    z = PITCH * rng.choice(films, count)
    return np.column_stack([rng.uniform(0, side, (count, 2)), z, slope.real, slope.imag])


def line(rng, films, x, y, tx=0.0, ty=0.0, error=1.0):
    """A straight track, measured in `films`, that crosses z = 0 at `x` and `y`."""
    z = PITCH * np.asarray(films, float)
    exact = np.column_stack([x + tx * z, y + ty * z, z, np.full(len(z), tx), np.full(len(z), ty)])
    return exact + error * rng.normal(0, [1, 1, 0, 0.002, 0.002], exact.shape)


def muons(rng, count, films, side=20_000, slope=0.1):
    rows = np.vstack([line(rng, films, *rng.uniform(0, side, 2), *rng.normal(0, slope, 2)) for _ in range(count)])
    return rows[((rows[:, :2] >= 0) & (rows[:, :2] <= side)).all(axis=1)]


def columns(base_tracks):
    return np.column_stack(base_tracks[:5]).astype(np.float64)
