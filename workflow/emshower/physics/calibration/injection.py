"""Efficiency and chance showers on an unlabelled brick: add showers that are known, or destroy those there are."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emshower.data.arrays import F32
from emshower.data.evaluation import Tally
from emshower.data.library import Library, Volume
from emshower.data.tracks import Brick
from emshower.physics.evaluation.figures import binned_efficiency, efficiency_row, pooled_matches
from emshower.physics.evaluation.statistics import poisson_interval
from emshower.physics.simulate import draw_particles, join_tracks, measure, part_of, place_showers
from emshower.physics.simulate.brick import start_films
from emshower.physics.simulate.placing import wrapped
from emshower.physics.simulate.scanning import with_chi2
from emshower.physics.simulate.tables import as_background
from emshower.settings.detector import Response
from emshower.settings.simulation import InjectSettings


def inject_showers(
    brick: Brick,
    library: Library,
    volume: Volume,
    response: Response,
    chi2_pool: F32 | None,
    settings: InjectSettings,
    rng: np.random.Generator,
) -> Iterator[Brick]:
    """Copies of an aligned brick, one at a time, each with some test showers of the library after its own tracks.

    Only the injected showers are in the truth. Their chi2 is drawn from `chi2_pool`, that of the brick's true tracks
    in order of slope; it is None if the brick has no chi2.
    """
    area = (volume.x_max - volume.x_min) * (volume.y_max - volume.y_min)
    per_copy = max(1, int(area / settings.spacing**2))
    copies = min(math.ceil(settings.showers / per_copy), settings.max_copies)
    pool = part_of(library, "test")
    pool = pool[np.diff(library.offsets)[pool] >= settings.min_tracks]
    particles = draw_particles(pool, min(settings.showers, copies * per_copy), rng)
    films = start_films(len(volume.film_z), settings.start_depth)
    for share in np.array_split(particles, copies):
        placed = place_showers(library, share, volume, rng, margin=settings.margin, start_films=films)
        tracks, truth = measure(*placed, response, rng)
        tracks = with_chi2(tracks, chi2_pool, rng)
        yield Brick(*join_tracks([as_background(brick.tracks), (tracks, truth)]), brick.number)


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


def shuffle_films(brick: Brick, volume: Volume, rng: np.random.Generator) -> Brick:
    """The brick with its films in random order, so that any shower found in it is there by chance.

    Each film also slides sideways, round the volume's edges: a shower along z would otherwise stay a dense column.
    """
    tracks, film_z = brick.tracks, volume.film_z[np.isfinite(volume.film_z)]
    film = np.searchsorted((film_z[1:] + film_z[:-1]) / 2, tracks.z).astype(np.int16)
    dx, dy = rng.random((2, len(film_z)), np.float32)
    dx, dy = dx * (volume.x_max - volume.x_min), dy * (volume.y_max - volume.y_min)
    x, y = wrapped(tracks.x + dx[film], tracks.y + dy[film], volume)
    z = tracks.z + (rng.permutation(film_z) - film_z)[film]
    return Brick(*as_background(tracks._replace(x=x, y=y, z=z)), brick.number)


def chance_rate(counts: Sequence[int]) -> dict[str, float]:
    """Chance showers per brick, with the Poisson interval, from the number found in each shuffled copy."""
    total, copies = int(sum(counts)), len(counts)
    low, high = poisson_interval(total)
    return {"copies": copies, "showers": total, "per_brick": total / copies, "low": low / copies, "high": high / copies}
