"""Libraries of calorimeter showers on disk. Hits are stored as steps from the one before, which compress well."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emshower.data.hits import ShowerLibrary
from emshower.formats import store

KIND = "calorimeter_library"
_ENERGY_STEP = 0.08  # of its logarithm; well below the fluctuation of a deposit
_PLAIN = ("layer_z", "layer_cell", "pdg", "particle_energy", "offsets")
_STEPPED = ("layer", "column", "row")


def write_showers(path: Path, library: ShowerLibrary, provenance: store.Provenance | None) -> None:
    with store.create(path, KIND, provenance) as writer:
        for name in _PLAIN:
            writer.put(name, getattr(library, name))
        packed = {name: np.diff(getattr(library, name), prepend=np.int16(0)) for name in _STEPPED}
        packed["energy"] = np.rint(np.log(library.energy) / _ENERGY_STEP).astype(np.int16)
        for name, values in packed.items():
            options = {"chunks": (min(len(values), 2**20),), "compression": 9} if len(values) else {}
            writer.file.create_dataset(name, data=values, **options)
            writer.digest.update(values.data)


def read_showers(path: Path) -> ShowerLibrary:
    with store.Reader(path, KIND) as reader:
        columns = {name: reader.get(name, np.ndarray) for name in _PLAIN}
        packed = {name: reader.file[name][:] for name in (*_STEPPED, "energy")}
        reader.confirm(columns, packed.values())
    columns |= {name: np.cumsum(packed[name]).astype(np.int16) for name in _STEPPED}
    return ShowerLibrary(**columns, energy=np.exp(packed["energy"] * _ENERGY_STEP).astype(np.float32))


def join_showers(shards: Sequence[ShowerLibrary]) -> ShowerLibrary:
    """The particles of several shards of one calorimeter, in order."""
    whole = ShowerLibrary(*map(np.concatenate, zip(*shards, strict=True)))
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(shard.offsets) for shard in shards)]))
    return whole._replace(layer_z=shards[0].layer_z, layer_cell=shards[0].layer_cell, offsets=offsets)
