"""A calorimeter sample's counts and, where there is truth, its quality and the scan of the bound."""

from typing import Any

import numpy as np

from emshower.data.hits import Events, Trees
from emshower.formats import store
from emshower.formats.hits.results import read_clustering
from emshower.physics.calorimeter.evaluation import Truth
from emshower.stages.job import Job
from emshower.stages.tables import write_json


def run(job: Job) -> None:
    events, result = store.load(job.input("events"), "events", Events), read_clustering(job.input("reco"))
    figures: dict[str, Any] = {"events": len(events.number), "hits": len(events.row)}
    figures |= {"clusters": len(result.clusters.event)}
    particle = store.load(job.input("truth"), "particle", np.ndarray)
    if particle is not None and len((truth := Truth(events, particle)).signal):
        scan = truth.scan(store.load(job.input("trees"), "trees", Trees), job.config["calorimeter"]["scan_steps"])
        figures |= truth.quality(result.cluster[events.row])._asdict()
        figures["preclusters"] = truth.quality(result.precluster[events.row])._asdict()
        figures["scan"] = [{"bound": bound, **quality._asdict()} for bound, quality in scan.items()]
    write_json(job, "figures", figures)
