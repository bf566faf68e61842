"""Energy from the number of tracks, corrected for leakage, lost films and efficiency."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Floats, Ints, Mask
from emshower.data.library import Library
from emshower.data.links import Chains
from emshower.data.models import EnergyModel, Profile
from emshower.data.stack import Geometry

ACCEPTANCES = np.array([0.2, 0.3, 0.45, 0.6, 0.8, 1.0])
ENERGY_STEPS = 12
SMOOTHING = 0.4  # in log(energy)
LAST_FILMS = 4
STIFF = 0.05  # scatter
FEWEST_SHOWERS = 25  # for more than a constant factor


class Estimate(NamedTuple):
    """Per shower, by the library alone."""

    energy: F64
    terms: F64  # what the trained correction uses
    variances: F64  # the library's relative variance, 1 / tracks, and 1
    containment: F64  # the share of its tracks expected inside the volume


def library_profile(library: Library, efficiency: float) -> Profile:
    """Average the library's showers near each of a range of energies, from their first track on."""
    filled = np.flatnonzero(np.diff(library.offsets))
    shower = np.repeat(np.arange(len(filled)), np.diff(library.offsets)[filled])
    depth = library.layer - np.minimum.reduceat(library.layer, library.offsets[filled])[shower]
    step = np.searchsorted(ACCEPTANCES[:-1], np.hypot(library.tx, library.ty))
    shape = (len(ACCEPTANCES), len(filled), int(depth.max()) + 1)
    counts = np.bincount(np.ravel_multi_index((step, shower, depth), shape), minlength=np.prod(shape)).reshape(shape)
    energy = library.energy[filled].astype(np.float64)
    per_gev = np.cumsum(counts, axis=0) / energy[:, None]
    grid = np.geomspace(energy.min(), energy.max() * 1.001, ENERGY_STEPS)
    weight = np.exp(-0.5 * (np.log(energy / grid[:, None]) / SMOOTHING) ** 2) + 1e-12
    weight /= weight.sum(axis=1, keepdims=True)
    so_far = np.cumsum(per_gev[-1], axis=1)
    mean, square = (np.einsum("es,sd->ed", weight, so_far**power) for power in (1, 2))
    tracks = np.einsum("es,asd->aed", weight, per_gev) * grid[:, None]
    return Profile(ACCEPTANCES, grid, tracks, np.sqrt(np.maximum(square / mean**2 - 1, 1e-4)), efficiency)


def _inside(start: F64, depth: F64, geometry: Geometry) -> F64:
    """The share of a shower's tracks at `depth` (pitches) that lies within the sides; a fit to the library's tails."""
    scale = 0.085 * geometry.pitch * (0.25 * np.sqrt(depth) + 0.113 * depth)
    share = np.ones(scale.shape)
    for axis, side in enumerate((geometry.width, geometry.height)):
        centre = start[:, [axis]] + start[:, [3 + axis]] * depth * geometry.pitch
        share *= (
            sum(np.sign(room) * -np.expm1(-((np.abs(room) / scale) ** 0.62)) for room in (centre, side - centre)) / 2
        )
    return share


