"""Whole bricks, built film by film so that little more than the result is ever in memory."""

import numpy as np

from emshower.data.errors import InputError
from emshower.data.library import Library, Volume
from emshower.data.simulation import TrueFilms
from emshower.data.tracks import Brick, Tracks, Truth
from emshower.physics.simulate.overlaps import seen_in_views
from emshower.physics.simulate.particles import draw_particles, part_of
from emshower.physics.simulate.placing import place_muons, place_showers
from emshower.physics.simulate.scanning import fake_chi2, fake_tracks, measure, true_chi2
from emshower.physics.simulate.tables import Labelled, as_background, join_tracks, take_tracks
from emshower.settings.simulation import Scenario


def start_films(films: int, start_depth: float) -> tuple[int, int]:
    """The first and last film before which showers may be fired, if they start in that share of the stack."""
    first = min(1, films - 1)
    return first, max(first, int(start_depth * films) - 1)


def draw_films(scenario: Scenario, pitch: float, rng: np.random.Generator) -> TrueFilms:
    """Each film's z and misalignment, and which are lost; the first and the last never are."""
    count = scenario.films
    if scenario.lost_films > count - 2:
        raise InputError(f"simulate.lost_films: {count} films can lose {count - 2} at most")
    if scenario.pitch_spread > pitch / 10:
        raise InputError(f"simulate.pitch_spread: keep it below a tenth of the pitch, {pitch / 10:g} um")
    z = np.cumsum([0, *rng.normal(pitch, scenario.pitch_spread, count - 1)]).astype(np.float32).astype(np.float64)
    lost = np.isin(np.arange(count), 1 + rng.choice(count - 2, scenario.lost_films, replace=False))
    spreads = (scenario.shift, scenario.shift, scenario.rotation, scenario.slope_offset, scenario.slope_offset)
    return TrueFilms(z, lost, *(rng.normal(0, spread, count) for spread in spreads))


def _true_tracks(
    scenario: Scenario, volume: Volume, showers: Library, muons: Library | None, role: str, rng: np.random.Generator
) -> Labelled:
    pool = part_of(showers, role)
    size, energy = np.diff(showers.offsets)[pool], showers.energy[pool]
    fits = (size >= scenario.min_tracks) & (size <= scenario.max_tracks)
    pool = pool[fits & (energy >= scenario.min_energy) & (energy <= scenario.max_energy)]
    particles = draw_particles(pool, scenario.showers + int(rng.integers(scenario.extra_showers + 1)), rng)
    films = start_films(scenario.films, scenario.start_depth)
    placed = place_showers(showers, particles, volume, rng, margin=scenario.margin, start_films=films)
    if not scenario.muons:
        return placed
    if muons is None or muons.films < scenario.films:
        raise InputError(f"simulate.muons: needs a muon library of {scenario.films} films; make one, or set it to 0")
    return join_tracks([placed, place_muons(muons, part_of(muons, role), volume, scenario, rng)])


def _misaligned(tracks: Tracks, films: TrueFilms, film: int, scenario: Scenario) -> Tracks:
    columns = (films.dx, films.dy, films.rotation, films.dtx, films.dty)
    dx, dy, angle, dtx, dty = (float(column[film]) for column in columns)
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


def _scan_film(true: Labelled, fakes: Tracks, scenario: Scenario, rng: np.random.Generator) -> Labelled:
    tracks, truth = measure(*true, scenario.response, rng)
    if scenario.chi2:
        tracks = tracks._replace(chi2=true_chi2(len(tracks.x), rng))
        fakes = fakes._replace(chi2=fake_chi2(len(fakes.x), rng))
    tracks, truth = seen_in_views(
        join_tracks([(tracks, truth), as_background(fakes)]), len(tracks.x), scenario.views, rng
    )
    # Row order must not give the truth away.
    return take_tracks(tracks, truth, rng.permutation(len(tracks.x)))


def fill_brick(
    films: TrueFilms, scenario: Scenario, showers: Library, muons: Library | None, role: str, rng: np.random.Generator
) -> Brick:
    """The scanned tracks of the given films, film by film, from the library particles of `role`."""
    volume = Volume(np.where(films.lost, np.nan, films.z).astype(np.float32), 0, scenario.width, 0, scenario.height)
    true, truth = _true_tracks(scenario, volume, showers, muons, role, rng)
    film_of = np.searchsorted(films.z.astype(np.float32), true.z).astype(np.int16)
    by_film = np.split(np.argsort(film_of, kind="stable"), np.cumsum(np.bincount(film_of, minlength=len(films.z))))
    fake_counts = rng.poisson(scenario.fakes * scenario.width * scenario.height / 1e6, len(films.z)) * ~films.lost

    # Pages that the efficiency leaves unwritten cost no memory.
    most, used = (len(true.x) + fake_counts.sum()) * (4 if scenario.views.overlap else 1), 0
    columns, shower = [np.empty(most, np.float32) for _ in range(5 + scenario.chi2)], np.empty(most, np.int32)
    for film in np.flatnonzero(~films.lost).tolist():
        fakes = fake_tracks(fake_counts[film], films.z[film], volume, scenario.response.acceptance, rng)
        tracks, labels = _scan_film(take_tracks(true, Truth(truth.shower), by_film[film]), fakes, scenario, rng)
        rows = slice(used, used := used + len(tracks.x))
        shower[rows] = labels.shower
        for column, values in zip(columns, _misaligned(tracks, films, film, scenario), strict=False):
            column[rows] = values
    return Brick(Tracks(*(column[:used] for column in columns)), Truth(shower[:used], truth.origins))
