"""Order a film's tracks by y. numpy's sort is as quick on some processors, but five times slower on AMD's Zen 4."""

import numpy as np

from emshower.data.arrays import I64
from emshower.physics.compute.kernels import inline, kernel

DIGITS, BITS = 3, 11  # of a radix sort; together they cover a float32


@inline
def sort_key(y_bits: int, row: int) -> int:
    """An integer that sorts like the float32 with these bits, and whose low half is the row."""
    bits = np.int64(y_bits)
    return int((-(bits & 0x7FFFFFFF) if bits < 0 else bits) << 32 | row)


@kernel
def sort_keys(keys: I64) -> None:
    """In place. Their rows must ascend already, as only the high halves are looked at."""
    free, spare = np.zeros((DIGITS, 2**BITS), np.uint32), np.empty((2, len(keys)), np.int64)
    for key in keys:
        for place in range(DIGITS):
            free[place, _digit(key, place)] += 1
    for place, (source, target) in enumerate([(keys, spare[0]), (spare[0], spare[1]), (spare[1], keys)]):
        at, total = free[place], 0
        for digit in range(len(at)):
            at[digit], total = total, total + at[digit]
        for key in source:
            digit = _digit(key, place)
            target[at[digit]] = key
            at[digit] += 1


@inline
def _digit(key: int, place: int) -> int:
    return np.uint64(((key >> 32) + 2**31 >> BITS * place) & (2**BITS - 1))  # type: ignore[return-value]
