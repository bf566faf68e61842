"""Bricks -> each film's residual misalignment. Later stages apply it as they read, so no second stack is stored."""

from emshower.data.stack import Alignment, Stack
from emshower.formats.store import Reader
from emshower.physics.alignment import aligned, measure_alignment
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    with opened(job, "stack") as (stacks,):

        def alignment(index: int) -> Alignment:
            found = measure_alignment(stacks.brick(index, "stack", Stack), job.settings.align)
            note(found.verdict)
            return found

        write_each(job, "alignment", alignment, len(stacks))


def aligned_stack(stacks: Reader, alignments: Reader, index: int) -> Stack:
    return aligned(stacks.brick(index, "stack", Stack), alignments.brick(index, "alignment", Alignment))
