"""The library's file format, the bundled libraries, and Geant4 where it is installed."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest
from simulation_helpers import bundled

from emshower import config
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.formats.library import POSITION_STEP, SLOPE_STEP, join_libraries, read_library, write_library
from emshower.physics.simulate import part_of
from emshower.physics.simulate.particles import parent_of

NAMES = ["opera_showers", "opera_muons", "snd_showers", "snd_muons"]


def random_library(sizes, seed=0):
    rng, count = np.random.default_rng(seed), sum(sizes)
    x, y, tx, ty = np.float32(rng.uniform(-1, 1, (4, count)) * [[5e4], [5e4], [1], [1]])
    layer, primaries = rng.integers(0, 58, count, np.int16), rng.random((4, len(sizes)), np.float32)
    return Library(1293, 58, np.cumsum([0, *sizes]), layer, x, y, tx, ty, np.full(len(sizes), 11, np.int32), *primaries)


@pytest.mark.parametrize("sizes", [[], [1], [20_000, 3, 500]])
def test_a_stored_library_is_only_rounded(tmp_path, sizes):
    library = random_library(sizes)
    write_library(tmp_path / "a.h5", library)
    read = read_library(tmp_path / "a.h5")
    steps = {"x": POSITION_STEP, "y": POSITION_STEP, "tx": SLOPE_STEP, "ty": SLOPE_STEP}
    for name in Library._fields:
        np.testing.assert_allclose(getattr(read, name), getattr(library, name), rtol=0, atol=steps.get(name, 0) / 2)
    assert isinstance(read.pitch, float)


def test_joined_shards_keep_each_particles_tracks():
    first, second = random_library([4, 2]), random_library([3], seed=1)
    joined = join_libraries([first, random_library([]), second])
    assert joined.offsets.tolist() == [0, 4, 6, 9]
    assert joined.x[6:].tolist() == second.x.tolist()
    assert joined.energy.tolist() == [*first.energy, *second.energy]


def test_a_truncated_library_is_named(tmp_path):
    path = tmp_path / "cut.h5"
    path.write_bytes((config.RESOURCES / "opera_muons.h5").read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.h5"):
        read_library(path)


def test_a_library_of_another_stack_is_refused():
    opera, snd = (config.load({"detector": name}).detector for name in ("opera", "snd"))
    assert read_library(config.RESOURCES / opera.muon_library, opera.cell).pitch == opera.cell.pitch() == 1293
    with pytest.raises(InputError, match=r"detector\.cell"):
        read_library(config.RESOURCES / opera.muon_library, snd.cell)


def test_bundled_libraries_fit_their_budget():
    assert sum(path.stat().st_size for path in config.RESOURCES.iterdir()) <= 10e6


@pytest.mark.parametrize("name", NAMES)
def test_roles_share_no_particle_and_leave_none_out(name):
    library = bundled(name)
    parts = [part_of(library, role) for role in ("train", "validation", "test")]
    assert sorted(np.concatenate(parts)) == np.flatnonzero(library.pdg).tolist()
    assert all(set(library.pdg[part]) == set(library.pdg) - {0} for part in parts)


def test_particles_of_unknown_kind_are_not_taken_for_a_muons_showers():
    library = random_library([1] * 6)
    assert parent_of(library._replace(pdg=np.array([0, 0, 11, 0, -13, 0]))).tolist() == [0, 1, 2, 3, 4, 4]


def test_showers_peak_deeper_and_grow_in_step_with_energy():
    library = bundled("opera_showers")
    size, owner = np.diff(library.offsets), np.repeat(np.arange(len(library.pdg)), np.diff(library.offsets))
    per_gev, depth = size / library.energy, np.bincount(owner, library.layer) / size
    soft, hard = library.energy < 3, library.energy > 15
    assert np.median(per_gev[hard]) == pytest.approx(np.median(per_gev[soft]), rel=0.15)
    assert np.median(depth[hard]) > np.median(depth[soft]) + 5


SHARD = """
import json, sys
from emshower.config import checked
from emshower.settings.detector import Detector
from emshower.formats.library import write_library
from emshower.geant4.emulsion import simulate_particles
write_library(sys.argv[1], simulate_particles(checked(json.load(sys.stdin), Detector, 0), "showers", range(3, 6), 1))
"""


@pytest.mark.skipif(not importlib.util.find_spec("geant4_pybind"), reason="Geant4 has an environment of its own")
def test_any_shard_repeats_the_bundled_particles(tmp_path):
    detector = json.dumps(config.excerpt(config.load(), ["detector"])["detector"]).encode()
    subprocess.run([sys.executable, "-c", SHARD, tmp_path / "shard.h5"], input=detector, check=True)
    shard, library = read_library(tmp_path / "shard.h5"), bundled("opera_showers")
    np.testing.assert_array_equal(shard.x, library.x[library.offsets[3] : library.offsets[6]])
