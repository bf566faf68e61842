"""Which of a library's particles a brick may use."""

import numpy as np

from emshower.data.arrays import I64, Floats, Ints
from emshower.data.errors import InputError
from emshower.data.library import Library

# Particles are dealt out in this order. Ten is coprime to the three or nine kinds that a library fires in turn.
DEAL = ("train", "test", "validation", "train", "test", "validation", "train", "test", "train", "train")


def parent_of(library: Library) -> I64:
    """The first entry of each entry's event."""
    return np.maximum.accumulate(np.where(library.follows, 0, np.arange(len(library.pdg))))


def part_of(library: Library, role: str, *, tail: bool = False) -> I64:
    """The events of "train", "validation" or "test", by their first entries. No two roles share one."""
    if role not in DEAL:
        raise InputError(f"unknown role {role!r}: use train, validation or test")
    fired = np.flatnonzero(~library.follows)
    return fired[(np.resize(DEAL, len(fired)) == role) & ((library.weight[fired] > 0) | tail)]


def draw_particles(pool: Ints, count: int, rng: np.random.Generator, weight: Floats | None = None) -> I64:
    """`count` particles of `pool`. Unless their weights differ, none comes twice until all have come once."""
    if count and not len(pool):
        raise InputError("the library has no particle within the limits on energy and tracks: widen them")
    if weight is not None and count and np.ptp(weight):
        return rng.choice(pool, count, p=weight.astype(np.float64) / weight.sum(dtype=np.float64)).astype(np.int64)
    return np.resize(rng.permutation(pool), count).astype(np.int64)


def spans(start: Ints, count: Ints) -> tuple[I64, I64]:
    """The ranges `start[i]:start[i] + count[i]` end to end, and the `i` of each element."""
    owner = np.repeat(np.arange(len(start)), count)
    return np.arange(len(owner)) + (start - np.cumsum(count) + count)[owner], owner
