"""Sorting by radix. numpy's sort is as quick on some processors, but five times slower on AMD's Zen 4."""

import numpy as np

from emshower.data.arrays import F32, U32, Whole
from emshower.physics.compute.kernels import inline, kernel

DIGITS, BITS = 3, 11  # together they cover 32 bits


@kernel
def ascending(values: F32) -> U32:
    """The rows in the order of their finite values. Equal ones keep their own order."""
    keys, bits = np.empty(len(values), np.uint32), values.view(np.int32)
    for row in range(len(values)):
        keys[row] = 2**31 + (-(bits[row] & 0x7FFFFFFF) if bits[row] < 0 else bits[row])
    return in_order_of(keys)


@kernel
def in_order_of(keys: U32) -> U32:
    """The same for whole numbers."""
    free, pairs = np.zeros((DIGITS, 2**BITS), np.uint32), np.empty((2, len(keys)), np.int64)
    for row in range(len(keys)):
        pairs[0, row] = np.int64(keys[row]) << 32 | row
        for place in range(DIGITS):
            free[place, _digit(pairs[0, row], place)] += 1
    for place in range(DIGITS):
        at, target, total = free[place], pairs[1 - place % 2], 0
        for digit in range(len(at)):
            at[digit], total = total, total + at[digit]
        for pair in pairs[place % 2]:
            own = _digit(pair, place)
            target[at[own]] = pair
            at[own] += 1
    return pairs[DIGITS % 2].astype(np.uint32)  # the low half is the row


@inline
def _digit(pair: Whole, place: int) -> Whole:
    return np.uint64(pair) >> np.uint64(32 + BITS * place) & np.uint64(2**BITS - 1)
