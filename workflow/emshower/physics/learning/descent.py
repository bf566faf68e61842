"""Train a network with JAX and optax, on batches of one size so that it is compiled once."""

import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, Mask
from emshower.data.models import Curves, Network
from emshower.physics.learning.networks import Backend, Forward, Graph, Weights, standardised

BATCH = 4096  # nodes
RUN = 10  # steps in one call, which spares JAX asking the system for its working memory at every step
CHECKS = (3, 20)  # the fewest and the most of the validation loss; between these, one in CHECK_STEPS
CHECK_STEPS = 100
PATIENCE = 1 / 3  # of the steps; that long without a better check, training stops
WARMING = 0.03  # the share of the steps over which the learning rate rises; it then falls evenly to 0
MATRIX_RATE = 1.5  # times the learning rate of the other weights
DECAY = 0.05  # of the matrices at each step, per unit of the learning rate
CLIP = 500.0  # on the length of a batch's summed gradient


class Batch(NamedTuple):
    """BATCH nodes, of which those that are `counted` enter the loss."""

    graph: Graph
    label: Mask
    counted: Mask


class Schedule(NamedTuple):
    steps: int
    rate: float  # the highest learning rate
    margin: float = 0.0  # standard errors by which the validation loss must fall, or the first weights are kept


def batches_of(graph: Graph, label: Mask, wanted: Mask | None = None) -> Iterator[Batch]:
    """Runs of a graph's nodes, in half precision. A node with a neighbour in another run does not count."""
    for start in range(0, len(label), BATCH):
        rows = np.arange(start, start + BATCH)
        real, rows = rows < len(label), np.minimum(rows, len(label) - 1)
        neighbours = graph.neighbours[:, rows] - start
        inside = (neighbours >= 0) & (neighbours < BATCH)
        counted = real & inside.all(axis=0) & (True if wanted is None else wanted[rows])
        if counted.any():
            values, edges = graph.values[rows].astype(np.float16), graph.edges[:, rows].astype(np.float16)
            neighbours = np.where(inside, neighbours, np.arange(BATCH)).astype(np.int16)
            edges[~inside] = 0
            yield Batch(Graph(values, graph.names, graph.odds[rows], neighbours, edges), label[rows], counted)


def _is_matrix(name: str) -> bool:
    """Whether a weight maps features or a state to a state."""
    return name != "out" and not name.endswith("bias")


def untrained(shapes: Mapping[str, tuple[int, ...]], batches: Sequence[Batch], seed: int) -> Network:
    """Random weights that change no log-odds yet, for features like those of the batches."""
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        scale = shape[-2] ** -0.5 if _is_matrix(name) else 0
        weights[name] = (scale * rng.standard_normal(shape)).astype(np.float32)
    values = np.concatenate([batch.graph.values[::16] for batch in batches], dtype=np.float64)
    centre, spread = values.mean(axis=0).astype(np.float32), (values.std(axis=0) + 0.01).astype(np.float32)
    return Network(weights, batches[0].graph.names, centre, spread, [])


