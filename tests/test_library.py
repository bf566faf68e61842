"""The library's file format, and the bundled libraries."""

import h5py
import numpy as np
import pytest
from simulation_helpers import bundled

from emshower import config
from emshower.data.errors import InputError
from emshower.data.library import Library, unrelated
from emshower.formats.library import POSITION_STEP, SLOPE_STEP, join_libraries, read_library, write_library
from emshower.physics.simulate import part_of
from emshower.physics.simulate.particles import parent_of

NAMES = [f"{detector}_{kind}" for detector in config.presets() for kind in ("showers", "muons", "events")]


def random_library(sizes, seed=0):
    rng, count = np.random.default_rng(seed), sum(sizes)
    x, y, tx, ty = np.float32(rng.uniform(-1, 1, (4, count)) * [[5e4], [5e4], [1], [1]])
    layer, primaries = rng.integers(0, 58, count, np.int16), rng.random((4, len(sizes)), np.float32)
    offsets, pdg = np.cumsum([0, *sizes]), np.full(len(sizes), 11, np.int32)
    return Library(1293, 58, offsets, layer, x, y, tx, ty, pdg, *primaries, **unrelated(len(sizes)))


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
    assert sum(path.stat().st_size for path in config.RESOURCES.iterdir()) <= 40e6


@pytest.mark.parametrize("name", NAMES)
def test_roles_share_no_particle_and_leave_none_out(name):
    library = bundled(name)
    parts = [part_of(library, role, tail=True) for role in ("train", "validation", "test")]
    assert sorted(np.concatenate(parts)) == np.flatnonzero(~library.follows).tolist()
    kinds, counts = np.unique(library.pdg[~library.follows], return_counts=True)
    assert all(set(library.pdg[part]) >= set(kinds[counts >= 20]) for part in parts)


def test_the_showers_in_a_released_muon_library_follow_their_muons():
    with h5py.File(config.RESOURCES / "opera_muons.h5") as file:
        assert file.attrs["format_version"] == 1
        stored = file["particles/pdg"][:]
    library = bundled("opera_muons")
    assert library.follows.any() and (library.follows == (stored == 0)).all()
    assert set(library.pdg[library.follows]) == {13} and set(abs(stored[parent_of(library)])) == {13}
    first = library.offsets[:-1][library.follows]
    lever = library.layer[first] * library.pitch + library.depth[library.follows]
    assert np.median(abs(library.x[first] - library.tx[first] * lever - library.start_x[library.follows])) < 10


def test_showers_peak_deeper_and_grow_in_step_with_energy():
    library = bundled("opera_showers")
    size, owner = np.diff(library.offsets), np.repeat(np.arange(len(library.pdg)), np.diff(library.offsets))
    per_gev, depth = size / library.energy, np.bincount(owner, library.layer) / size
    soft, hard = library.energy < 3, library.energy > 15
    assert np.median(per_gev[hard]) == pytest.approx(np.median(per_gev[soft]), rel=0.15)
    assert np.median(depth[hard]) > np.median(depth[soft]) + 5
