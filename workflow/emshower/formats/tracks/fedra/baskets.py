"""The raw entries of a ROOT branch.

FEDRA's baskets hold under 200 entries, so uproot spends more on each one's description than on unpacking it. The usual
kind, one block of zlib, is therefore unpacked here, on several threads. Any other goes through uproot.
"""

import functools
import os
import struct
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from emshower.data.arrays import I64, U8

T = TypeVar("T")

_BASKETS_AT_ONCE = 96  # 3 MB unpacked, which stays in the cache
_KEY = struct.Struct(">6xi4xh")  # the unpacked size, and the key's own
_KEY_END = struct.Struct(">iix")  # the number of entries, and where they end, counting the key
_BLOCK_HEADER = 9  # bytes: `ZL`, a method, and the packed and the unpacked size in three bytes each
_UPROOT = threading.Lock()  # it reads through one stream


@functools.cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    threads = min(int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1), 8)
    return ThreadPoolExecutor(threads), threads


def _unpacked(basket: bytes) -> tuple[memoryview, memoryview, int] | None:
    """The entries' bytes, their offsets as stored, and what those are too large by. None for an unusual basket."""
    size, key = _KEY.unpack_from(basket)
    entries, end = _KEY_END.unpack_from(basket, key - _KEY_END.size)
    one_block = basket[key : key + 2] == b"ZL" and int.from_bytes(basket[key + 6 : key + 9], "little") == size
    if not one_block or size < end - key + 4 + 4 * entries:
        return None
    whole = memoryview(zlib.decompress(memoryview(basket)[key + _BLOCK_HEADER :], bufsize=size))
    return whole[: end - key], whole[end - key + 4 : end - key + 4 + 4 * entries], key


def _batch(path: Path, branch: Any, numbers: range) -> tuple[U8, I64]:
    seeks, sizes = (
        branch.member(name)[numbers.start : numbers.stop].tolist() for name in ("fBasketSeek", "fBasketBytes")
    )
    parts = []
    with path.open("rb", buffering=0) as file:
        for k, number in enumerate(numbers):
            # The last basket can lie within the tree's own record, and then has no place of its own.
            part = _unpacked(os.pread(file.fileno(), sizes[k], seeks[k])) if k < len(seeks) and seeks[k] else None
            if part is None:
                with _UPROOT:
                    basket = branch.basket(number)
                part = basket.data.data, basket.byte_offsets[:-1].astype(">i4").view(np.uint8).data, 0
            parts.append(part)
    data, offsets, keys = zip(*parts, strict=True)
    bases = np.cumsum([0, *map(len, data[:-1])]) - keys
    starts = np.frombuffer(b"".join(offsets), ">i4") + np.repeat(bases, [len(own) // 4 for own in offsets])
    return np.frombuffer(b"".join(data), np.uint8), starts


def decoded_baskets(path: Path, branch: Any, decode: Callable[[U8, I64], T]) -> Iterator[T]:
    """`decode` of the bytes of some baskets and of where each entry begins in them, in order."""
    (pool, threads), count = _pool(), branch.num_baskets
    ahead: deque[Future[T]] = deque()
    for first in range(0, count, _BASKETS_AT_ONCE):
        numbers = range(first, min(first + _BASKETS_AT_ONCE, count))
        ahead.append(pool.submit(lambda numbers: decode(*_batch(path, branch, numbers)), numbers))
        if len(ahead) > 2 * threads:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
