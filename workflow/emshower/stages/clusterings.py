"""One brick's chosen tracks, clustered by each method, for the picture in the report."""

import numpy as np

from emshower.config import merged, typed
from emshower.data.links import Chains, Scores
from emshower.data.settings import ClusterSettings
from emshower.formats import store
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.tracking.cores import find_cores
from emshower.plots.studies import Clusterings
from emshower.report.sampling import coordinates
from emshower.stages.bricks import opened
from emshower.stages.job import Job
from emshower.stages.placement import Placement

MOST_TRACKS = 6000
TITLES = {
    "kmeans": "k-means",
    "dbscan_euclidean": "Euclidean DBSCAN",
    "dbscan_direction": "Direction-aware DBSCAN",
    "mst": "Minimal spanning tree",
}


def run(job: Job) -> None:
    with opened(job, "chains", "scores", "truth") as (all_chains, all_scores, truths):
        masks = (all_scores.get(f"bricks/{index}/scores/chosen", np.ndarray) for index in range(len(all_chains)))
        index = int(np.argmax([-1 if mask is None else mask.sum() for mask in masks]))
        chains, scores = all_chains.brick(index, "chains", Chains), all_scores.brick(index, "scores", Scores)
        truth = truths.get(f"bricks/{index}/truth/shower", np.ndarray)
        title = f"{job.params['sample']}, brick {truths.brick(index, 'placement', Placement).number}"

    chosen, geometry = np.flatnonzero(scores.chosen), chains.links.geometry
    shown = np.sort(np.random.default_rng(0).permutation(chosen)[:MOST_TRACKS])
    tracks = take_tracks(chains.links.tracks, shown.astype(np.int32))
    table = coordinates(tracks, geometry.origin) | ({} if truth is None else {"truth": truth[tracks.row]})
    labels = {}
    for variant, changes in job.config["comparisons"]["methods"].items():
        if variant in TITLES:
            settings = typed(ClusterSettings, merged(job.config, changes)["cluster"])
            labels[variant] = find_cores(chains, scores, settings, job.params["seed"]).label
    found = Clusterings(
        title,
        geometry.pitch / 1000,
        len(chosen),
        dict(table),
        {TITLES[variant]: label[shown] for variant, label in labels.items()},
        [len(np.unique(label[label >= 0])) for label in labels.values()],
    )
    store.save(job.output("clusterings"), "clusterings", found, job.provenance)
