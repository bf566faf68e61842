"""Which of a library's particles a brick may use."""

import numpy as np

from emshower.data.arrays import I64, Ints
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.data.tracks import MUON

# Particles are dealt out in this order. Ten is coprime to the three kinds that a shower library fires in turn.
DEAL = ("train", "test", "validation", "train", "test", "validation", "train", "test", "train", "train")


def parent_of(library: Library) -> I64:
    """Each entry's fired particle: itself, or the muon that it follows if it is a shower of that muon."""
    index = np.arange(len(library.pdg))
    fired = np.maximum.accumulate(np.where(library.pdg != 0, index, 0))
    return np.where(np.abs(library.pdg[fired]) == MUON, fired, index)


def part_of(library: Library, role: str) -> I64:
    """The particles of "train", "validation" or "test". No two roles share one."""
    if role not in DEAL:
        raise InputError(f"unknown role {role!r}: use train, validation or test")
    fired = np.unique(parent_of(library))
    return fired[np.resize(DEAL, len(fired)) == role]


def draw_particles(pool: Ints, count: int, rng: np.random.Generator) -> I64:
    """`count` particles of `pool`; none comes twice until all have come once."""
    if count and not len(pool):
        raise InputError("the library has no particle within the limits on energy and tracks: widen them")
    return np.resize(rng.permutation(pool), count).astype(np.int64)


def spans(start: Ints, count: Ints) -> tuple[I64, I64]:
    """The ranges `start[i]:start[i] + count[i]` end to end, and the `i` of each element."""
    owner = np.repeat(np.arange(len(start)), count)
    return np.arange(len(owner)) + (start - np.cumsum(count) + count)[owner], owner
