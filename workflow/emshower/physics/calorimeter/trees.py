"""Every event's minimal spanning tree, and its cut. The metric is all that knows the geometry."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.errors import InputError
from emshower.data.hits import Events, Tree, Trees
from emshower.physics.calorimeter.density import density_units
from emshower.physics.calorimeter.events import batches, weights
from emshower.physics.clustering.custom import Distance, custom_metric
from emshower.physics.clustering.metrics import Metric, Scaled, euclidean
from emshower.physics.clustering.spanning import cut, spanning_tree
from emshower.physics.compute.kernels import each
from emshower.settings.calorimeter import CutSettings, TreeSettings


def grow_trees(events: Events, settings: TreeSettings, function: Distance | None = None) -> Trees:
    """A user's `function` replaces the named metric. It gets two hits as arrays: x, y, z, energy, layer, cell size."""
    longest = int(np.diff(events.offsets).max(initial=0))
    if function and not settings.least_rate and longest > settings.max_unindexed:
        raise InputError(
            f"an event has {longest:,} hits, and your metric must try every pair; set calorimeter.tree.least_rate "
            "so that the index can serve it, or raise calorimeter.tree.max_unindexed"
        )
    with _metric(events, settings, function) as (metric, points, cell):
        reach = settings.auto_reach * cell if isinstance(settings.reach, str) else settings.reach

        def grow(batch: range) -> list[Tree]:
            return [spanning_tree(points(events.span(event)), metric, reach) for event in batch]

        trees = [tree for batch in each(grow, batches(events)) for tree in batch]
    if not reach >= 0:
        raise InputError("your metric gives no length between adjacent cells; set calorimeter.tree.reach to a number")
    trees.insert(0, Tree(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)))
    offsets = np.cumsum([len(tree.a) for tree in trees])
    a, b, length = map(np.concatenate, zip(*trees, strict=True))
    return Trees(offsets, a, b, length, float(reach), cell)


@contextlib.contextmanager
def _metric(
    events: Events, settings: TreeSettings, function: Distance | None
) -> Iterator[tuple[Metric, Callable[[slice], F64], float]]:
    """The metric, the points that it takes for an event's hits, and the length of a cell under it."""
    position, size = events.position, events.size
    if function:
        points = np.column_stack([position, events.energy, events.layer, size])
        with custom_metric(function, settings.least_rate) as metric:
            yield metric, points.__getitem__, _cell_length(points, size, metric)
    elif settings.metric == "euclidean":
        yield euclidean(3), position.__getitem__, float(size.max(initial=0))
    elif settings.metric == "cells":
        yield Scaled(), lambda hits: np.column_stack([position[hits], size[hits]]), 1.0
    else:
        weight, power = weights(events), settings.density_power
        yield Scaled(), lambda hits: density_units(position[hits], size[hits], weight[hits], power), 1.0


def _cell_length(points: F64, sizes: F64, metric: Metric) -> float:
    """What a user's metric makes of a step of one cell along x, y or z, where cells are large; NaN if nothing."""
    stride = max(1, len(points) // 100)
    sample = zip(points[::stride], sizes[::stride], strict=True)
    pairs = (np.array([hit, hit + size * step]) for hit, size in sample for step in np.eye(3, points.shape[1]))
    lengths = [length for pair in pairs for length in spanning_tree(pair, metric, np.inf).length if length > 0]
    return float(np.quantile(lengths, 0.9)) if lengths else np.nan


def chosen_bound(trees: Trees, settings: CutSettings) -> float:
    bound = settings.auto_bound * trees.cell if isinstance(settings.bound, str) else settings.bound
    if np.isnan(bound):
        raise InputError("your metric gives no length between adjacent cells; set calorimeter.cut.bound to a number")
    if bound > trees.reach:
        raise InputError(
            f"the bound {bound:g} is beyond the tree's reach, {trees.reach:g}; raise calorimeter.tree.reach, or lower "
            f"calorimeter.cut.bound (one cell is {trees.cell:g} under this metric)"
        )
    return bound


def cut_trees(events: Events, trees: Trees, bound: float) -> I32:
    """Each hit's precluster, numbered through all the events."""
    first = np.repeat(events.offsets[:-1], np.diff(trees.offsets)).astype(np.int32)
    return cut(Tree(trees.a + first, trees.b + first, trees.length), len(events.row), bound)
