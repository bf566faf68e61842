"""The raw entries of a ROOT branch.

FEDRA's baskets hold under 200 entries, so uproot spends more on each one's description than on unpacking it. The usual
kind, one block of zlib, is therefore unpacked here, by libdeflate on several threads. Any other goes through uproot.
"""

import functools
import mmap
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, TypeVar

import deflate
import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import I64, U8

T = TypeVar("T")

_BASKETS_AT_ONCE = 96  # 3 MB unpacked, which stays in the cache
_KEY = np.dtype([("bytes", ">i4"), ("version", ">i2"), ("size", ">i4"), ("date", ">i4"), ("key", ">i2")])
# The end of a basket's key, with the number of its entries and where they end, and the header of its first block.
_BLOCK = np.dtype(
    [("entries", ">i4"), ("end", ">i4"), ("flag", "u1"), ("method", "S2"), ("packed", "u1", 4), ("size", "u1", 3)]
)
_KEY_END = 9  # bytes of those
_UPROOT = threading.Lock()  # it reads through one stream


@functools.cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    threads = min(int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1), 8)
    return ThreadPoolExecutor(threads), threads


def anywhere(data: U8, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The bytes as an array with a value at each of them."""
    return np.ndarray((len(data) - dtype.itemsize + 1,), dtype, data.data, strides=(1,))


def _usual(packed: U8, places: I64) -> tuple[U8, I64] | None:
    """Of the baskets that begin at `places`. None unless each is one block of zlib with its entries' offsets."""
    head = anywhere(packed, _KEY)[places]
    size, key = head["size"].astype(np.int64), head["key"].astype(np.int64)
    if (head["bytes"] < key + _BLOCK.itemsize).any():
        return None
    tail = anywhere(packed, _BLOCK)[places + key - _KEY_END]
    count, end = tail["entries"].astype(np.int64), tail["end"] - key
    if ((tail["method"] != b"ZL") | (tail["size"] @ 256 ** np.arange(3) != size) | (size < end + 4 + 4 * count)).any():
        return None
    spans = map(slice, (places + key + _BLOCK.itemsize - _KEY_END).tolist(), (places + head["bytes"]).tolist())
    blocks = map(packed.data.__getitem__, spans)
    data, base = (
        np.frombuffer(b"".join(map(deflate.zlib_decompress, blocks, size.tolist())), np.uint8),
        size.cumsum() - size,
    )
    # The offsets follow the entries and their own number, and count the key.
    tables = np.repeat(base + end + 4 - 4 * (count.cumsum() - count), count) + 4 * np.arange(count.sum())
    return data, anywhere(data, np.dtype(">i4"))[tables] + np.repeat(base - key, count)


def _batch(path: Path, branch: Any, numbers: range) -> tuple[U8, I64]:
    seeks, sizes = (branch.member(name)[numbers.start : numbers.stop] for name in ("fBasketSeek", "fBasketBytes"))
    # The last basket can lie within the tree's own record, and then has no place of its own.
    if len(seeks) == len(numbers) and seeks.all():
        first, last = (
            int(seeks.min()) // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY,
            int((seeks + sizes).max()),
        )
        with path.open("rb", buffering=0) as file:
            pages = mmap.mmap(file.fileno(), last - first, access=mmap.ACCESS_READ, offset=first)
        if found := _usual(np.frombuffer(pages, np.uint8), seeks.astype(np.int64) - first):
            return found
    with _UPROOT:
        baskets = [branch.basket(number) for number in numbers]
    bases = np.cumsum([0, *(len(basket.data) for basket in baskets[:-1])])
    starts = [base + basket.byte_offsets[:-1] for base, basket in zip(bases, baskets, strict=True)]
    return np.concatenate([basket.data for basket in baskets]), np.concatenate(starts)


def decoded_baskets(path: Path, branch: Any, decode: Callable[[U8, I64], T]) -> Iterator[T]:
    """`decode` of the bytes of some baskets and of where each entry begins in them, in order."""
    (pool, threads), count = _pool(), branch.num_baskets
    ahead: deque[Future[T]] = deque()
    # The last basket is apart, as it is often an unusual one.
    for numbers in starmap(
        range, pairwise([*range(0, count - 1, _BASKETS_AT_ONCE), *range(max(count - 1, 0), count + 1)])
    ):
        ahead.append(pool.submit(lambda numbers: decode(*_batch(path, branch, numbers)), numbers))
        if len(ahead) > 2 * threads:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
