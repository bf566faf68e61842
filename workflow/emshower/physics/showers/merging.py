"""One list of seeds, from the clusters of chains and from dense cores."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Mask
from emshower.data.links import Chains, Cores, Scores
from emshower.data.models import CoreModel, Form, Shape
from emshower.physics.clustering.groups import best_of_each
from emshower.physics.compute.kernels import both, kernel
from emshower.physics.identity.cores import dense_seeds
from emshower.physics.identity.starts import Surroundings
from emshower.physics.showers.axes import FLIGHT
from emshower.physics.showers.entering import missed_films, moved
from emshower.physics.showers.forerunners import from_forerunners
from emshower.physics.showers.halo import Z, axis_of
from emshower.physics.showers.primary import muon_distances
from emshower.physics.showers.seeds import (
    SAME_LINE,
    Seeds,
    beside_muons,
    earlier_starts,
    find_seeds,
    on_axis,
    supported,
    with_support,
)


def all_seeds(
    around: Surroundings, chains: Chains, scores: Scores, cores: Cores, shape: Shape, model: CoreModel
) -> tuple[Seeds, I32]:
    """The seeds, and each candidate's (-1 if not clustered). A dense core takes over the clusters on its axis."""
    linked, dense = both(lambda: _chain_seeds(around, chains, scores, cores, shape), lambda: dense_seeds(around, model))
    seeds, label = linked
    likely = dense.confidence >= 0.5
    if not likely.any():
        return seeds, label
    axes, pairs = supported(chains, scores, dense.start[likely], shape)
    best = best_of_each(pairs.shower, pairs.odds)  # a crowd with no linked track around it is a blemish of the film
    leader, own = pairs.track[best], np.flatnonzero(likely)[pairs.shower[best]]
    start, entered = dense.start[own], earlier_starts(chains, scores, axes, pairs, shape)[pairs.shower[best]]
    host = _hosts(seeds.axes.start, start, shape.reference, chains.links.geometry.pitch)
    # The core gives the better axis, and inside the volume the better start: a vertex's other showers mislead the fit.
    start = moved(start, (entered[:, Z] - start[:, Z]) * (missed_films(chains.links, entered) > 0))
    host = np.where(host < 0, _hosts(seeds.axes.start, start, shape.reference, chains.links.geometry.pitch), host)
    free: Mask = host < 0
    number = np.append(np.where(free, len(start) + np.cumsum(free) - 1, host), -1).astype(np.int32)
    merged = Seeds(
        with_support(chains, scores, np.concatenate([start, seeds.axes.start[free]]), shape),
        np.concatenate([leader, seeds.leader[free]]),
        np.concatenate([dense.excess[own], seeds.core[free]]),
        np.concatenate([dense.confidence[own], seeds.dense[free]]),
        np.concatenate([muon_distances(around.scene, start), seeds.muon[free]]),
    )
    return merged, number[label]


def _chain_seeds(around: Surroundings, chains: Chains, scores: Scores, cores: Cores, shape: Shape) -> tuple[Seeds, I32]:
    seeds, label = find_seeds(chains, scores, cores, shape)
    if not around.crowded:
        start = from_forerunners(around.scene, seeds.axes.start, int(FLIGHT * shape.reference.peak))
        seeds = seeds._replace(axes=seeds.axes._replace(start=start))
    return beside_muons(seeds, around.scene), label


@kernel
def _hosts(start: F64, dense: F64, form: Form, pitch: float) -> I64:
    """For each start, the first of the `dense` ones with which it shares an axis, or -1."""
    host = np.full(len(start), -1)
    for seed in range(len(start)):
        own = axis_of(start, seed)
        for core in range(len(dense)):
            other = axis_of(dense, core)
            later, earlier = (own, other) if own.z > other.z else (other, own)
            if on_axis(later, earlier, SAME_LINE, form, pitch):
                host[seed] = core
                break
    return host
