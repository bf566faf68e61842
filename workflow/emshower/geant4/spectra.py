"""The energies and slopes of a library's particles."""

import math
from typing import Any, NamedTuple

import numpy as np

from emshower.data.errors import InputError
from emshower.settings.detector import Spectrum

DRAWS = 4096  # candidates for a value that must lie between limits


class Drawn(NamedTuple):
    particle: str
    energy: float
    tx: float
    ty: float
    weight: float  # undoes the spectrum's hardening


def particle_rng(seed: int, index: int) -> np.random.Generator:
    """The random numbers of a library's particle `index`: the same however the library is cut into shards."""
    return np.random.default_rng([seed, index])


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))


def _first_allowed(values: Any, allowed: Any, what: str) -> Any:
    if not allowed.any():
        raise InputError(f"the detector's limits on a particle's {what} leave almost nothing to draw: widen them")
    return values[allowed.argmax()]


def draw(spectrum: Spectrum, index: int, rng: np.random.Generator) -> Drawn:
    # A log-normal spectrum times a power of the energy is log-normal again, with another median.
    median = spectrum.median_energy * math.exp(spectrum.hardening * spectrum.energy_spread**2)
    energy = median * np.exp(rng.normal(0, spectrum.energy_spread, DRAWS))
    slope = rng.normal(0, spectrum.slope_spread, (DRAWS, 2)) * (2 if rng.random() < spectrum.wide_share else 1)
    tx, ty = _first_allowed(slope, (slope**2).sum(axis=1) <= spectrum.max_slope**2, "slope")
    chosen = _first_allowed(energy, (energy >= spectrum.min_energy) & (energy <= spectrum.max_energy), "energy")
    weight = (chosen / spectrum.median_energy) ** -spectrum.hardening
    return Drawn(spectrum.particles[index % len(spectrum.particles)], chosen, tx, ty, weight)
