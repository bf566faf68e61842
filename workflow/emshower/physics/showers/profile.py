"""The library's energy scale: what a shower's tracks per film say of its energy."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64
from emshower.data.library import Library
from emshower.data.models import Profile
from emshower.physics.showers.development import library_development

ACCEPTANCES = np.array([0.2, 0.3, 0.45, 0.6, 0.8, 1.0])
ENERGY_STEPS = 12
SMOOTHING = 0.4  # in log(energy)
LAST_FILMS = 4
CUT_DEPTHS = np.linspace(0.3, 1, 6)  # shares of the stack at which showers are cut off, to learn leakage


class Reading(NamedTuple):
    energy: F64  # GeV
    variance: F64  # relative
    containment: F64  # the share of its tracks expected inside the volume
    shape: F64  # terms that tell how much more or less than the mean shower it has leaked


def library_profile(library: Library, acceptance: float, efficiency: float) -> Profile:
    """Average the library's showers from their first track on, and learn how their shapes foretell leakage."""
    filled = np.flatnonzero(np.diff(library.offsets))
    shower = np.repeat(np.arange(len(filled)), np.diff(library.offsets)[filled])
    depth = library.layer - np.minimum.reduceat(library.layer, library.offsets[filled])[shower]
    step = np.searchsorted(ACCEPTANCES[:-1], np.hypot(library.tx, library.ty))
    shape = (len(ACCEPTANCES), len(filled), int(depth.max()) + 1)
    counts = np.bincount(np.ravel_multi_index((step, shower, depth), shape), minlength=np.prod(shape))
    counts, energy = np.cumsum(counts.reshape(shape), axis=0), library.energy[filled].astype(np.float64)
    per_gev = counts / energy[:, None]
    grid = np.geomspace(energy.min(), energy.max() * 1.001, ENERGY_STEPS)
    weight = np.exp(-0.5 * (np.log(energy / grid[:, None]) / SMOOTHING) ** 2) + 1e-12
    weight /= weight.sum(axis=1, keepdims=True)
    so_far = np.cumsum(per_gev[-1], axis=1)
    mean, square = (np.einsum("es,sd->ed", weight, so_far**power) for power in (1, 2))
    tracks = np.einsum("es,asd->aed", weight, per_gev) * grid[:, None]
    variance = np.maximum(square / mean**2 - 1, 1e-4)
    plain = Profile(
        ACCEPTANCES, grid, tracks, variance, np.zeros(1), efficiency, library_development(library, grid, weight)
    )

    inside = np.repeat(np.arange(shape[2]) < CUT_DEPTHS[:, None] * shape[2], len(filled), axis=0).astype(np.float64)
    seen = np.tile(_at_acceptance(counts, acceptance), (len(CUT_DEPTHS), 1)) * inside
    reading = read_energy(seen, inside, inside, acceptance, plain)
    target, trust = np.log(np.tile(energy, len(CUT_DEPTHS)) / reading.energy), 1 / reading.variance
    weighted, ridge = reading.shape * trust[:, None], trust.mean() * np.eye(reading.shape.shape[1])
    weights = np.linalg.solve(np.einsum("ki,kj", weighted, reading.shape) + ridge, np.einsum("ki,k", weighted, target))
    left = np.quantile((target - (reading.shape * weights).sum(axis=1)) ** 2 * trust, 0.683)
    return plain._replace(variance=variance * max(left, 0.1), leakage=weights)


def _at_acceptance(table: np.ndarray, acceptance: float) -> F64:
    at = np.interp(acceptance, ACCEPTANCES, np.arange(len(ACCEPTANCES)))
    low = min(int(at), len(ACCEPTANCES) - 2)
    return table[low] + (at - low) * (table[low + 1] - table[low])


def read_energy(counts: F64, inside: F64, seen: F64, acceptance: float, profile: Profile) -> Reading:
    """The arrays have a row per shower and a column per film since its start.

    `counts` are its tracks; of a film's true tracks, the share `inside` is in the volume and the share `seen` is found.
    """
    table, rows, depth = _at_acceptance(profile.tracks, acceptance), np.arange(len(counts)), np.arange(counts.shape[1])
    tracks = np.maximum(counts.sum(axis=1), 1)
    expected = np.maximum.accumulate(np.einsum("sd,ed->se", seen, table), axis=1) + 1e-3 * profile.energy
    step = np.clip((expected < tracks[:, None]).sum(axis=1) - 1, 0, len(profile.energy) - 2)
    below, above = expected[rows, step], expected[rows, step + 1]
    between = np.clip(np.log(tracks / below) / np.log(above / below), 0, 1)
    # Beyond the library's energies, tracks are taken to be in proportion to energy.
    within = profile.energy[step] * (profile.energy[1] / profile.energy[0]) ** between
    energy = within * tracks / (below * (above / below) ** between)

    mean = table[step] + between[:, None] * (table[step + 1] - table[step])
    containment = (mean * inside).sum(axis=1) / mean.sum(axis=1)
    usual = mean * seen * (tracks / ((mean * seen).sum(axis=1) + 1e-9))[:, None]
    last = np.cumsum((seen > 0)[:, ::-1], axis=1)[:, ::-1] <= LAST_FILMS
    late = np.log(((counts * depth).sum(axis=1) + tracks) / ((usual * depth).sum(axis=1) + tracks))
    tail = np.clip(((counts - usual) * last).sum(axis=1) / tracks, -0.3, 0.3)
    leak, size = 1 - containment, np.log(within / np.median(profile.energy))
    shape = np.column_stack([np.ones(len(rows)), leak, size * leak, late, late * leak, tail, tail * leak, tail**2])
    reach = np.clip(np.rint(inside.sum(axis=1)).astype(int), 1, len(depth)) - 1
    correction = np.clip((shape * profile.leakage).sum(axis=1), -1, 1)
    return Reading(energy * np.exp(correction), profile.variance[step, reach], containment, shape)
