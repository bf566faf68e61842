"""Whole bricks, built film by film so that little more than the result is ever in memory."""

import numpy as np

from emshower.data.errors import InputError
from emshower.data.library import Library, Volume
from emshower.data.simulation import TrueFilms
from emshower.data.tracks import Brick, Tracks, Truth
from emshower.physics.simulate.films import misaligned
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
        for column, values in zip(columns, misaligned(tracks, films, film, scenario), strict=False):
            column[rows] = values
    return Brick(Tracks(*(column[:used] for column in columns)), Truth(shower[:used], truth.origins))
