"""Going through the bricks of a sample. Each file in work/ holds `bricks/0`, `bricks/1` and so on."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from emshower.formats import store
from emshower.physics.compute import kernels
from emshower.stages.job import Job, note

T = TypeVar("T")


@contextlib.contextmanager
def opened(job: Job, *names: str) -> Iterator[list[store.Reader]]:
    with contextlib.ExitStack() as files:
        yield [files.enter_context(store.Reader(job.input(name))) for name in names]


def in_turn(work: Callable[[int], T], count: int, threads: int) -> Iterator[T]:
    """`work` of each brick, in order. Many bricks get a thread each, which keeps cores busier than sharing one."""
    if threads == 1 or count < 2 * threads:
        for index in range(count):
            note(f"brick {index + 1} of {count}")
            yield work(index)
        return
    kernels.set_threads(1)
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[T]] = deque(pool.submit(work, index) for index in range(threads))
        for index in range(count):
            note(f"brick {index + 1} of {count}")
            if index + threads < count:
                ahead.append(pool.submit(work, index + threads))
            yield ahead.popleft().result()
    kernels.set_threads(threads)


def write_each(job: Job, name: str, work: Callable[[int], Any], count: int) -> None:
    """Write `work` of each brick to the output called `name`."""
    with store.create(job.output(name), name, job.provenance) as writer:
        for index, value in enumerate(in_turn(work, count, job.threads)):
            writer.put(f"bricks/{index}/{name}", value)
