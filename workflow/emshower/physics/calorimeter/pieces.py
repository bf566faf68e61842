"""Split preclusters into pieces, one around each peak of energy density, and find which pieces touch."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, I64
from emshower.physics.calorimeter.density import surroundings
from emshower.physics.calorimeter.shapes import headings
from emshower.physics.clustering.metrics import Scaled
from emshower.physics.clustering.nearest import nearest

_ADJACENT = 1.8  # cells; just over a cube's diagonal
_DISTANT_PIECES = 4
_FORESHORTENING = 0.7  # A shower's fragments trail far behind it, so depth counts for less in looking for them.


class Deposits(NamedTuple):
    """The hits of one or more events, as the second step sees them."""

    position: F64
    heading: F64
    size: F64
    weight: F64
    density: F64


class Contacts(NamedTuple):
    """Pairs of groups of hits, each with figures gathered over the pairs of their hits that are neighbours."""

    a: I64
    b: I64
    gap: F64  # the least distance, in cells
    touch: F64  # how many pairs are adjacent, softly counted
    flow: F64  # the same, weighted by energy
    saddle: F64  # the highest density at which one can cross


class Pieces(NamedTuple):
    deposits: Deposits
    label: I64
    contacts: Contacts


def split(position: F64, size: F64, weight: F64, precluster: I32, flight: F64) -> Pieces:
    """One event's pieces. Every hit follows the steepest rise of density, within its precluster, to a peak."""
    rows, distances, density = surroundings(position, size, weight)
    own = np.arange(len(size))
    reachable = (distances <= _ADJACENT) & (precluster[rows] == precluster[:, None])
    rise = np.where(reachable, (density[rows] - density[:, None]) / (distances + 1e-9), 0)
    peaks, label = roots(np.where(rise.max(axis=1) > 0, rows[own, rise.argmax(axis=1)], own))

    heading = headings(position, flight)
    depth = (position[peaks] * heading[peaks]).sum(axis=1, keepdims=True)
    squeezed = position[peaks] - _FORESHORTENING * (depth - depth.mean()) * heading[peaks]
    distant = nearest(np.column_stack([squeezed, size[peaks]]), Scaled(), _DISTANT_PIECES)[0]

    near, column = np.nonzero((rows >= 0) & (label[rows] != label[:, None]))
    far, rank = np.nonzero(distant >= 0)
    i = np.concatenate([near, peaks[far]], dtype=np.int64)
    j = np.concatenate([rows[near, column], peaks[distant[far, rank]]], dtype=np.int64)
    gap = 2 * np.linalg.norm(position[i] - position[j], axis=1) / (size[i] + size[j])
    touch = np.exp(-(gap**2) / 4.5)
    saddle = np.minimum(density[i], density[j]) * np.exp(-np.maximum(gap - 1.5, 0))
    contacts = Contacts(i, j, gap, touch, touch * np.sqrt(weight[i] * weight[j]), saddle)
    return Pieces(Deposits(position, heading, size, weight, density), label, regrouped(contacts, label))


def together(events: list[Pieces]) -> Pieces:
    """Several events as one, with no contact between them, which spares the interpreter a loop."""
    firsts = np.cumsum([0, *(event.label.max() + 1 for event in events[:-1])])
    shifted = [
        (event.label + first, *event.contacts._replace(a=event.contacts.a + first, b=event.contacts.b + first))
        for event, first in zip(events, firsts, strict=True)
    ]
    label, *contacts = map(np.concatenate, zip(*shifted, strict=True))
    deposits = map(np.concatenate, zip(*(event.deposits for event in events), strict=True))
    return Pieces(Deposits(*deposits), label, Contacts(*contacts))


def roots(parent: I64) -> tuple[I64, I64]:
    """The roots of a forest in which a root is its own parent, and each node's number among them."""
    while (parent != (above := parent[parent])).any():
        parent = above
    is_root = parent == np.arange(len(parent))
    return np.flatnonzero(is_root), (np.cumsum(is_root) - 1)[parent]


def regrouped(contacts: Contacts, group: I64) -> Contacts:
    """The contacts that are left, one for each pair, once every member is replaced by its `group`."""
    a, b = group[contacts.a], group[contacts.b]
    key = np.minimum(a, b) * len(group) + np.maximum(a, b)
    order = np.flatnonzero(a != b)
    order = order[np.argsort(key[order], kind="stable")]
    first = np.flatnonzero(np.diff(key[order], prepend=-1))
    gather: dict[str, np.ufunc] = {"gap": np.minimum, "touch": np.add, "flow": np.add, "saddle": np.maximum}
    figures = {name: how.reduceat(getattr(contacts, name)[order], first) for name, how in gather.items()}
    a, b = np.divmod(key[order[first]], len(group))
    return Contacts(a, b, **figures)
