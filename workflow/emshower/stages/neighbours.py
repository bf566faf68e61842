"""Aligned bricks -> links between the tracks of neighbouring films."""

from emshower.data.links import Links
from emshower.physics.tracking.links import find_links
from emshower.stages.align import aligned_stack
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job


def run(job: Job) -> None:
    with opened(job, "stack", "alignment") as (stacks, alignments):

        def links(index: int) -> Links:
            return find_links(aligned_stack(stacks, alignments, index), job.settings.neighbours)

        write_each(job, "links", links, len(stacks))
