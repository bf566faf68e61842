"""Links -> chains of tracks."""

from emshower.data.links import Chains, Links
from emshower.physics.tracking.chains import build_chains
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job


def run(job: Job) -> None:
    with opened(job, "links") as (links,):

        def chains(index: int) -> Chains:
            return build_chains(links.brick(index, "links", Links), job.settings.chains)

        write_each(job, "chains", chains, len(links))
