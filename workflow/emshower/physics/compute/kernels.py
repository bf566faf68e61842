"""How kernels are compiled and shared out between threads.

Kernels release the interpreter lock and run on a pool of threads. That compiles several times faster than
numba's own parallel loops, and each piece of work writes only its own output, so no result depends on the
number of threads.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# A helper that branches or loops may count a reference, twice atomically, for each array that it is handed. So such
# helpers take numbers, or one array, and loops over tuples of arrays stay in the kernels.
INLINED: Any = {"error_model": "numpy", "forceinline": True}

_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Mark a small helper that only kernels call."""
    return cast(Function, numba.njit(**INLINED)(function))


def threads() -> int:
    """How many threads kernels use: NUMBA_NUM_THREADS or else every core, until `set_threads` says otherwise."""
    return _threads


def set_threads(count: int) -> None:
    global _threads
    _threads = count


@kernel
def set_up() -> None:
    """numba loads its extensions at the first call of a kernel."""


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    set_up()  # this happens outside numba's lock, where two threads can collide
    return ThreadPoolExecutor(workers)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of every item, in order, computed by this thread and any that are free."""
    waiting = list(items)
    results: list[Any] = [None] * len(waiting)
    turns = iter(range(len(waiting)))

    def work() -> None:
        try:
            for turn in turns:
                results[turn] = function(waiting[turn])
        finally:
            deque(turns, maxlen=0)  # after an error, no thread takes another item

    helpers = [_pool(_threads).submit(work) for _ in range(min(_threads, len(waiting)) - 1)]
    try:
        work()  # this thread works too, which spares a hand-over for every item
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return results


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Two unrelated pieces of work side by side, so that one's Python runs during the other's kernels.

    The thread that is done first helps with the other's `each`. Neither piece may call `both` itself.
    """
    if _threads == 1:
        return first(), second()
    one, other = _pool(_threads).submit(first), _pool(_threads).submit(second)
    other.exception()  # neither goes on after the other's error is raised
    return one.result(), other.result()


def spread(function: Callable[..., Result], count: int, *arguments: Any, grain: int = 2048) -> list[Result]:
    """Call `function(start, stop, *arguments)` in parallel on pieces of `range(count)` of at least `grain` items."""
    pieces = min(count // grain, 6 * _threads)
    if pieces < 2 or _threads == 1:
        return [function(0, count, *arguments)]
    edges = [count * piece // pieces for piece in range(pieces + 1)]
    return each(lambda span: function(*span, *arguments), itertools.pairwise(edges))
