"""Efficiency and chance showers on an unlabelled brick: add showers that are known, or destroy those there are."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emshower.data.arrays import F64
from emshower.data.evaluation import Tally
from emshower.data.library import Library
from emshower.data.tracks import Brick
from emshower.physics.background.lookup import cells_of
from emshower.physics.calibration.siting import scanned, scanned_points, showers_at
from emshower.physics.calibration.survey import Survey
from emshower.physics.evaluation.figures import binned_efficiency, efficiency_row, pooled_matches
from emshower.physics.evaluation.statistics import poisson_interval
from emshower.physics.simulate import draw_particles, join_tracks, measure, part_of
from emshower.physics.simulate.brick import start_films
from emshower.physics.simulate.scanning import with_chi2
from emshower.physics.simulate.tables import Labelled, as_background, take_tracks
from emshower.settings.simulation import InjectSettings


def inject_showers(
    brick: Brick, library: Library, found: Survey, settings: InjectSettings, rng: np.random.Generator
) -> Iterator[Brick]:
    """Copies of an aligned brick, one at a time, each with some test showers of the library after its own tracks.

    Only the injected showers are in the truth. They start where the brick was scanned, and are seen as its survey says.
    """
    film_z = found.volume.film_z
    per_copy = max(1, int(1e6 * found.area / settings.spacing**2))
    copies = min(math.ceil(settings.showers / per_copy), settings.max_copies)
    pool = part_of(library, "test")
    pool = pool[np.diff(library.offsets)[pool] >= settings.min_tracks]
    particles = draw_particles(pool, min(settings.showers, copies * per_copy), rng)
    films = start_films(len(film_z), settings.start_depth)
    points = clear_of_edges(found, scanned_points(found.background, rng), films, settings.margin)
    for share in np.array_split(particles, copies):
        yield with_injected(brick, showers_at(library, share, points, film_z, films, rng), found, rng)


def with_injected(brick: Brick, placed: Labelled, found: Survey, rng: np.random.Generator) -> Brick:
    """The brick's own tracks as background, then those `placed` as its scanning would see them."""
    tracks, truth = measure(*placed, found.response, rng)
    seen = scanned(found.background, found.volume.film_z, tracks.x, tracks.y, tracks.z)
    tracks, truth = take_tracks(tracks, truth, seen)
    signal = with_chi2(tracks, found.chi2, rng), truth
    return Brick(*join_tracks([as_background(brick.tracks), signal]), brick.number)


def clear_of_edges(found: Survey, points: F64, films: tuple[int, int], margin: float) -> F64:
    """The points with the most scanned ground around them, out to `margin`, on the films where showers start."""
    (x, y), room = points.T, np.zeros(len(points))
    for film, turn, reach in itertools.product(films, 1j ** np.arange(4), (0, margin / 2, margin)):
        z = np.full(len(x), np.nanmax(found.volume.film_z[: film + 1]))
        room += scanned(found.background, found.volume.film_z, x + reach * turn.real, y + reach * turn.imag, z)
    return points[room >= np.quantile(room, 0.99)]


def injection_table(tallies: Sequence[Tally], settings: InjectSettings) -> list[dict[str, Any]]:
    """Efficiency and energy response of the injected showers: a row for all, then rows against energy and depth.

    Every injected shower counts, even one that left no track. Showers of the brick's own enter nothing.
    """
    matches = pooled_matches(tallies)
    depths = np.linspace(np.floor(matches.depth.min()), np.floor(matches.depth.max()) + 1, settings.depth_bins + 1)
    return [
        {"against": "all", "from": None, "to": None, **efficiency_row(matches, np.ones(len(matches.found), bool))},
        *binned_efficiency(matches, "energy", matches.energy, np.sort(settings.energy_edges)),
        *binned_efficiency(matches, "depth", matches.depth, depths),
    ]


def shuffle_films(brick: Brick, found: Survey, rng: np.random.Generator) -> Brick:
    """The brick with its films in random order, so that any shower found in it is there by chance.

    Each film's tracks also slide along its scanned cells, taken row by row as one ring: a shower along z would
    otherwise stay a dense column.
    """
    tracks, background, films = brick.tracks, found.background, np.flatnonzero(np.isfinite(found.volume.film_z))
    film_z, across, along = found.volume.film_z[films], background.x, background.y
    film = np.searchsorted((film_z[1:] + film_z[:-1]) / 2, tracks.z).astype(np.int16)
    x, y, order = tracks.x.copy(), tracks.y.copy(), np.argsort(film, kind="stable")
    for number, rows in zip(films, np.split(order, np.cumsum(np.bincount(film))), strict=False):
        ring = np.flatnonzero(background.coverage[number] >= 0.5)
        place = np.full(background.place.shape, -1)
        place.flat[ring] = np.arange(len(ring))
        rows = rows[place[cells_of(along, y[rows]), cells_of(across, x[rows])] >= 0]
        row, column = cells_of(along, y[rows]), cells_of(across, x[rows])
        at = place[row, column] + (x[rows] - across.edges[column]) * across.per_step + rng.random() * len(ring)
        up = (y[rows] - along.edges[row]) * along.per_step + rng.random()
        row, column = np.unravel_index(ring.take(at.astype(int), mode="wrap"), place.shape)
        x[rows], y[rows] = across.edges[column] + at % 1 / across.per_step, along.edges[row] + up % 1 / along.per_step
    z = tracks.z + (rng.permutation(film_z) - film_z)[film]
    return Brick(*as_background(tracks._replace(x=x, y=y, z=z)), brick.number)


def chance_rate(counts: Sequence[int]) -> dict[str, float]:
    """Chance showers per brick, with the Poisson interval, from the number found in each shuffled copy."""
    total, copies = int(sum(counts)), len(counts)
    low, high = poisson_interval(total)
    return {"copies": copies, "showers": total, "per_brick": total / copies, "low": low / copies, "high": high / copies}


def rate_per_cm2(count: int, area: float) -> dict[str, float]:
    """With its Poisson interval, from the number found in so many mm^2."""
    low, high = (100 * limit / area for limit in poisson_interval(count))
    return {"candidates": count, "cm2": area / 100, "per_cm2": 100 * count / area, "low": low, "high": high}
