"""One shard of a new library of calorimeter showers."""

from emshower.config import typed
from emshower.data.hits import CalorimeterGeant4
from emshower.formats.hits.library import write_showers
from emshower.geant4.calorimeter import simulate_showers
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    settings = typed(CalorimeterGeant4, job.config["calorimeter"]["geant4"])
    shard, shards = int(job.wildcards["shard"]), job.config["geant4"]["shards"]
    indices = range(settings.events * shard // shards, settings.events * (shard + 1) // shards)
    note(f"firing {len(indices)} particles into the calorimeter")
    write_showers(job.output("shard"), simulate_showers(settings, indices, job.params["seed"]), job.provenance)
