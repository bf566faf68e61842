"""The recurrent track classifier, which reads each candidate's chain from both ends."""

import itertools

import numpy as np

from emshower.data.arrays import F32, I32, Mask
from emshower.data.models import Network
from emshower.physics.learning.descent import Batch, Schedule, batches_of, descend, untrained
from emshower.physics.learning.networks import Graph, read_chains, reading_shapes
from emshower.settings.reconstruction import ModelSettings

FINEST = 0.02  # features enter as arcsinh(value / FINEST), since scatters and distances span decades
RATE = 0.01
EPOCHS = 50  # the most times that a candidate is learnt from
HELD_OUT = 5  # every so many batches, where there are no validation bricks


def chain_graph(values: F32, names: list[str], members: I32, odds: F32) -> Graph:
    """Each candidate's neighbours are its chain's `members`, and an edge says only whether there is one."""
    present = members.T >= 0
    neighbours = np.where(present, members.T, np.arange(len(members), dtype=np.int32))
    return Graph(np.arcsinh(values / np.float32(FINEST)), names, odds, neighbours, present[..., None] * np.float32(1))


def chain_batches(graph: Graph, label: Mask, counted: Mask, most: int, seed: int) -> list[Batch]:
    """Groups of linked candidates are shuffled whole, so that a batch is a fair sample and few chains leave it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.tile(np.arange(len(label)), len(graph.neighbours)), graph.neighbours.ravel()
    groups, group = connected_components(coo_array((np.ones(len(ends[0]), bool), ends), (len(label),) * 2))
    order = np.argsort(np.random.default_rng(seed).permutation(groups)[group], kind="stable")
    neighbours = np.argsort(order).astype(np.int32)[graph.neighbours[:, order]]
    shuffled = Graph(graph.values[order], graph.names, graph.odds[order], neighbours, graph.edges[:, order])
    return list(itertools.islice(batches_of(shuffled, label[order], counted[order]), most))


def fit_recurrent(train: list[Batch], validation: list[Batch], settings: ModelSettings, seed: int) -> Network:
    if not validation:
        held = [index % HELD_OUT == 1 for index in range(len(train))]
        validation = list(itertools.compress(train, held)) or train
        train = [batch for batch, out in zip(train, held, strict=True) if not out]
    network = untrained(reading_shapes(train[0].graph, settings.width), train, seed)
    schedule = Schedule(min(settings.steps, EPOCHS * len(train)), RATE)
    return descend(read_chains, network, train, validation, schedule, seed)
