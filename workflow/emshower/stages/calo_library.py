"""A library of calorimeter showers from its shards."""

from emshower.formats.hits.library import join_showers, read_showers, write_showers
from emshower.stages.job import Job


def run(job: Job) -> None:
    shards = [read_showers(path) for path in job.inputs["shards"]]
    write_showers(job.output("library"), join_showers(shards), job.provenance)
