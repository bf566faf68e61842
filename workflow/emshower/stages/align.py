"""Bricks -> each film's residual misalignment. Later stages apply it as they read, so no second stack is stored."""

from emshower.data.stack import Alignment, Stack
from emshower.formats.store import Reader
from emshower.physics.brick.alignment import aligned, measure_alignment, with_efficiency
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job, note, settings_of


def run(job: Job) -> None:
    probe = settings_of(job.params["probe"])
    with opened(job, "stack") as (stacks,):

        def alignment(index: int) -> Alignment:
            stack = stacks.brick(index, "stack", Stack)
            found = measure_alignment(stack, job.settings.align)
            note(found.verdict)
            return with_efficiency(stack, found, probe)

        write_each(job, "alignment", alignment, len(stacks))


def aligned_stack(stacks: Reader, alignments: Reader, index: int) -> Stack:
    return aligned(stacks.brick(index, "stack", Stack), alignments.brick(index, "alignment", Alignment))
