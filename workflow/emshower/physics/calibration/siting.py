"""Lay library showers into a scanned volume of any outline."""

import numpy as np

from emshower.data.arrays import F32, F64, Floats, Ints, Mask
from emshower.data.background import Background
from emshower.data.library import Library, Volume
from emshower.physics.background.lookup import centres, coverage_of
from emshower.physics.background.outline import footprint
from emshower.physics.simulate.placing import fired, grid_of, lay_showers
from emshower.physics.simulate.tables import Labelled

POINTS = 20_000
BOUNDLESS = 1e7  # um


def scanned_points(background: Background, rng: np.random.Generator) -> F64:
    """Rows of x and y, spread evenly over the scanned area."""
    covered = footprint(background)
    total = np.cumsum(covered, dtype=np.float64)
    row, column = np.unravel_index(np.searchsorted(total, rng.random(POINTS) * total[-1], "right"), covered.shape)
    within = (rng.random((POINTS, 2)) - 0.5) / [background.x.per_step, background.y.per_step]
    return np.column_stack([centres(background.x)[column], centres(background.y)[row]]) + within


def showers_at(
    library: Library,
    particles: Ints,
    points: F64,
    film_z: F32,
    start_films: tuple[int, int],
    rng: np.random.Generator,
    beam: complex = 0,
) -> Labelled:
    """All the true tracks of a shower for each of `particles`, fired at one of `points` along the `beam`."""
    everywhere = Volume(film_z, -BOUNDLESS, BOUNDLESS, -BOUNDLESS, BOUNDLESS)
    poses = fired(particles, everywhere, BOUNDLESS, start_films, rng)
    tracks, truth = lay_showers(library, poses, everywhere, grid_of(library, everywhere, beam))
    assert truth.origins is not None
    x, y = points[(rng.random(len(particles)) * len(points)).astype(int)].T
    origins = truth.origins._replace(x=truth.origins.x + x, y=truth.origins.y + y)
    x, y = (np.asarray(own + shift[truth.shower], np.float32) for own, shift in ((tracks.x, x), (tracks.y, y)))
    return tracks._replace(x=x, y=y), truth._replace(origins=origins)


def scanned(background: Background, film_z: F32, x: Floats, y: Floats, z: Floats) -> Mask:
    """Whether each point was scanned, on the next film that is not lost. `film_z` may repeat the map's films."""
    films = np.flatnonzero(np.isfinite(film_z))
    film = films[np.minimum(np.searchsorted(film_z[films], z), len(films) - 1)]
    return coverage_of(background, film % len(background.level), x, y) >= 0.5
