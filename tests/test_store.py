from typing import NamedTuple

import h5py
import numpy as np
import pytest

from emshower import __version__
from emshower.data.errors import InputError
from emshower.formats import store


class Leaf(NamedTuple):
    values: np.ndarray
    label: str
    weight: float | None


class Tree(NamedTuple):
    leaves: list[Leaf]
    spare: Leaf | None
    names: list[str]
    pair: tuple[int, Leaf]
    table: dict[str, np.ndarray]
    flag: bool


def tree(size):
    leaf = Leaf(np.arange(size * 6, dtype=np.float32).reshape(size, 6)[:, ::2], "é", None)
    empty = Leaf(np.empty(0, np.int16), "", 0.1)
    return Tree([leaf, empty] * 6, None, ["b", "a"], (3, leaf), {"z": np.arange(size) > 1, "a": np.ones(2)}, True)


@pytest.mark.parametrize("size", [0, 3, 100_000])
def test_nested_values_come_back_with_their_types(tmp_path, size):
    store.save(tmp_path / "a.h5", "tree", tree(size))
    loaded = store.load(tmp_path / "a.h5", "tree", Tree)
    np.testing.assert_equal(loaded, tree(size))
    assert (type(loaded.pair[1]), type(loaded.flag), loaded.leaves[1].values.dtype) == (Leaf, bool, np.int16)
    assert list(loaded.table) == ["z", "a"]


def test_writing_to_a_mapped_array_leaves_the_file_alone(tmp_path):
    store.save(tmp_path / "a.h5", "tree", tree(100_000))
    before = store.checksum(tmp_path / "a.h5")
    values = store.load(tmp_path / "a.h5", "tree", Tree).leaves[0].values
    assert not values.flags.owndata and values.flags.aligned
    values[:] = -1
    assert store.checksum(tmp_path / "a.h5") == before


def test_a_file_records_what_it_was_made_from(tmp_path):
    provenance = store.Provenance({"cluster": {"radius": 3}}, 7, {"in.h5": "abc"})
    store.save(tmp_path / "a.h5", "tree", tree(3), provenance)
    with store.Reader(tmp_path / "a.h5") as reader:
        assert reader.provenance == provenance
        assert reader.file.attrs["package_version"] == __version__


def test_the_recorded_checksum_follows_the_values_alone(tmp_path):
    for name, size, seed in (("a", 3, 1), ("b", 3, 2), ("c", 4, 1)):
        store.save(tmp_path / name, "tree", tree(size), store.Provenance({}, seed, {}))
    a, b, c = (store.recorded_checksum(tmp_path / name) for name in "abc")
    assert a == b != c


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    store.save(tmp_path / "a.h5", "tree", tree(3))
    with pytest.raises(RuntimeError), store.create(tmp_path / "a.h5", "tree") as writer:
        writer.put("tree", tree(5))
        raise RuntimeError
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]
    assert len(store.load(tmp_path / "a.h5", "tree", Tree).leaves[0].values) == 3


def test_another_kind_or_version_is_refused(tmp_path):
    store.save(tmp_path / "a.h5", "tree", tree(3))
    with pytest.raises(InputError, match="holds tree, but links is needed"):
        store.Reader(tmp_path / "a.h5", "links")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="format version 99, and 1 is the newest known"):
        store.Reader(tmp_path / "a.h5")


def test_a_full_disk_is_named_whatever_error_a_library_makes_of_it(tmp_path):
    with (
        pytest.raises(InputError, match=r"a\.h5: cannot write: No space left on device"),
        store.atomic(tmp_path / "a.h5"),
    ):
        raise RuntimeError("unable to extend file (errno = 28, error message = 'No space left on device')")
