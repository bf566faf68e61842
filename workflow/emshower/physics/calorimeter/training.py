"""Train the joining network on overlaid library particles.

It learns from the pairs that it meets itself: first in joins guided by the truth, then twice in its own.
"""

import functools
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from emshower.data.arrays import F32, F64, I64, Floats, Mask
from emshower.data.hits import Joiner, ShowerLibrary
from emshower.physics.calorimeter.joining import join, log_odds
from emshower.physics.calorimeter.overlay import library_part, overlay
from emshower.physics.calorimeter.pairs import Joins
from emshower.physics.calorimeter.pieces import Pieces, split, together
from emshower.settings.calorimeter import JoinSettings, JoinTraining

_MOST_PARTICLES = 7
_BATCH = 25  # events


class _Examples(NamedTuple):
    features: F32
    same: Mask


def train_joiner(library: ShowerLibrary, settings: JoinTraining, joins: JoinSettings, seed: int) -> Joiner:
    rng = np.random.default_rng(seed)
    joiner: Joiner | None = None
    examples: list[_Examples] = []
    names = ""

    def judge(particle: I64, pieces: Pieces, candidates: Joins) -> Floats:
        nonlocal names
        names = " ".join(candidates.features)
        same, weight = _answers(pieces, candidates, particle)
        # Drawing pairs in proportion to their weight spares keeping the millions that matter little.
        drawn = np.repeat(np.arange(len(same)), rng.poisson(settings.draws * weight))
        examples.append(_Examples(candidates.matrix().T[drawn], same[drawn]))
        if joiner is None:
            return np.where(same, rng.normal(4 - np.log1p(candidates.gap), 2), -np.inf)
        return log_odds(joiner, candidates)

    for share in (0.1, 0.2, 0.7):
        for _ in range(max(1, round(share * settings.events / _BATCH))):
            pieces, particles = zip(*(_varied_event(library, settings.knee, rng) for _ in range(_BATCH)), strict=True)
            particle = np.concatenate([own + event * _MOST_PARTICLES for event, own in enumerate(particles)])
            join(together(list(pieces)), functools.partial(judge, particle), joins)
        features, same = map(np.concatenate, zip(*examples, strict=True))
        if joiner is None:
            examples.clear()
        joiner = Joiner(names, *_fit(features, same, settings.units, seed))
    assert joiner is not None
    return joiner


def _varied_event(library: ShowerLibrary, knee: float, rng: np.random.Generator) -> tuple[Pieces, I64]:
    """Crowding, granularity and errors in the scales and the flight all vary, so that other detectors suit too."""
    pool = library_part(library, training=True)
    # The library is even in the logarithm of energy. Most events get a jet's spectrum instead, which ends near `knee`.
    energy = library.particle_energy[pool].astype(np.float64)
    chance = energy / (1 + (energy / knee) ** 5) if rng.random() < 0.8 else np.ones(len(pool))
    particles = rng.choice(pool, rng.integers(1, _MOST_PARTICLES + 1), p=chance / chance.sum())
    finest, coarsest = library.layer_cell.min(), library.layer_cell.max()
    coarsening = rng.choice([1, 2, 3, 6], p=[0.22, 0.7, 0.06, 0.02])
    cell = np.maximum(library.layer_cell, finest * coarsening)
    hits, particle = overlay(library, particles, coarsest * 16 * np.exp(rng.normal(0, 0.4)), rng, cell)
    assert hits.z is not None and hits.layer is not None
    size = cell[hits.layer] * np.exp(rng.normal(0, 0.08))
    # A file's median hit grows slowly with the size of its cells.
    weight = hits.energy / (np.median(library.energy[:50_000]) * coarsening**0.1) * np.exp(rng.normal(0, 0.2))
    flight = np.append(rng.normal(0, rng.choice([0.0, 0.12], p=[0.8, 0.2]), 2), 1)
    position, one_precluster = np.column_stack([hits.x, hits.y, hits.z]), np.zeros(len(size), np.int32)
    return split(position, size, weight, one_precluster, flight / np.linalg.norm(flight)), particle


def _answers(pieces: Pieces, candidates: Joins, particle: I64) -> tuple[Mask, F64]:
    """Whether child and parent are mostly of one particle, and the pair's weight: the child's share of its own."""
    count, weight = pieces.label.max() + 1, pieces.deposits.weight
    slot = pieces.label * _MOST_PARTICLES + particle % _MOST_PARTICLES
    main = np.bincount(slot, weight, count * _MOST_PARTICLES).reshape(count, -1).argmax(axis=1)
    share = np.bincount(pieces.label, weight / np.bincount(particle, weight)[particle])
    return main[candidates.child] == main[candidates.parent], np.minimum(2 * share[candidates.child], 1) ** 0.8


def _fit(features: F32, same: Mask, units: Sequence[int], seed: int) -> tuple[list[F32], list[F32]]:
    mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-6
    features = (features - mean) / scale
    network = MLPClassifier(units, alpha=0.01, batch_size=min(512, len(same)), warm_start=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The epochs are counted out on purpose.
        for rate, epochs in ((3e-3, 6), (7e-4, 4), (1e-4, 2)):
            network.set_params(learning_rate_init=rate, max_iter=epochs).fit(features, same)
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0], biases[0] = weights[0] / scale[:, None], biases[0] - (mean / scale) @ weights[0]
    return [w.astype(np.float32) for w in weights], [b.astype(np.float32) for b in biases]
