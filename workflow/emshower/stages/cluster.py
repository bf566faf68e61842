"""Scored tracks -> the cores of showers."""

from emshower.data.links import Chains, Cores, Scores
from emshower.physics.tracking.cores import find_cores
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job


def run(job: Job) -> None:
    with opened(job, "chains", "scores") as (chains, scores):

        def cores(index: int) -> Cores | None:
            own = scores.brick(index, "scores", Scores)
            return own and find_cores(
                chains.brick(index, "chains", Chains), own, job.settings.cluster, job.config["seed"]
            )

        write_each(job, "cores", cores, len(chains))
