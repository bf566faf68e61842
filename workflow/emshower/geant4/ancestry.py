"""Which cascade each particle of an event belongs to, and what started that cascade."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64, Ints, Mask
from emshower.data.tracks import ELECTRON, HADRON, MUON, PHOTON
from emshower.geant4.rows import Rows

NEUTRINOS = (12, 14, 16)
SAME_PLACE = 0.005  # mm; a vertex's tracks cannot be told to start apart by less


class Cascade(NamedTuple):
    cause: int
    energy: float
    start: F64  # mm; where a photon converts
    tx: float
    ty: float
    vertex_tracks: int


def _eldest(parent: I64, marked: Mask) -> I64:
    """Each particle's earliest marked ancestor, which may be itself, or else -1."""
    found, up = np.where(marked, np.arange(len(parent)), -1), parent.copy()
    while len(rows := np.flatnonzero(up >= 0)):  # each round looks twice as many generations back
        earlier = found[up[rows]]
        found[rows] = np.where(earlier >= 0, earlier, found[rows])
        up[rows] = up[up[rows]]
    return found


def find_cascades(particles: Rows, hit_by: Ints, hit_z: F64, mothers: Ints, least: float) -> tuple[list[Cascade], I64]:
    """The cascades of `least` GeV or more that leave a hit, and each hit's cascade or else -1.

    A cascade is all that descends from a photon, from an electron or a pair of them, or from one interaction of a muon.
    `mothers` has a number for each fired particle, which those share that came from one decay.
    """
    parent, kind = particles["parent"].astype(np.int64), abs(particles["pdg"])
    of_muon = (parent >= 0) & (kind[parent] == MUON) & ~np.isin(kind, NEUTRINOS)
    root = _eldest(parent, of_muon | (kind == ELECTRON) | (kind == PHOTON))
    collided = _eldest(parent, (parent >= 0) & (particles["from_decay"] == 0)) >= 0

    roots = np.flatnonzero(root == np.arange(len(root)))
    source = np.concatenate([-1 - mothers, parent[len(mothers) :]])[roots]
    alone = (kind[roots] == PHOTON) & ~of_muon[roots]
    keys = np.column_stack([particles["start"][roots, 2], source, np.where(alone, roots, -1)])
    group = np.full(len(root) + 1, -1)  # the last is for particles with no root
    group[roots] = np.unique(keys, axis=0, return_inverse=True)[1]
    hit_group = group[root[hit_by]]
    energy = np.bincount(group[roots], particles["energy"][roots])
    seen, number = np.unique(hit_by), np.full(len(energy) + 1, -1)
    cascades: list[Cascade] = []
    for index in np.intersect1d(np.flatnonzero(energy >= least), hit_group):
        members = roots[group[roots] == index]
        own, first = particles[members], members[0]
        px, py, pz = own["energy"] @ own["direction"]
        if pz <= 0:
            continue
        photon = len(own) == 1 and kind[first] == PHOTON
        start = own[0]["end" if photon else "start"]
        beside = (abs(particles["start"][seen] - start) < SAME_PLACE).all(axis=1) & (group[root[seen]] != index)
        goes_on = (of_muon[first] or not photon) and ((hit_by == parent[first]) & (hit_z > start[2])).any()
        direct = int(own[0]["pdg"]) if len(own) == 1 else PHOTON
        cause = MUON if of_muon[first] else HADRON if collided[first] else direct
        number[index] = len(cascades)
        cascades.append(Cascade(cause, energy[index], start, px / pz, py / pz, int(beside.sum() + goes_on)))
    return cascades, number[hit_group]
