"""What a microscope makes of true tracks, and the fake tracks that it adds."""

import numpy as np

from emshower.data.arrays import F32, Mask
from emshower.data.library import Volume
from emshower.data.tracks import Tracks, Truth
from emshower.physics.simulate.tables import Labelled, take_tracks
from emshower.settings.detector import Response
from emshower.settings.simulation import Scenario

SLOPE_ERROR_GROWTH = 4  # along the slope, per unit slope
MAX_CHI2 = 3.0
MIN_STRIP = 10.0  # um; narrower strips would only cost the sort key its precision


def hidden_tracks(tracks: Tracks, distance: float, angle: float) -> Mask:
    """Tracks within `distance` and `angle` of an earlier one on the same film."""
    hidden = np.zeros(len(tracks.x), bool)
    if not (distance > 0 and len(hidden)):
        return hidden
    x, y = (column.astype(np.float64) - column.min() for column in (tracks.x, tracks.y))
    film = np.searchsorted(np.unique(tracks.z), tracks.z)
    strip = max(2 * distance, MIN_STRIP)
    # Two tracks this close share a strip in one of two sets of strips, the second moved by half a width.
    for shift in (0, 0.5):
        line = np.floor(y / strip + shift)
        key = (film * (line.max() + 1) + line) * (x.max() + strip) + x
        order = np.argsort(key)
        key, near, lag = np.append(key[order], np.inf), np.arange(len(order)), 1
        while len(near := near[key[near + lag] - key[near] < distance]):
            a, b = order[near], order[near + lag]
            close = np.hypot(x[a] - x[b], y[a] - y[b]) < distance
            close &= np.hypot(tracks.tx[a] - tracks.tx[b], tracks.ty[a] - tracks.ty[b]) < angle
            hidden[np.maximum(a, b)[close]] = True
            lag += 1
    return hidden


def measure(tracks: Tracks, truth: Truth, response: Response, rng: np.random.Generator) -> Labelled:
    """Apply the two-track resolution, the efficiency, the resolution and the angular acceptance, in that order."""
    efficiency = response.efficiency - response.efficiency_loss * np.hypot(tracks.tx, tracks.ty)
    seen = rng.random(len(efficiency), np.float32) < efficiency
    seen &= ~hidden_tracks(tracks, response.merge_distance, response.merge_angle)
    tracks, truth = take_tracks(tracks, truth, seen)

    dx, dy = rng.standard_normal((2, len(tracks.x)), np.float32) * np.float32(response.position_error)
    dtx, dty, along = rng.standard_normal((3, len(tracks.x)), np.float32) * np.float32(response.slope_error)
    # An even error, and a second one along the slope that makes the total 1 + 4 x slope times as large.
    slope = np.maximum(np.hypot(tracks.tx, tracks.ty), 1e-6)
    stretch = 1 + along * np.sqrt(SLOPE_ERROR_GROWTH * (2 / slope + SLOPE_ERROR_GROWTH))
    tx, ty = tracks.tx * stretch + dtx, tracks.ty * stretch + dty
    tracks = tracks._replace(x=tracks.x + dx, y=tracks.y + dy, tx=tx, ty=ty)
    return take_tracks(tracks, truth, np.hypot(tx, ty) < response.acceptance)


def fake_tracks(count: int, z: float, volume: Volume, acceptance: float, rng: np.random.Generator) -> Tracks:
    """Chance coincidences on one film: even in position, and even in slope within the acceptance."""
    x, y, radius, azimuth = rng.random((4, count), np.float32)
    x_min, x_max, y_min, y_max = map(float, (volume.x_min, volume.x_max, volume.y_min, volume.y_max))
    radius, azimuth = float(acceptance) * np.sqrt(radius), 2 * np.pi * azimuth
    x, y = x_min + (x_max - x_min) * x, y_min + (y_max - y_min) * y
    return Tracks(x, y, np.full(count, z, np.float32), radius * np.cos(azimuth), radius * np.sin(azimuth))


def beam_fakes(count: int, z: float, volume: Volume, scenario: Scenario, rng: np.random.Generator) -> Tracks:
    """Fakes whose distance in slope from the beam is exponential. Those beyond the acceptance are left out."""
    tracks = fake_tracks(count, z, volume, 1, rng)
    scale = rng.exponential(scenario.beam_fake_spread, count) / np.maximum(np.hypot(tracks.tx, tracks.ty), 1e-9)
    tx, ty = (
        np.asarray(own * scale + mean, np.float32) for own, mean in zip(tracks[3:5], scenario.beam_slope, strict=True)
    )
    seen = np.hypot(tx, ty) < scenario.response.acceptance
    return Tracks(tracks.x[seen], tracks.y[seen], tracks.z[seen], tx[seen], ty[seen])


def true_chi2(count: int, rng: np.random.Generator) -> F32:
    """Shaped like that of shower tracks in the public OPERA samples: a peak near 0.7, and a tail to the cut at 3."""
    return (rng.standard_gamma(3.2, count, np.float32) * 0.32) % MAX_CHI2


def fake_chi2(count: int, rng: np.random.Generator) -> F32:
    """Shaped like that of their background: nearly flat, then rising towards the cut."""
    value, part = rng.random((2, count), np.float32)
    return MAX_CHI2 * value ** np.where(part < 0.65, np.float32(0.85), np.float32(0.22))


def with_chi2(tracks: Tracks, pool: F32 | None, rng: np.random.Generator) -> Tracks:
    """chi2 grows with slope in real scans, so each track draws from those of the pool that rank like it in slope."""
    if pool is None:
        return tracks
    rank = np.argsort(np.argsort(np.hypot(tracks.tx, tracks.ty))) / max(len(tracks.x), 1)
    rank = 1 - np.abs(1 - np.abs(rank + rng.uniform(-0.15, 0.15, len(rank))))
    return tracks._replace(chi2=pool[np.minimum((rank * len(pool)).astype(np.int64), len(pool) - 1)])
