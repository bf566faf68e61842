"""Cell sizes, measured from the hits themselves.

A hit's spacing is the least distance within which its neighbours lie in three independent directions (or in as
many as the data has). On a grid that is never less than the cell's longest edge, and equals it inside a shower,
so the least spacing of a layer, or of a neighbourhood, is its cell size.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, I64
from emshower.data.errors import InputError
from emshower.physics.clustering.metrics import euclidean
from emshower.physics.clustering.nearest import nearest
from emshower.physics.compute.kernels import each, kernel

_NEIGHBOURS = 20
_SAMPLE = 40_000  # hits that suffice to measure every layer
_ENOUGH = 60  # hits, among which some surely have adjacent neighbours


class _Survey(NamedTuple):
    """One row per hit, and one column for each number of directions."""

    spacing: F64
    local: F64  # the least spacing among the hit and its neighbours
    shared: I32  # how many of them have that very spacing


def listed_sizes(layer: I64, from_layer: Sequence[tuple[int, float]]) -> F64:
    firsts, sizes = np.array(sorted(from_layer)).T
    if len(layer) and layer.min() < firsts[0]:
        raise InputError(f"calorimeter.cell_size starts at layer {firsts[0]:.0f}; add a size for layer {layer.min()}")
    return sizes[np.searchsorted(firsts, layer, side="right") - 1]


def cell_sizes(position: F64, offsets: I64, layer: I64 | None) -> F64:
    """The longest edge of each hit's cell. Hits are compared only within the same run between two `offsets`."""
    spans = [slice(*pair) for pair in itertools.pairwise(offsets)]
    sample = spans[:: max(1, len(position) // _SAMPLE)]
    survey = _survey(position, sample)
    measured = np.isfinite(survey.spacing).mean(axis=0)
    if not measured[0]:
        return np.ones(len(position))  # No hit has a neighbour at any distance, so no size can matter.
    column = np.flatnonzero(measured > measured[0] / 4)[-1]
    spacing, local, shared = survey.spacing[:, column], survey.local[:, column], survey.shared[:, column]
    typical = np.median(spacing[np.isfinite(spacing)])
    if np.mean(shared >= 3) < 0.1:  # Spacings do not repeat, so the hits lie on no grid.
        return np.full(len(position), typical)
    if layer is not None:
        sampled = np.concatenate([layer[span] for span in sample])
        known, sizes = _by_layer(sampled, spacing)
        by_layer = sizes[np.searchsorted(known, layer).clip(max=len(known) - 1)]
        # A coarse grid inside a fine layer means that two calorimeters share their layer numbers.
        if np.mean((shared >= 5) & (local > 2 * np.concatenate([by_layer[span] for span in sample]))) < 0.02:
            return by_layer
    largest = local[shared >= 3].max()
    if len(sample) < len(spans):
        local = _survey(position, spans).local[:, column]
    return _without_diagonals(np.where(np.isfinite(local), np.minimum(local, largest), typical))


def _without_diagonals(sizes: F64) -> F64:
    """Where hits are sparse, the least spacing is often a cell's diagonal. Give those the commoner size below it."""
    values, which, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    for common in np.flatnonzero(counts > len(sizes) / 20):
        diagonal = (values > values[common]) & (values < 1.45 * values[common]) & (counts < counts[common])
        values[diagonal] = values[common]
    return values[which]


def _by_layer(layer: I64, spacing: F64) -> tuple[I64, F64]:
    """Each layer's least spacing. A thinly hit one takes that of the layers before or after it, if that is less."""
    order = np.lexsort((spacing, layer))
    order = order[np.isfinite(spacing[order])]
    layer, spacing = layer[order], spacing[order]
    known, first, count = np.unique(layer, return_index=True, return_counts=True)
    own = spacing[first + count // 100]  # Not the very least, which a seam between modules may give.
    sizes = np.empty(len(known))
    for k, (start, stop) in enumerate(zip(first, first + count, strict=True)):
        before = spacing[max(0, min(start, stop - _ENOUGH)) :][: max(_ENOUGH, stop - start)]
        after = spacing[: max(stop, start + _ENOUGH)][-max(_ENOUGH, stop - start) :]
        sizes[k] = own[k] if count[k] >= _ENOUGH else min(own[k], max(before.min(), after.min()))
    return known, sizes


def _survey(position: F64, spans: list[slice]) -> _Survey:
    def measure(span: slice) -> _Survey:
        return _measure(position[span], nearest(position[span], euclidean(3), _NEIGHBOURS)[0])

    return _Survey(*map(np.concatenate, zip(*each(measure, spans), strict=True)))


@kernel
def _measure(points: F64, neighbours: I32) -> _Survey:
    spacing, local = np.full((len(points), 3), np.inf), np.empty((len(points), 3))
    shared, basis = np.zeros((len(points), 3), np.int32), np.empty((3, 3))
    for i in range(len(points)):
        found = 0
        for j in neighbours[i]:
            if j < 0 or found == 3:
                break
            x, y, z = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]
            length = np.sqrt(x * x + y * y + z * z)
            for k in range(found):
                along = x * basis[k, 0] + y * basis[k, 1] + z * basis[k, 2]
                x, y, z = x - along * basis[k, 0], y - along * basis[k, 1], z - along * basis[k, 2]
            rest = np.sqrt(x * x + y * y + z * z)
            if rest > 0.3 * length:
                basis[found, 0], basis[found, 1], basis[found, 2] = x / rest, y / rest, z / rest
                spacing[i, found] = length
                found += 1
    for i in range(len(points)):
        for k in range(3):
            least = spacing[i, k]
            for j in neighbours[i]:
                if j >= 0 and spacing[j, k] < least:
                    least = spacing[j, k]
            local[i, k] = least
            for j in neighbours[i]:
                shared[i, k] += j >= 0 and spacing[j, k] < 1.002 * least
    return _Survey(spacing, local, shared)
