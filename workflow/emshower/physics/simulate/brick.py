"""Whole bricks, built film by film so that little more than the result is ever in memory."""

import numpy as np

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.data.library import Libraries, Library, Volume
from emshower.data.simulation import TrueFilms
from emshower.data.tracks import NEUTRINO_KINDS, Brick, Scope, Tracks, Truth
from emshower.physics.simulate.events import as_events, place_events
from emshower.physics.simulate.films import misaligned
from emshower.physics.simulate.muons import place_muons
from emshower.physics.simulate.overlaps import seen_in_views
from emshower.physics.simulate.particles import draw_particles, part_of
from emshower.physics.simulate.placing import fired, grid_of, lay_showers
from emshower.physics.simulate.scanning import beam_fakes, fake_chi2, fake_tracks, measure, true_chi2
from emshower.physics.simulate.tables import Labelled, as_background, join_tracks, take_tracks
from emshower.settings.simulation import Scenario


def start_films(films: int, start_depth: float) -> tuple[int, int]:
    """The first and last film before which showers may be fired, if they start in that share of the stack."""
    first = min(1, films - 1)
    return first, max(first, int(start_depth * films) - 1)


def _drawn_events(library: Library, scenario: Scenario, role: str, rng: np.random.Generator) -> I64:
    pool, drawn = part_of(library, role), []
    kind = abs(library.pdg[pool])
    neutrinos = np.isin(kind, [NEUTRINO_KINDS[name] for name in scenario.neutrino_kinds])
    for count, fits in (
        (scenario.neutrinos, neutrinos),
        (scenario.hadrons, ~np.isin(kind, [*NEUTRINO_KINDS.values()])),
    ):
        if count and not fits.any():
            raise InputError(f"detector.event_library: has no {role} events of these kinds; make a larger one")
        drawn.append(draw_particles(pool[fits], count, rng, library.weight[pool[fits]]))
    return np.concatenate(drawn)


def _true_tracks(
    scenario: Scenario, volume: Volume, libraries: Libraries, role: str, rng: np.random.Generator
) -> Labelled:
    showers, muons, events = libraries
    pool = part_of(showers, role, tail=scenario.tail)
    size, energy = np.diff(showers.offsets)[pool], showers.energy[pool]
    fits = (size >= scenario.min_tracks) & (size <= scenario.max_tracks)
    pool = pool[fits & (energy >= scenario.min_energy) & (energy <= scenario.max_energy)]
    particles = draw_particles(pool, scenario.showers + int(rng.integers(scenario.extra_showers + 1)), rng)
    first, last = start_films(scenario.films, scenario.start_depth)
    films, beam = (1 - scenario.upstream if scenario.upstream else first, last), complex(*scenario.beam_slope)
    poses = fired(particles, volume, scenario.margin, films, rng)
    tracks, truth = lay_showers(showers, poses, volume, grid_of(showers, volume, beam))
    parts = [(tracks, as_events(truth, volume) if scenario.whole() else truth)]
    if scenario.neutrinos or scenario.hadrons:
        if events is None or events.films < scenario.films - min(films[0], 0):
            needed = scenario.films - min(films[0], 0)
            raise InputError(f"detector.event_library: needs {needed} films; lower simulate.films or simulate.upstream")
        poses = fired(_drawn_events(events, scenario, role, rng), volume, scenario.margin, films, rng)
        parts.append(place_events(events, poses, volume, grid_of(events, volume, beam), scenario.cascade_tracks))
    if scenario.muons:
        if muons is None or muons.films < scenario.films:
            raise InputError(
                f"simulate.muons: needs a muon library of {scenario.films} films; make one, or set it to 0"
            )
        parts.append(place_muons(muons, part_of(muons, role), volume, scenario, rng))
    return join_tracks(parts)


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
    films: TrueFilms, scenario: Scenario, libraries: Libraries, role: str, rng: np.random.Generator
) -> Brick:
    """The scanned tracks of the given films, film by film, from the library particles of `role`."""
    volume = Volume(np.where(films.lost, np.nan, films.z).astype(np.float32), 0, scenario.width, 0, scenario.height)
    true, truth = _true_tracks(scenario, volume, libraries, role, rng)
    film_of = np.searchsorted(films.z.astype(np.float32), true.z).astype(np.int16)
    by_film = np.split(np.argsort(film_of, kind="stable"), np.cumsum(np.bincount(film_of, minlength=len(films.z))))
    even, crowded = (
        rng.poisson(density * scenario.width * scenario.height / 1e6, len(films.z)) * ~films.lost
        for density in (scenario.fakes, scenario.beam_fakes)
    )

    # Pages that the efficiency leaves unwritten cost no memory.
    most, used = (len(true.x) + even.sum() + crowded.sum()) * (4 if scenario.views.overlap else 1), 0
    columns = [np.empty(most, np.float32) for _ in range(5 + scenario.chi2)]
    shower, event = np.empty(most, np.int32), np.empty(most, np.int32)
    for film in np.flatnonzero(~films.lost).tolist():
        fakes = fake_tracks(even[film], films.z[film], volume, scenario.response.acceptance, rng)
        if crowded[film]:
            further = beam_fakes(crowded[film], films.z[film], volume, scenario, rng)
            fakes, _ = join_tracks([as_background(fakes), as_background(further)])
        tracks, labels = _scan_film(take_tracks(true, truth, by_film[film]), fakes, scenario, rng)
        rows = slice(used, used := used + len(tracks.x))
        shower[rows] = labels.shower
        if labels.events:
            event[rows] = labels.events.of_track
        for column, values in zip(columns, misaligned(tracks, films, film, scenario), strict=False):
            column[rows] = values
    scope = Scope(scenario.electron_energy, scenario.area(), float(np.diff(films.z).mean()))
    events = truth.events and truth.events._replace(of_track=event[:used], scope=scope)
    return Brick(Tracks(*(column[:used] for column in columns)), Truth(shower[:used], truth.origins, events))
