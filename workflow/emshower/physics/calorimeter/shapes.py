"""Each cluster's energy, centroid and axis, and from those the direction in which particles fly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, I64
from emshower.data.errors import InputError
from emshower.data.hits import Clusters, Events
from emshower.physics.calorimeter.events import event_of_hits, weights


class _Shapes(NamedTuple):
    weight: F64
    centroid: F64
    axis: F64
    elongation: F64  # 0 for a ball, 1 for a line, NaN for a point


def _shapes(position: F64, weight: F64, label: I32 | I64) -> _Shapes:
    total = np.bincount(label, weight).astype(np.float64)
    # Measured from one of its own hits, a cluster that is a point has a spread of exactly 0.
    anchor = np.empty((len(total), 3))
    anchor[label] = position
    offset = (position - anchor[label]).T
    mean = np.column_stack([np.bincount(label, weight * values) for values in offset]) / total[:, None]
    spread = np.zeros((len(total), 3, 3))
    for i, j in zip(*np.tril_indices(3), strict=True):
        spread[:, i, j] = np.bincount(label, weight * offset[i] * offset[j]) / total - mean[:, i] * mean[:, j]
    extended = spread.any(axis=(1, 2))
    variances, vectors = np.linalg.eigh(spread[extended])
    axis, elongation = np.full((len(total), 3), np.nan), np.full(len(total), np.nan)
    axis[extended], elongation[extended] = vectors[:, :, 2], 1 - variances[:, 1] / variances[:, 2]
    return _Shapes(total, anchor + mean, axis, elongation)


def headings(position: F64, flight: F64) -> F64:
    """The direction of flight at each position."""
    if flight.any():
        return np.tile(flight, (len(position), 1))
    return position / np.maximum(np.linalg.norm(position, axis=1, keepdims=True), 1e-30)


def flight_direction(events: Events, precluster: I32, setting: str | Sequence[float]) -> F64:
    """A unit vector, or zero for outwards from the origin. "auto" takes what the larger preclusters' axes follow."""
    if not isinstance(setting, str):
        if not np.any(setting):
            raise InputError("calorimeter.cut.flight is zero; give a direction such as [0, 0, 1], or radial, or auto")
        return np.array(setting) / np.linalg.norm(setting)
    if setting == "radial":
        return np.zeros(3)
    large = np.bincount(precluster)[precluster] >= 8
    position, weight, layer = events.position[large], weights(events)[large], events.layer[large]
    label = np.unique(precluster[large], return_inverse=True)[1]
    shapes = _shapes(position, weight, label)
    vote = np.nan_to_num(shapes.weight * shapes.elongation)
    if not vote.any() or np.ptp(events.position[:, 2]) == 0:
        return np.array([0.0, 0.0, 1.0])
    axes, vote = np.nan_to_num(shapes.axis), vote / vote.sum()

    def agreement(flight: F64) -> float:
        return float(vote @ (axes * headings(shapes.centroid, flight)).sum(axis=1) ** 2)

    def sense(flight: F64) -> float:
        """Positive downstream: layer numbers grow that way, and without them, showers have their tail there."""
        depth = (events.position * headings(events.position, flight)).sum(axis=1)
        event = event_of_hits(events)
        depth -= (np.bincount(event, depth) / np.bincount(event))[event]
        return float((depth * events.layer).sum() if np.ptp(layer) else (depth**3).sum())

    # The bonuses keep a few showers' chance tilt from outvoting the usual layouts.
    options = [(agreement(axis) + 0.05, axis) for axis in np.eye(3)[::-1]]
    common = np.linalg.eigh((axes.T * vote) @ axes)[1][:, 2]
    options.append((agreement(common), common))
    near, middle = np.quantile(np.linalg.norm(position, axis=1), [0.02, 0.5])
    if near > middle / 2 and (not np.ptp(layer) or sense(np.zeros(3)) > 0):
        options.append((agreement(np.zeros(3)) + 0.07, np.zeros(3)))
    flight = max(options, key=lambda option: option[0])[1]
    return 0.0 - flight if flight.any() and sense(flight) < 0 else flight


def ranked(events: Events, label: I32) -> tuple[I32, I32]:
    """Each hit's cluster, renumbered by event and falling energy: through all the events, and within its own."""
    event = event_of_hits(events)
    owner = np.zeros(label.max(initial=-1) + 1, np.int64)
    owner[label] = event
    order = np.lexsort((-np.bincount(label, events.energy), owner))
    cluster = np.argsort(order).astype(np.int32)[label]
    return cluster, cluster - np.searchsorted(owner[order], np.arange(len(events.number))).astype(np.int32)[event]


def describe(events: Events, cluster: I32, within: I32, flight: F64) -> Clusters:
    """The table of the clusters that `ranked` numbered. Axes point along the flight, not against it."""
    shapes = _shapes(events.position, weights(events), cluster)
    member = np.zeros(len(shapes.weight), np.int64)
    member[cluster] = np.arange(len(cluster))
    backward = (shapes.axis * headings(shapes.centroid, flight)).sum(axis=1, keepdims=True) < 0
    axis = np.where(backward, -shapes.axis, shapes.axis)
    energy, hits = np.bincount(cluster, events.energy).astype(np.float64), np.bincount(cluster).astype(np.int32)
    event = events.number[event_of_hits(events)[member]]
    return Clusters(event, within[member], energy, hits, *shapes.centroid.T.copy(), *axis.T.copy())
