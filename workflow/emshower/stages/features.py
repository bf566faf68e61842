"""Chains -> the features of each track in them."""

from emshower.data.links import Chains
from emshower.physics.tracking.features import track_features
from emshower.stages.bricks import opened, write_each
from emshower.stages.job import Job


def run(job: Job) -> None:
    with opened(job, "chains") as (chains,):
        write_each(job, "features", lambda index: track_features(chains.brick(index, "chains", Chains)), len(chains))
