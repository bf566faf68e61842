"""The labelled bricks that both models learn from."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from emshower.data.errors import InputError
from emshower.data.tracks import Truth
from emshower.formats.store import Reader
from emshower.physics.learning.boosting import hold_out
from emshower.stages.job import Job, note

T = TypeVar("T")


def examples(job: Job, names: list[str], read: Callable[[list[Reader], int, Truth], T]) -> tuple[list[T], list[T]]:
    """Training and validation bricks, each made by `read` from its sample's files of these names."""

    def of_role(role: str) -> Iterator[T]:
        for truth_file, *paths in zip(*(job.inputs[f"{role}_{name}"] for name in ("truth", *names)), strict=True):
            with ExitStack() as files:
                truths, *readers = (files.enter_context(Reader(path)) for path in (truth_file, *paths))
                for index in range(len(truths)):
                    yield read(readers, index, _truth(truths, index))

    train, validation = list(of_role("train")), list(of_role("validation"))
    if not validation:
        train, validation = hold_out(train)
    note(f"training on {len(train)} bricks, validating on {len(validation)}")
    return train, validation


def _truth(truths: Reader, index: int) -> Truth:
    truth = truths.brick(index, "truth", Truth)
    if truth is None:
        source = Path(next(iter(truths.provenance.inputs)))
        raise InputError(f"{source}: has no truth to train on; give labelled bricks, or leave out --train")
    return truth