def descend(
    forward: Forward,
    network: Network,
    train: Sequence[Batch],
    validation: Sequence[Batch],
    schedule: Schedule,
    seed: int,
    note: Callable[[str], None] = lambda _: None,
) -> Network:
    """The weights with the least cross-entropy on `validation`, or the given ones if none are clearly better."""
    start, advance, loss = _compiled(forward)
    rng, steps = np.random.default_rng(seed), RUN * math.ceil(schedule.steps / RUN)
    checks = int(np.clip(steps // CHECK_STEPS, *CHECKS))
    checked = [validation[index] for index in rng.permutation(len(validation))[: steps // checks]]
    stream = (train[index] for _ in itertools.count() for index in rng.permutation(len(train)))
    rates = schedule.rate * np.minimum(np.arange(1, steps + 1) / (WARMING * steps), 1 - np.arange(steps) / steps)

    def arrays(batch: Batch) -> tuple[Any, ...]:
        graph = batch.graph
        return standardised(network, graph), graph.neighbours, graph.edges, graph.odds, batch.label, batch.counted

    def check(weights: Weights) -> F32:
        return np.array([loss(weights, *arrays(batch)) for batch in checked])

    weights, state = network.weights, start(network.weights)
    first = least = check(weights)
    per_node = [1 / np.mean([batch.counted.sum() for batch in part]) for part in (train, checked)]
    history, best, kept = [(0, math.nan, first.mean() * per_node[1])], weights, 0
    for done, stop in itertools.pairwise(RUN * np.unique(np.linspace(0, steps // RUN, checks + 1).astype(int))):
        losses = []
        for run in rates[done:stop].astype(np.float32).reshape(-1, RUN):
            batches = map(np.stack, zip(*map(arrays, itertools.islice(stream, RUN)), strict=True))
            (weights, state), values = advance((weights, state), (run, *batches))
            losses.append(np.asarray(values))
        now = check(weights)
        history.append((stop, np.mean(losses) * per_node[0], now.mean() * per_node[1]))
        note("step {}: loss {:.5f} in training, {:.5f} in validation".format(*history[-1]))
        if now.mean() < least.mean():
            best, least, kept = weights, now, int(stop)
        elif stop - kept > PATIENCE * steps:
            break
    gain = first - least
    if gain.mean() <= schedule.margin * gain.std() / math.sqrt(len(gain)):
        best, kept = network.weights, 0
    step, training, validating = map(np.array, zip(*history, strict=True))
    arrayed = {name: np.array(best[name]) for name in network.weights}
    return network._replace(weights=arrayed, curves=[*network.curves, Curves(step, training, validating, kept)])


def jax_backend() -> Backend:
    import jax

    def pooled(terms: Any, table: Any, rows: Any, shared: Any) -> Any:
        return jax.nn.relu(terms + table.take(rows, axis=0, mode="clip") + shared).sum(axis=0)

    return Backend(jax.nn.relu, jax.numpy.tanh, pooled, lambda function: function(slice(None)))


@functools.cache
def _compiled(forward: Forward) -> tuple[Callable[..., Any], ...]:
    """The optimiser's start, a run of steps, and a batch's summed loss."""
    # On batches this small, more threads only wait for each other, and the sums' rounding would depend on them.
    os.environ.setdefault("PJRT_NPROC", "1")
    import jax
    import optax

    backend = jax_backend()

    def layout(weights: Weights) -> Any:
        return jax.tree.map(lambda array: optax.contrib.MuonDimensionNumbers(array.ndim - 2, array.ndim - 1), weights)

    # Muon, which has nothing to do with the particle, needs less than half as many steps as Adam for the matrices.
    muon = optax.contrib.scale_by_muon(weight_dimension_numbers=layout)
    rules = {
        True: optax.chain(muon, optax.scale(MATRIX_RATE), optax.add_decayed_weights(DECAY)),
        False: optax.scale_by_adam(b2=0.99),
    }
    by_kind = optax.partition(rules, lambda weights: {name: _is_matrix(name) for name in weights})
    optimiser = optax.chain(optax.clip_by_global_norm(CLIP), by_kind)

    def loss(weights: Weights, values: Any, neighbours: Any, edges: Any, odds: Any, label: Any, counted: Any) -> Any:
        odds += forward(backend, weights, values, neighbours.astype(np.int32), edges.astype(np.float32))
        return (counted * optax.sigmoid_binary_cross_entropy(odds, label)).sum()

    def step(carried: tuple[Weights, Any], given: tuple[Any, ...]) -> tuple[tuple[Weights, Any], Any]:
        (weights, state), (rate, *batch) = carried, given
        value, gradient = jax.value_and_grad(loss)(weights, *batch)
        change, state = optimiser.update(gradient, state, weights)
        return (jax.tree.map(lambda weight, own: weight - rate * own, weights, change), state), value

    return jax.jit(optimiser.init), jax.jit(functools.partial(jax.lax.scan, step)), jax.jit(loss)
