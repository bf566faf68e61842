"""A library from its shards."""

from emshower.formats.library import join_libraries, read_library, write_library
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    library = join_libraries([read_library(path) for path in job.inputs["shards"]])
    write_library(job.output("library"), library, job.provenance)
    note(f"{len(library.pdg)} entries with {len(library.x)} base tracks")
