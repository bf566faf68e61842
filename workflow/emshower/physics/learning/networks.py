"""The two networks' forward passes. They run on JAX's arrays in training, and on numpy's in reconstruction."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, Floats
from emshower.data.models import Network
from emshower.physics.compute.kernels import each, kernel
from emshower.physics.learning.forest import columns_of, refuse_nan

Weights = dict[str, Any]
BLOCK = 512  # nodes that are worked on together; fixed, since a matrix product's rounding may depend on its size


class Graph(NamedTuple):
    """Every node has the same number of neighbours, so gathering them needs no scatter operation."""

    values: Floats  # by node and feature
    names: list[str]
    odds: F32  # the log-odds that the network corrects
    neighbours: I32  # by neighbour and node
    edges: Floats  # by neighbour, node and feature


class Backend(NamedTuple):
    rectified: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    pooled: Callable[[Any, Any, Any, Any], Any]  # of a, b, k and c: the sum of rectified(a + b[k] + c) along axis 0
    rows: Callable[[Callable[[slice], Any]], Any]  # joins what a function gives for slices that cover the nodes


Forward = Callable[[Backend, Weights, Any, Any, Any], Any]  # of values, neighbours and edges


def passing_shapes(graph: Graph, width: int, rounds: int) -> dict[str, tuple[int, ...]]:
    features, (neighbours, _, edge), square = len(graph.names), graph.edges.shape, (rounds, width, width)
    return {
        **{"embed": (features, width), "embed_bias": (width,), "edge": (rounds, neighbours, edge, width)},
        **{"send": square, "receive": square, "keep": square, "hear": square, "mix_bias": (rounds, width)},
        **{"update": square, "out": (width, 1)},
    }


def pass_messages(backend: Backend, weights: Weights, values: Any, neighbours: Any, edges: Any) -> Any:
    """In each round a node sums a message from each neighbour, made of both their states and the edge between them."""
    rectified, w = backend.rectified, weights

    def update(turn: int, state: Any, sent: Any, rows: slice) -> Any:
        by_edge, own = edges[:, rows] @ w["edge"][turn], state[rows] @ w["receive"][turn]
        heard = backend.pooled(by_edge, sent, neighbours[:, rows], own) * len(neighbours) ** -0.5
        mixed = state[rows] @ w["keep"][turn] + heard @ w["hear"][turn] + w["mix_bias"][turn]
        return state[rows] + rectified(mixed) @ w["update"][turn]

    def product(array: Any, matrix: Any) -> Any:
        return backend.rows(lambda rows: array[rows] @ matrix)

    state = _embedded(backend, w, values)
    for turn in range(len(w["send"])):
        state = backend.rows(functools.partial(update, turn, state, product(state, w["send"][turn])))
    return product(state, w["out"])[:, 0]


def reading_shapes(graph: Graph, width: int) -> dict[str, tuple[int, ...]]:
    gates = (2, 3, width, width)  # for either direction: reset, update and candidate
    return {
        **{"embed": (len(graph.names), width), "embed_bias": (width,), "read": gates, "recall": gates},
        **{"gate_bias": (2, 3, 1, width), "join": (2, width, width), "join_bias": (width,), "out": (width, 1)},
    }


def read_chains(backend: Backend, weights: Weights, values: Any, members: Any, present: Any) -> Any:
    """Two gated recurrent units (Cho et al., arXiv:1406.1078) run from a chain's two ends to its middle."""
    w, middle = weights, len(members) // 2

    def read(way: int, rows: slice) -> Any:
        state = 0 * embedded[rows]
        for place in range(len(members) - 1, middle - 1, -1) if way else range(middle + 1):
            given = embedded.take(members[place, rows], axis=0, mode="clip") @ w["read"][way] + w["gate_bias"][way]
            recalled = state @ w["recall"][way]
            reset, update = (1 + backend.tanh(given[:2] + recalled[:2])) / 2
            state = state + present[place, rows] * update * (backend.tanh(given[2] + reset * recalled[2]) - state)
        return state @ w["join"][way]

    embedded = _embedded(backend, w, values)
    return backend.rows(lambda rows: backend.rectified(read(0, rows) + read(1, rows) + w["join_bias"]) @ w["out"])[:, 0]


def _embedded(backend: Backend, weights: Weights, values: Any) -> Any:
    return backend.rows(lambda rows: backend.rectified(values[rows] @ weights["embed"] + weights["embed_bias"]))


def standardised(network: Network, graph: Graph) -> F32:
    values = graph.values if graph.names == network.names else graph.values[:, columns_of(network.names, graph.names)]
    return (values.astype(np.float32, copy=False) - network.centre) / network.spread


def corrected_odds(forward: Forward, network: Network, graph: Graph) -> F32:
    """The graph's log-odds with the network's correction, which is the same on any number of threads."""
    blocks = [slice(start, start + BLOCK) for start in range(0, max(len(graph.odds), 1), BLOCK)]
    backend = Backend(_rectified, np.tanh, _pooled, lambda function: np.concatenate(each(function, blocks)))
    with _libraries().limit(limits=1, user_api="blas"):
        change = forward(backend, network.weights, standardised(network, graph), graph.neighbours, graph.edges)
    refuse_nan(change)
    return np.asarray(graph.odds + change)


def _rectified(array: F32) -> F32:
    return np.maximum(array, np.zeros(array.shape[-2:], np.float32), out=array)  # numpy is slower with a scalar


@kernel
def _pooled(terms: F32, table: F32, rows: I32, shared: F32) -> F32:
    """In one pass, for which numpy would take five. NaN stays NaN."""
    total = np.zeros_like(shared)
    for k in range(len(terms)):
        for node in range(len(shared)):
            row = np.uint64(rows[k, node])
            for channel in range(shared.shape[1]):
                value = terms[k, node, channel] + table[row, channel] + shared[node, channel]
                total[node, channel] += np.float32(0) if value < 0 else value
    return total


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
