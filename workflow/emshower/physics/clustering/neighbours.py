"""The neighbour search that DBSCAN and single linkage share.

It walks the index against itself, nearest nodes first, and joins neighbours as it meets them. A pair that is
already in one set is skipped, as are two whole nodes in one set, so a dense core costs no more than a sparse
region and no list of all pairs is ever held.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from emshower.data.arrays import F64, I32, Mask
from emshower.physics.clustering.groups import find, unite
from emshower.physics.clustering.index import LANES, Index, build_index
from emshower.physics.clustering.metrics import Metric, floor, squared
from emshower.physics.compute.kernels import each, inline, kernel, threads

_TASK = 4096  # Fewer points than this are not worth handing to a thread.


class Neighbourhood(NamedTuple):
    """What the search found, in the index's order. A point with all the neighbours that were asked for is a core."""

    parent: I32  # Disjoint sets. Two neighbouring cores share a set, or one is listed in the other's `first`.
    found: I32  # How many neighbours, counted no further than asked.
    first: I32  # Those neighbours, one row per point; the last column is scratch space.
    whole: Mask  # Per node: its points are known to be in one set.


def search(points: F64, metric: Metric, limit: float, wanted: int) -> tuple[Index, Neighbourhood]:
    """Join the points that have `wanted` neighbours, a neighbour being within the squared distance `limit`."""
    index = build_index(points, metric)
    count = len(points)
    state = Neighbourhood(
        np.arange(count + LANES, dtype=np.int32),
        np.zeros(count, np.int32),
        np.empty((count, wanted + 1), np.int32),
        np.zeros(len(index.child), np.bool_),
    )

    def walk(pair: tuple[int, int]) -> None:
        _walk(metric, index, state, limit, *pair)

    if count < 2 * _TASK or threads() == 1:
        walk((0, 0))
    else:
        for tasks in _rounds(index, max(_TASK, count // (4 * threads()))):
            each(walk, tasks)
    return index, state


def _rounds(index: Index, size: int) -> list[list[tuple[int, int]]]:
    """Pairs of nodes that cover the search: small subtrees, then the seams between them, deepest first.

    The pairs of one round share no point, so threads can take them without locks.
    """
    subtrees: list[tuple[int, int]] = []
    seams = []
    level = [0]
    while level:
        small = [node for node in level if index.stop[node] - index.start[node] <= size]
        subtrees += [(node, node) for node in small]
        seams.append([(int(index.child[node]), int(index.child[node]) + 1) for node in level if node not in small])
        level = [node for pair in seams[-1] for node in pair]
    return [subtrees, *reversed(seams)]


@cast(Callable[..., Any], intrinsic)
def trailing_zeros(_context: Any, word: Any) -> Any:
    """The position of the lowest bit that is set in an integer, in one instruction."""
    return word(word), lambda context, builder, _, values: builder.cttz(values[0], context.get_constant(boolean, True))


@inline
def _in_one_set(parent: I32, start: int, stop: int) -> bool:
    root, point = find(parent, start), start + 1
    while point < stop and find(parent, point) == root:
        point += 1
    return point == stop


@kernel
def _walk(metric: Metric, index: Index, state: Neighbourhood, limit: float, a: int, b: int) -> None:
    """Meet every pair of neighbours with one point in node a and the other in node b."""
    p, _, start, stop, child, low, high = index
    parent, found, first, whole = state
    wanted = first.shape[1] - 1
    boxes, dots = (low, high), (p, p)
    one, lanes = np.uint64(1), np.uint64(LANES)
    stack = np.empty((2 * len(child) + 2, 2), np.int32)
    stack[0, 0], stack[0, 1] = a, b
    top = 1
    while top:
        top -= 1
        a, b = stack[top, 0], stack[top, 1]
        if a != b:
            if floor(metric, boxes, np.uint32(a), boxes, np.uint32(b)) > limit:
                continue
            for node in (a, b):
                if not whole[node]:
                    left = child[node]
                    if not left:
                        whole[node] = _in_one_set(parent, start[node], stop[node])
                    elif whole[left] and whole[left + 1]:
                        whole[node] = find(parent, start[left]) == find(parent, start[left + 1])
            if whole[a] and whole[b] and find(parent, start[a]) == find(parent, start[b]):
                continue
            if child[a] or child[b]:
                if stop[a] - start[a] < stop[b] - start[b]:
                    a, b = b, a
                stack[top, 0], stack[top, 1], stack[top + 1, 0], stack[top + 1, 1] = child[a], b, child[a] + 1, b
                top += 2
                continue
        elif child[a]:
            left, right = child[a], child[a] + 1
            stack[top, 0], stack[top, 1] = left, right
            stack[top + 1, 0], stack[top + 1, 1], stack[top + 2, 0], stack[top + 2, 1] = right, right, left, left
            top += 3
            continue

        # Two leaves. Each test fills a word of bits without a branch, which compiles to vector instructions.
        if stop[a] - start[a] > stop[b] - start[b]:
            a, b = b, a
        from_a, in_a = np.uint64(start[a]), np.uint64(stop[a] - start[a])
        from_b, in_b = np.uint64(start[b]), np.uint64(stop[b] - start[b])
        facing = np.uint64(0)
        for k in range((in_a + lanes - one) // lanes * lanes):
            facing |= np.uint64(floor(metric, dots, from_a + k, boxes, np.uint32(b)) <= limit) << k
        facing &= (one << in_a) - one
        while facing:
            bit = np.uint64(trailing_zeros(facing))
            facing &= facing - one
            i = from_a + bit
            root = find(parent, i)
            candidates = bit if a == b else in_b
            near = np.uint64(0)
            for k in range((candidates + lanes - one) // lanes * lanes):
                near |= np.uint64((squared(metric, p, i, from_b + k) <= limit) & (parent[from_b + k] != root)) << k
            near &= (one << candidates) - one
            while near:
                j = from_b + np.uint64(trailing_zeros(near))
                near &= near - one
                if wanted:
                    of_i, of_j = found[i], found[j]
                    first[i, np.uint32(of_i)], first[j, np.uint32(of_j)] = j, i
                    found[i], found[j] = of_i + (of_i < wanted), of_j + (of_j < wanted)
                    if (of_i + 1 < wanted) | (of_j + 1 < wanted):
                        continue
                root = parent[j] = unite(parent, root, find(parent, j))