def estimate(chains: Chains, start: F64, track: I32, shower: I32, weight: F32, profile: Profile) -> Estimate:
    """`track` belongs to `shower` with probability `weight`; `start` holds the showers' starts in the local frame."""
    geometry, count, depths = chains.links.geometry, len(start), profile.tracks.shape[2]
    films, rows = len(geometry.film_z), np.arange(len(start))
    first = np.minimum(np.searchsorted(geometry.film_z, start[:, 2]), films - 1)
    film = np.minimum(first[:, None] + np.arange(depths), films)
    inside = _inside(start, np.arange(depths) + 0.5 + np.zeros((count, 1)), geometry) * (film < films)
    seen = inside * np.append(geometry.scanned, False)[film] * np.nan_to_num(chains.efficiency, nan=profile.efficiency)
    at = np.interp(geometry.acceptance, profile.acceptance, np.arange(len(profile.acceptance)))
    low = min(int(at), len(profile.acceptance) - 2)
    table = profile.tracks[low] + (at - low) * (profile.tracks[low + 1] - profile.tracks[low])

    def total(values: Floats | Ints | Mask | float) -> F64:
        return np.bincount(shower, weight * values, count).astype(np.float64)

    tracks = np.maximum(total(1.0), 1)
    expected = np.maximum.accumulate(np.einsum("sd,ed->se", seen, table), axis=1) + 1e-3 * profile.energy
    step = np.clip((expected < tracks[:, None]).sum(axis=1) - 1, 0, len(profile.energy) - 2)
    below, above = expected[rows, step], expected[rows, step + 1]
    between = np.clip(np.log(tracks / below) / np.log(above / below), 0, 1)
    # Beyond the library's energies, tracks are taken to be in proportion to energy.
    energy = profile.energy[step] * (profile.energy[1] / profile.energy[0]) ** between
    energy *= tracks / (below * (above / below) ** between)
    mean = table[step] + between[:, None] * (table[step + 1] - table[step])
    containment = (mean * inside).sum(axis=1) / mean.sum(axis=1)
    reach = np.clip(np.rint(inside.sum(axis=1)).astype(int), 1, depths) - 1

    at_film = chains.links.tracks.film()[track]
    scatter = chains.tracklets.scatter[chains.tracklets.number[track]]
    last = at_film >= np.flatnonzero(geometry.scanned)[-LAST_FILMS:][0]
    expected_depth = (mean * seen * np.arange(depths)).sum(axis=1) / ((mean * seen).sum(axis=1) + 1e-9)
    lateness = (total(np.maximum(at_film - first[shower], 0)) / tracks + 1) / (expected_depth + 1)
    leak, hardness = 1 - containment, total(scatter < STIFF) / tracks
    terms = (
        *(np.log(energy), leak, leak * np.log(lateness), np.log(lateness), hardness, leak * hardness),
        *(np.log1p(10 * total(last) / tracks), np.log1p(total(last / (scatter + 0.01)) / tracks)),
        *(np.log1p(total(last / (scatter + 0.01) ** 2) / tracks / 30), total(1 - weight) / tracks),
    )
    variances = np.column_stack([profile.spread[step, reach] ** 2, 1 / tracks, np.ones(count)])
    return Estimate(energy, np.column_stack(terms), variances, containment)


def corrected(rough: Estimate, model: EnergyModel) -> tuple[F64, F64]:
    """Energies and their standard deviations, in GeV."""
    energy = rough.energy * np.exp(
        (np.clip(rough.terms, model.low, model.high) * model.weights).sum(axis=1) + model.offset
    )
    return energy, energy * np.sqrt((rough.variances * model.variance).sum(axis=1))


def fit_energy(rough: Estimate, true: F64, *, measured: bool) -> EnergyModel:
    """Learn the correction. Unless `measured`, `true` is the library's estimate too, and its variance is added."""
    from scipy.optimize import nnls
    from sklearn.linear_model import RidgeCV

    zero, library_only = np.zeros(rough.terms.shape[1]), np.array([1.0, 0, 0])
    if not len(true):
        return EnergyModel(zero, zero, zero, 0.0, library_only)
    target = np.log(true / rough.energy)
    weights, miss = zero, target - np.median(target)
    terms, plain = rough.terms, np.sqrt(rough.variances[:, 0])
    if len(true) >= FEWEST_SHOWERS:
        scale, trust = terms.std(axis=0) + 1e-6, 1 / plain**2
        for _ in range(3):  # a shower stuck to another must not pull the fit
            robust = trust / (1 + (miss / plain) ** 2 / 4)
            ridge = RidgeCV(np.geomspace(0.1, 1000, 9)).fit(terms / scale, target, robust / robust.mean())
            miss = target - ridge.predict(terms / scale)
        weights, miss = ridge.coef_ / scale, miss * np.sqrt(len(miss) / (len(miss) - len(scale) / 2))
    offset = float(np.median(target - (terms * weights).sum(axis=1)))
    variance = nnls(rough.variances / plain[:, None] ** 2, np.minimum((miss / plain) ** 2, 9))[0] + [1e-3, 0, 0]
    pulls = np.abs(miss) / np.sqrt((rough.variances * variance).sum(axis=1))
    variance *= np.quantile(pulls, 0.683) * np.sqrt(np.mean(np.minimum(pulls, 4) ** 2))
    # A few showers cannot measure a variance, so the library's counts as ten of them.
    own = len(true) / (len(true) + 10)
    variance = own * variance + (1 - own) * library_only if measured else variance + library_only
    return EnergyModel(terms.min(axis=0), terms.max(axis=0), weights, offset, variance)
