"""Learn to tell electrons from photons, at even prior odds whatever the training bricks hold."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32
from emshower.data.library import Library, Volume
from emshower.data.links import Links
from emshower.data.models import Forest
from emshower.data.tracks import COORDINATES, ELECTRON, PHOTON, coordinates
from emshower.physics.learning.boosting import fit_small
from emshower.physics.showers import primary
from emshower.physics.simulate.particles import draw_particles, part_of
from emshower.physics.simulate.placing import place_showers
from emshower.physics.simulate.scanning import measure
from emshower.settings.detector import Response

LIBRARY_SHOWERS = 400
# The library's showers are free of background and of mistakes in reconstruction. Counting them as only this many of
# each kind keeps the classifier modest, and lets a training sample that has more of both kinds prevail.
LIBRARY_WEIGHT = 20
SIDE = 1e6  # um; no shower reaches the edge of so wide a film
SIGNS = {name: -1 if name.startswith("extra") else int(name.startswith("films")) for name in primary.NAMES}


class Primaries(NamedTuple):
    values: F32  # per shower, primary.NAMES
    pdg: I32


def library_primaries(library: Library, response: Response, like: Links, seed: int) -> Primaries:
    """The starts of library showers as scanning with this `response` sees them, in a stack as deep as `like`'s."""
    rng, pool, film_z = np.random.default_rng(seed), part_of(library, "train"), like.geometry.film_z
    pool = pool[np.diff(library.offsets)[pool] > 0]
    particles = draw_particles(pool, min(len(pool), LIBRARY_SHOWERS), rng)
    volume, start_films = Volume(film_z, 0, SIDE, 0, SIDE), (0, len(film_z) // 2)
    placed = place_showers(library, particles, volume, rng, margin=SIDE / 10, start_films=start_films)
    tracks, truth = measure(*placed, response, rng)
    order = np.argsort(tracks.z, kind="stable")
    links = like._replace(tracks=like.tracks._replace(**{name: getattr(tracks, name)[order] for name in COORDINATES}))
    values = primary.describe_primaries(links, truth.shower[order], np.column_stack(coordinates(truth.origins)))
    seen = np.unique(truth.shower)
    return Primaries(values[seen], library.pdg[particles[seen]].astype(np.int32))


def fit_electron(training: Primaries, library: Primaries, seed: int) -> Forest:
    """Within each source both kinds weigh the same, so neither the mix nor the source says anything of the kind.

    A source that lacks one kind has no weight. If both do, the probability is one half.
    """
    weight = np.concatenate([_balanced(training.pdg, np.inf), _balanced(library.pdg, LIBRARY_WEIGHT)])
    values, pdg = (np.concatenate(column)[weight > 0] for column in zip(training, library, strict=True))
    return fit_small(values, np.abs(pdg) == ELECTRON, SIGNS, seed, weight[weight > 0])


def _balanced(pdg: I32, most: float) -> F32:
    """Weights that give each kind the total of the rarer one, or `most` if that is less."""
    kinds = np.abs(pdg) == ELECTRON, pdg == PHOTON
    total = min(most, *(kind.sum() for kind in kinds))
    return np.select(kinds, [total / max(kind.sum(), 1) for kind in kinds]).astype(np.float32)
