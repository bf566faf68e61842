"""Read and check calorimeter hits, measure their cells, and keep any truth apart."""

from pathlib import Path

from emshower.formats import store
from emshower.formats.hits.reading import read_hits
from emshower.physics.calorimeter.events import arrange
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    section = job.config["calorimeter"]
    hits, particle = read_hits(Path(job.params["source"]), section["collections"], job.config["limits"]["rows"])
    events = arrange(hits, section["cell_size"])
    note(f"{len(hits.x):,} hits in {len(events.number):,} events; cells {events.size.min():g} to {events.size.max():g}")
    store.save(job.output("events"), "events", events, job.provenance)
    store.save(job.output("truth"), "particle", None if particle is None else particle[events.row], job.provenance)
