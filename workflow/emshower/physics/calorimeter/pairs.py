"""What the joining network is told about two groups of hits: a child, and a more energetic parent.

Lengths are in cells, energies in median hits and directions relative to the flight, so that nothing depends on
a detector's units, position or orientation.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64
from emshower.physics.calorimeter.pieces import Deposits, Pieces
from emshower.physics.compute.kernels import inline, kernel


class Groups(NamedTuple):
    """One value per group, or one row for each of x, y and z. Means are weighted by energy."""

    hits: F64
    energy: F64
    size: F64
    peak: F64  # the highest density
    width: F64  # root mean square, across the flight
    length: F64  # and along it
    core: F64  # the share of the energy within about a cell of the line of flight
    front: F64  # the depths of the first and last hit, from the centroid
    back: F64
    centroid: F64
    heading: F64
    tilt: F64  # the sideways drift per unit of depth
    head: F64  # the centroid, weighted towards the front
    tail: F64  # and towards the back


class Joins(NamedTuple):
    child: I64
    parent: I64
    gap: F64
    features: dict[str, F64]

    def matrix(self) -> F32:
        """One row per feature."""
        return np.array(list(self.features.values()), np.float32)


def pairs(pieces: Pieces) -> Joins:
    """Every contact, as a candidate for a join."""
    groups, contacts = _summarise(pieces.deposits, pieces.label), pieces.contacts
    swap = groups.energy[contacts.a] >= groups.energy[contacts.b]
    child, parent = np.where(swap, contacts.b, contacts.a), np.where(swap, contacts.a, contacts.b)
    c, p = (Groups(*(values.take(rows, axis=-1) for values in groups)) for rows in (child, parent))
    cell = np.maximum(c.size, p.size)

    def resolved(step: F64) -> tuple[F64, F64]:
        """A displacement along and across the parent's flight."""
        along = (step * p.heading).sum(axis=0)
        return along, _norm(step - along * p.heading)

    def summed(values: F64, *ends: I64) -> F64:
        return np.sum([np.bincount(end, values, len(groups.hits)) for end in ends], axis=0, dtype=np.float64)

    step = c.centroid - p.centroid
    along, across = resolved(step)
    features = {f"child_{name}": values[child] for name, values in _own(groups).items()}
    features |= {f"parent_{name}": values[parent] for name, values in _own(groups).items()}
    lengths = {
        "along": along,
        "across": across,
        "front_to_front": along + c.front - p.front,
        "front_to_back": along + c.front - p.back,
        "off_parent_axis": _norm(step - along * (p.heading + p.tilt)),
        "off_child_axis": _norm(step - along * (p.heading + c.tilt)),
    }
    for name, ends in {"heads": c.head - p.head, "head_tail": c.head - p.tail, "tail_head": c.tail - p.head}.items():
        lengths[f"{name}_along"], lengths[f"{name}_across"] = resolved(ends)
    features |= {name: np.arcsinh(values / cell) for name, values in lengths.items()}

    # A parent's pull is a rough share of its halo at the child. Other parents' pulls give a pair its context.
    pull = p.energy / (1 + (across / cell) ** 2) ** 1.5 / (1 + (along / p.length / 2) ** 2)
    all_pull, all_flow = summed(pull, child), summed(contacts.flow, child)[child] + 1e-6
    features |= {
        "size_ratio": np.log(c.size / p.size),
        "angle": np.arctan2(across, along),
        "widths_across": np.arcsinh(across / p.width),
        "lengths_along": np.arcsinh(along / p.length),
        "gap": np.log(contacts.gap + 0.1),
        "touch": np.arcsinh(contacts.touch),
        "flow": np.arcsinh(10 * contacts.flow / c.energy),
        "saddle": np.log(contacts.saddle / c.peak + 0.003),
        "touch_share": contacts.touch / (summed(contacts.touch, child, parent)[child] + 1e-3),
        "flow_share": np.log(contacts.flow / all_flow + 0.003),
        "pull_share": np.log(pull / (all_pull[child] + 1e-30) + 0.003),
        "flow_from_child": np.log(all_flow / c.energy + 1e-4),
        "pull_on_child": np.log(all_pull[child] / c.energy + 1e-4),
        "flow_at_parent": np.arcsinh(10 * summed(contacts.flow, child, parent)[parent] / p.energy),
        "pull_on_parent": np.log(all_pull[parent] / p.energy + 1e-3),
    }
    return Joins(child, parent, contacts.gap, features)


