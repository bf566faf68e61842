"""Every event's minimal spanning tree."""

from emshower.config import typed
from emshower.data.hits import Events, TreeSettings
from emshower.formats import store
from emshower.formats.hits.metric import load_metric
from emshower.physics.calorimeter.trees import grow_trees
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    settings = typed(TreeSettings, job.config["calorimeter"]["tree"])
    function = load_metric(job.input("metric"), settings.metric) if job.inputs.get("metric") else None
    trees = grow_trees(store.load(job.input("events"), "events", Events), settings, function)
    note(f"{len(trees.a):,} branches within a reach of {trees.reach:g}")
    store.save(job.output("trees"), "trees", trees, job.provenance)
