"""Where a simulated brick's films lie, and how that displaces their tracks."""

import copy

import numpy as np

from emshower.data.errors import InputError
from emshower.data.simulation import TrueFilms
from emshower.data.tracks import Tracks
from emshower.settings.simulation import Scenario

WAVES = 12  # plane waves in each film's distortion
WAVELENGTH_RANGE = 4.0  # the longest over the shortest


def draw_films(scenario: Scenario, pitch: float, rng: np.random.Generator) -> TrueFilms:
    """Each film's z and misalignment, and which are lost; the first and the last never are."""
    count = scenario.films
    _check(scenario, pitch)
    pitches = rng.normal(pitch, scenario.pitch_spread, count - 1)
    pitches += pitch * scenario.pitch_alternation * (-1) ** np.arange(count - 1)
    z = np.cumsum([0, *pitches]).astype(np.float32).astype(np.float64)
    lost = np.isin(np.arange(count), 1 + rng.choice(count - 2, scenario.lost_films, replace=False))
    spreads = (scenario.shift, scenario.shift, scenario.rotation, scenario.slope_offset, scenario.slope_offset)
    dx, dy, rotation, dtx, dty = (rng.normal(0, spread, count) for spread in spreads)

    # A stream of their own leaves a brick's tracks the same with and without these flaws.
    own = np.random.default_rng(copy.deepcopy(rng).integers(2**63))
    slipped = np.arange(count) >= (scenario.slip_film or count // 2)
    slip = scenario.slip * np.exp(2j * np.pi * own.random()) * slipped
    scale_x, scale_y, shear = own.normal(0, scenario.scale_error, (3, count))
    wavelength = scenario.distortion_length * WAVELENGTH_RANGE ** own.random((count, WAVES))
    direction, push, phase = 2 * np.pi * own.random((3, count, WAVES))
    amplitude = scenario.distortion * 2 / np.sqrt(WAVES)  # a cosine and a random direction each halve the variance
    return TrueFilms(
        z=z,
        lost=lost,
        dx=dx + slip.real,
        dy=dy + slip.imag,
        rotation=rotation + scenario.slip_rotation * slipped,
        dtx=dtx,
        dty=dty,
        scale_x=scale_x,
        scale_y=scale_y,
        shear=shear,
        shrinkage=own.normal(0, scenario.shrinkage, count),
        dz=own.normal(0, scenario.z_error, count),
        wave_kx=2 * np.pi / wavelength * np.cos(direction),
        wave_ky=2 * np.pi / wavelength * np.sin(direction),
        wave_phase=phase,
        wave_dx=amplitude * np.cos(push),
        wave_dy=amplitude * np.sin(push),
    )


def _check(scenario: Scenario, pitch: float) -> None:
    count, shorter = scenario.films, pitch * (1 - scenario.pitch_alternation)
    if scenario.lost_films > count - 2:
        raise InputError(f"simulate.lost_films: {count} films can lose {count - 2} at most")
    if scenario.pitch_spread > shorter / 10:
        raise InputError(f"simulate.pitch_spread: keep it below a tenth of the pitch, {shorter / 10:g} um")
    if scenario.slip_film >= count:
        raise InputError(f"simulate.slip_film: films count from 0, so the last is {count - 1}")


def misaligned(tracks: Tracks, films: TrueFilms, film: int, scenario: Scenario) -> Tracks:
    """One film's tracks as a scan gives them: deformed, then turned about the film's centre and shifted."""
    tracks = _deformed(tracks, films, film, scenario)
    dx, dy, angle, dtx, dty = (
        float(column[film]) for column in (films.dx, films.dy, films.rotation, films.dtx, films.dty)
    )
    if not any((dx, dy, angle, dtx, dty)):
        return tracks
    sin, cos = float(np.sin(angle)), float(np.cos(angle))
    x, y = tracks.x - scenario.width / 2, tracks.y - scenario.height / 2
    moved = (
        cos * x - sin * y + (scenario.width / 2 + dx),
        sin * x + cos * y + (scenario.height / 2 + dy),
        cos * tracks.tx - sin * tracks.ty + dtx,
        sin * tracks.tx + cos * tracks.ty + dty,
    )
    x, y, tx, ty = (column.astype(np.float32, copy=False) for column in moved)
    return tracks._replace(x=x, y=y, tx=tx, ty=ty)


def _deformed(tracks: Tracks, films: TrueFilms, film: int, scenario: Scenario) -> Tracks:
    scale_x, scale_y, shear, shrinkage, dz = (
        float(column[film]) for column in (films.scale_x, films.scale_y, films.shear, films.shrinkage, films.dz)
    )
    waves = np.flatnonzero(np.hypot(films.wave_dx[film], films.wave_dy[film]))
    if not any((scale_x, scale_y, shear, shrinkage, dz, len(waves))):
        return tracks
    x, y = tracks.x - scenario.width / 2, tracks.y - scenario.height / 2
    dx, dy = scale_x * x + shear * y + dz * tracks.tx, scale_y * y + shear * x + dz * tracks.ty
    for wave in waves:
        kx, ky, phase = (float(column[film, wave]) for column in (films.wave_kx, films.wave_ky, films.wave_phase))
        height = np.cos(kx * x + ky * y + phase)
        dx += float(films.wave_dx[film, wave]) * height
        dy += float(films.wave_dy[film, wave]) * height
    return tracks._replace(
        x=tracks.x + dx, y=tracks.y + dy, tx=tracks.tx * (1 + shrinkage), ty=tracks.ty * (1 + shrinkage)
    )
