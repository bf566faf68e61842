"""One shard of a new library."""

from emshower.data.detector import Exposure
from emshower.formats.library import write_library
from emshower.geant4.emulsion import simulate_particles
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    exposure, kind = job.section("detector", Exposure), job.wildcards["particles"]
    shard, shards, events = int(job.wildcards["shard"]), job.config["geant4"]["shards"], getattr(exposure, kind).events
    indices = range(events * shard // shards, events * (shard + 1) // shards)
    note(f"firing {len(indices)} particles")
    write_library(job.output("shard"), simulate_particles(exposure, kind, indices, job.params["seed"]), job.provenance)