def _norm(vectors: F64) -> F64:
    return np.sqrt((vectors * vectors).sum(axis=0))


def _own(groups: Groups) -> dict[str, F64]:
    return {
        "hits": np.log(groups.hits),
        "energy": np.log(groups.energy + 0.1),
        "width": np.log(groups.width / groups.size),
        "length": np.log(groups.length / groups.size),
        "core": groups.core,
        "peak": np.log(groups.peak / groups.energy),
        "front": np.arcsinh(groups.front / groups.size),
        "back": np.arcsinh(groups.back / groups.size),
    }


@inline
def _locate(position: F64, hit: int, groups: Groups, k: int) -> tuple[float, float]:
    """A hit's depth from its group's centroid, and its squared distance from the line of flight."""
    depth = square = 0.0
    for axis in range(3):
        offset = position[hit, axis] - groups.centroid[axis, k]
        depth += offset * groups.heading[axis, k]
        square += offset * offset
    return depth, max(square - depth * depth, 0.0)


@kernel
def _summarise(deposits: Deposits, label: I64) -> Groups:
    position, flight, cell, weight, density = deposits
    hits, energy, size, peak, width, length, core, front, back = np.zeros((9, label.max() + 1))
    centroid, heading, tilt, head, tail = np.zeros((5, 3, len(hits)))
    head_weight, tail_weight = np.zeros((2, len(hits)))
    groups = Groups(hits, energy, size, peak, width, length, core, front, back, centroid, heading, tilt, head, tail)
    for hit, k in enumerate(label):
        hits[k] += 1
        energy[k] += weight[hit]
        peak[k] = max(peak[k], density[hit])
    for hit, k in enumerate(label):
        share = weight[hit] / energy[k]
        size[k] += share * cell[hit]
        for axis in range(3):
            centroid[axis, k] += share * position[hit, axis]
            heading[axis, k] += share * flight[hit, axis]
    for hit, k in enumerate(label):
        share, area = weight[hit] / energy[k], cell[hit] ** 2
        depth, across = _locate(position, hit, groups, k)
        width[k] += share * (across + area / 6)  # A hit fills its cell.
        length[k] += share * (depth * depth + area / 12)
        core[k] += share / (1 + across / area)
        front[k], back[k] = min(front[k], depth), max(back[k], depth)
        for axis in range(3):
            tilt[axis, k] += share * depth * (position[hit, axis] - centroid[axis, k] - depth * heading[axis, k])
    for k in range(len(hits)):
        for axis in range(3):
            tilt[axis, k] /= length[k] + 2 * width[k]  # The width damps the tilt of a round group, which means little.
        width[k], length[k] = np.sqrt(width[k]), np.sqrt(length[k])
    for hit, k in enumerate(label):
        depth, across = _locate(position, hit, groups, k)
        lean = np.exp(min(max(1.5 * depth / length[k], -5.0), 5.0))
        central = weight[hit] / (1 + across / (3 * cell[hit]) ** 2)
        head_weight[k] += central / lean
        tail_weight[k] += central * lean
        for axis in range(3):
            head[axis, k] += central / lean * position[hit, axis]
            tail[axis, k] += central * lean * position[hit, axis]
    for k in range(len(hits)):
        for axis in range(3):
            head[axis, k] /= head_weight[k]
            tail[axis, k] /= tail_weight[k]
    return groups
