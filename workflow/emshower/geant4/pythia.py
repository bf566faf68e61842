"""Deep inelastic neutrino scattering from Pythia 8, for Geant4 to follow. It has an environment of its own."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.errors import InputError
from emshower.data.library import Interactions
from emshower.data.tracks import NEUTRAL_CURRENT
from emshower.geant4.ancestry import NEUTRINOS
from emshower.geant4.spectra import Drawn, draw, next_seed, particle_rng
from emshower.settings.detector import Spectrum

PROTON, NEUTRON = 2212, 2112
NEUTRON_SHARE = 0.6  # of the nucleons in lead and in tungsten
TRIES = 100
BEAMS = {"nu_e": 12, "anti_nu_e": -12, "nu_mu": 14, "anti_nu_mu": -14, "nu_nc": 14, "anti_nu_nc": -14}
SETTINGS = (
    "Print:quiet = on",
    "Random:setSeed = on",
    "Beams:frameType = 2",
    "Beams:eB = 0",  # a nucleon at rest
    "PDF:lepton = off",
    "SpaceShower:dipoleRecoil = on",
    "TimeShower:QEDshowerByL = off",  # photons along an electron would only take from its true energy
    "PhaseSpace:Q2Min = 1",  # these three cuts default to a collider's scales
    "PhaseSpace:mHatMin = 1",
    "PhaseSpace:pTHatMinDiverge = 0.5",
    "ParticleDecays:limitTau0 = on",
    "ParticleDecays:tau0Max = 10",  # mm; Geant4 follows what lives longer
)


def _generator() -> Any:
    """A new one: Pythia takes its beams only once."""
    try:
        import pythia8
    except ImportError:
        raise InputError("Pythia 8 is missing: add Snakemake's option `--sdm conda`, which installs it") from None
    pythia = pythia8.Pythia(str(Path(sys.prefix, "share/Pythia8/xmldoc")), False)
    for line in SETTINGS:
        pythia.readString(line)
    return pythia


def _products(neutrino: Drawn, rng: np.random.Generator) -> list[tuple[float, ...]]:
    """For each particle but neutrinos: its code, mother, kinetic energy, momentum, and start in micrometres."""
    pythia, neutral = _generator(), neutrino.particle.endswith("_nc")
    for key, value in {
        "Beams:idA": BEAMS[neutrino.particle],
        "Beams:idB": NEUTRON if rng.random() < NEUTRON_SHARE else PROTON,
        "Beams:eA": neutrino.energy,
        "WeakBosonExchange:ff2ff(t:W)": "off" if neutral else "on",
        "WeakBosonExchange:ff2ff(t:gmZ)": "on" if neutral else "off",
        "Random:seed": next_seed(rng) % 900_000_000 + 1,  # Pythia's range
    }.items():
        pythia.readString(f"{key} = {value}")
    if not (pythia.init() and any(pythia.next() for _ in range(TRIES))):
        raise InputError(f"Pythia makes no event of {neutrino.energy:.3g} GeV: raise detector.neutrinos.min_energy")
    pythia.event.rot(math.atan(math.hypot(neutrino.tx, neutrino.ty)), math.atan2(neutrino.ty, neutrino.tx))
    final = (each for each in pythia.event if each.isFinal() and each.idAbs() not in NEUTRINOS)
    return [
        (p.id(), p.mother1(), p.e() - p.m(), p.px(), p.py(), p.pz(), 1e3 * p.xProd(), 1e3 * p.yProd(), 1e3 * p.zProd())
        for p in final
    ]


def generate_interactions(spectrum: Spectrum, seed: int) -> Interactions:
    """The spectrum's neutrino events, each on a free nucleon. An event depends on the seed and its number alone."""
    if unknown := set(spectrum.particles) - set(BEAMS):
        raise InputError(f"detector.neutrinos.particles: {min(unknown)} is not one of {', '.join(BEAMS)}")
    neutrinos, products = [], []
    for index in range(spectrum.events):
        rng = particle_rng(seed, index)
        neutrinos.append(draw(spectrum, index, rng))
        products.append(_products(neutrinos[-1], rng))
    kind = [NEUTRAL_CURRENT if each.particle.endswith("_nc") else BEAMS[each.particle] for each in neutrinos]
    energy, tx, ty, weight = np.array([each[1:] for each in neutrinos]).T
    rows, offsets = np.concatenate(products), np.cumsum([0, *map(len, products)])
    pdg, mother = rows[:, :2].T.astype(np.int32)
    return Interactions(
        np.array(kind, np.int32), energy, tx, ty, weight, offsets, pdg, mother, rows[:, 2], rows[:, 3:6], rows[:, 6:]
    )
