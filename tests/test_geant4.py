"""The ancestry of tracks; and Geant4 and Pythia themselves, where their environments are active."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace
from simulation_helpers import bundled

from emshower import config
from emshower.data.errors import InputError
from emshower.data.library import Interactions
from emshower.formats import store
from emshower.formats.library import read_library
from emshower.geant4.ancestry import _eldest, find_cascades
from emshower.geant4.pythia import generate_interactions
from emshower.geant4.rows import PARTICLE
from emshower.geant4.spectra import draw, particle_rng
from emshower.sources import PACKAGE


def test_the_eldest_marked_ancestor_is_that_of_a_walk():
    rng = np.random.default_rng(0)
    parent, marked = np.maximum(np.arange(500) - rng.integers(1, 9, 500), -1), rng.random(500) < 0.02
    expected = []
    for row, up in enumerate(parent):
        expected.append(expected[up] if up >= 0 and expected[up] >= 0 else row if marked[row] else -1)
    assert _eldest(parent, marked).tolist() == expected and len(set(expected)) > 2


def test_each_cascade_has_its_cause_start_and_vertex_tracks():
    # Code, energy, z of the start and of the end, parent, and whether a decay made it.
    event = [
        (11, 50, 0, 9, -1, 0),  # 0: the lepton
        (211, 20, 0, 30, -1, 0),
        (22, 8, 0, 4, -1, 0),  # 2: from a neutral pion
        (11, 2, 0, 9, -1, 0),  # 3 and 4: a Dalitz pair
        (-11, 1, 0, 9, -1, 0),
        (13, 90, 0, 99, -1, 0),
        (310, 9, 0, 20, -1, 0),
        (22, 30, 2, 6, 0, 0),  # 7 and 8: in the lepton's cascade
        (11, 20, 6, 9, 7, 0),
        (11, 5, 4, 9, 2, 0),
        (111, 6, 30, 30, 1, 0),  # 10 to 12: from the pion's collision
        (22, 6, 30, 33, 10, 1),
        (11, 3, 33, 39, 11, 0),
        (11, 4, 40, 49, 5, 0),  # 13 and 14: a pair that the muon makes
        (-11, 3, 40, 49, 5, 0),
        (111, 5, 20, 20, 6, 1),  # 15 to 17: from decays alone
        (22, 5, 20, 22, 15, 1),
        (11, 3, 22, 29, 16, 0),
        (11, 0.1, 50, 51, 5, 0),  # too soft
    ]
    particles = np.array([(c, e, (0, 0, a), (0, 0, 1), (0, 0, b), 0, p, d) for c, e, a, b, p, d in event], PARTICLE)
    hit_by = np.flatnonzero(np.isin(abs(particles["pdg"]), (11, 13, 211)))
    cascades, owner = find_cascades(
        particles, hit_by, particles["end"][hit_by, 2], np.array([1, 2, 3, 4, 4, 5, 6]), 0.5
    )
    told = [(each.cause, each.energy, each.start[2], each.vertex_tracks) for each in cascades]
    lepton, pair, photon, late = (11, 50, 0, 4), (22, 3, 0, 3), (22, 8, 4, 0), (22, 5, 22, 0)
    expected = [lepton, None, pair, pair, None, lepton, photon, (211, 6, 33, 0), *[(13, 7, 40, 1)] * 2, late, None]
    assert [told[index] if index >= 0 else None for index in owner] == expected


def test_weights_undo_the_hardening():
    soft = replace(config.load({"detector": "snd"}).detector.muons, hardening=0)
    plain, hard = (
        np.array([draw(each, 0, particle_rng(1, index))[1::3] for index in range(1500)]).T
        for each in (soft, replace(soft, hardening=0.5))
    )
    assert np.log(hard[0]).mean() > np.log(plain[0]).mean() + 0.3
    assert np.average(np.log(hard[0]), weights=hard[1]) == pytest.approx(np.log(plain[0]).mean(), abs=0.1)


def test_an_unknown_neutrino_is_named():
    with pytest.raises(InputError, match="nu_tau is not one of nu_e"):
        generate_interactions(replace(config.load().detector.neutrinos, particles=("nu_tau",)), 1)


def run_with(module, code, *words):
    """Run `code` with the SND@LHC preset as `detector`, if the active environment has `module`."""
    python, probe = shutil.which("python"), f"import importlib.util as u; assert u.find_spec({module!r})"
    if not python or subprocess.run([python, "-c", probe], capture_output=True).returncode:
        pytest.skip(f"{module} has an environment of its own")
    detector = json.dumps(config.excerpt(config.load({"detector": "snd"}), ["detector"])["detector"]).encode()
    command = [python, "-c", PREAMBLE + code, *words]
    subprocess.run(command, input=detector, check=True, env=os.environ | {"PYTHONPATH": str(PACKAGE.parent)})


PREAMBLE = """
import json, sys, msgspec
from emshower.settings.detector import Detector
detector = msgspec.convert(json.load(sys.stdin), Detector)
"""
EVENTS = """
from emshower.formats.store import save
from emshower.geant4.pythia import generate_interactions
save(sys.argv[1], "interactions", generate_interactions(msgspec.structs.replace(detector.neutrinos, events=4), 1))
"""
SHARD = """
from emshower.formats.library import write_library
from emshower.geant4.emulsion import simulate_particles
write_library(sys.argv[1], simulate_particles(detector, "muons", range(int(sys.argv[2]), 200), 1))
"""
SHOWERS = """
from emshower.formats.library import write_library
from emshower.geant4.emulsion import simulate_particles
write_library(sys.argv[1], simulate_particles(detector, "showers", range(20), 1))
"""
DEPOSITS = """
import numpy as np
from emshower.geant4.driver import Simulator, Slab
simulator = Simulator([Slab("G4_Pb", None, 0, 300, True)], 1000, 0, deposits=True)
particles, hits = simulator.fire(simulator.shot("e-", 2, (0, 0, 100), (0, 0, 1)), 1)
np.savez(sys.argv[1], particles=particles, hits=hits)
"""


def test_a_neutrino_event_has_its_lepton_and_keeps_its_momentum(tmp_path):
    run_with("pythia8", EVENTS, tmp_path / "made.h5")
    made = store.load(tmp_path / "made.h5", "interactions", Interactions)
    assert made.kind.tolist() == [12, 14, -12, 23]
    for event, lepton in enumerate((11, 13, -11)):
        rows = slice(*made.offsets[event : event + 2])
        assert lepton in made.pdg[rows]
        assert made.momentum[rows, 2].sum() == pytest.approx(made.energy[event], rel=0.02)


def test_any_shard_repeats_the_bundled_muons(tmp_path):
    for first in ("0", "100"):
        run_with("geant4_pybind", SHARD, tmp_path / f"{first}.h5", first)
    whole, part = (read_library(tmp_path / f"{first}.h5") for first in (0, 100))
    assert 0 < len(part.x) < len(whole.x)
    np.testing.assert_array_equal(part.x, whole.x[-len(part.x) :])
    assert whole.energy[0] == bundled("snd_muons").energy[0]


def test_showers_leave_as_many_tracks_as_the_bundled_ones(tmp_path):
    run_with("geant4_pybind", SHOWERS, tmp_path / "showers.h5")
    made, known = read_library(tmp_path / "showers.h5"), bundled("snd_showers")
    np.testing.assert_array_equal(made.energy, known.energy[:20])
    assert len(made.x) == pytest.approx(known.offsets[20], rel=0.05)


def test_a_block_of_lead_takes_up_a_shower_whose_particles_follow_their_parents(tmp_path):
    run_with("geant4_pybind", DEPOSITS, tmp_path / "event.npz")
    with np.load(tmp_path / "event.npz") as event:
        particles, hits = event["particles"], event["hits"]
    assert hits["energy"].sum() == pytest.approx(2, rel=0.02)
    assert (particles["pdg"][0], particles["energy"][0], particles["parent"][0]) == (11, 2, -1)
    assert ((particles["parent"] >= 0) & (particles["parent"] < np.arange(len(particles))))[1:].all()
    assert hits["particle"].max() < len(particles)
