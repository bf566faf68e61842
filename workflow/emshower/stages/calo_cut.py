"""Cut the trees, then separate touching showers and join fragments."""

from emshower.config import typed
from emshower.data.hits import CutSettings, Events, Joiner, JoinSettings, Trees
from emshower.formats import store
from emshower.formats.hits.results import write_clustering, write_csv
from emshower.physics.calorimeter.clusters import find_clusters
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    section = job.config["calorimeter"]
    result = find_clusters(
        store.load(job.input("events"), "events", Events),
        store.load(job.input("trees"), "trees", Trees),
        typed(CutSettings, section["cut"]),
        typed(JoinSettings, section["join"]),
        store.load(job.input("model"), "joiner", Joiner),
    )
    flight = result.flight.round(3).tolist() if result.flight.any() else "radial"
    note(f"{len(result.clusters.event):,} clusters; bound {result.bound:g}; flight {flight}")
    write_csv(job.output("table"), result.clusters._asdict())
    write_clustering(job.output("reco"), result, job.provenance)
