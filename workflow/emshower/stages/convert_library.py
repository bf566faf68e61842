"""A shower library in another program's format -> a native one."""

from pathlib import Path

from emshower.formats.foreign import read_foreign_library
from emshower.formats.library import write_library
from emshower.stages.job import Job


def run(job: Job) -> None:
    write_library(job.output("library"), read_foreign_library(Path(job.params["source"])), job.provenance)
