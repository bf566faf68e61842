"""Calorimeter clustering for notebooks: the workflow's steps, in the same order, on a file or a DataFrame."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emshower import config as configuration
from emshower.data.hits import Clustering, Joiner
from emshower.formats import store
from emshower.formats.hits.metric import load_metric
from emshower.formats.hits.reading import read_hits
from emshower.formats.hits.tabular import table_hits
from emshower.formats.tables.table import column_table
from emshower.physics.calorimeter.clusters import find_clusters
from emshower.physics.calorimeter.events import arrange
from emshower.physics.calorimeter.trees import grow_trees
from emshower.physics.clustering.custom import Distance


def cluster_hits(
    source: str | os.PathLike[str] | Any, config: Mapping[str, Any] | None = None, metric: Distance | None = None
) -> Clustering:
    """Cluster calorimeter hits.

    Parameters
    ----------
    source : path, DataFrame or mapping of columns
        Hits, with positions in mm and energies in GeV.
    config : mapping, optional
        Config keys, such as ``{"calorimeter.cut.bound": 2}``.
    metric : callable, optional
        A function that numba can compile, of two hits as arrays of x, y, z, energy, layer and cell size.

    Returns
    -------
    Clustering
        Each hit's `cluster` and `precluster` in the input's order, and the table `clusters` in mm and GeV.
    """
    settings = configuration.load(config)
    section, max_rows = settings.calorimeter, settings.limits.rows
    if isinstance(source, str | os.PathLike):
        hits = read_hits(Path(source), section.collections, max_rows).hits
    else:
        columns = {str(name): source[name] for name in source}
        hits = table_hits(column_table("the hits", "columns", columns, max_rows)).hits
    if metric is None and section.tree.metric_file():
        metric = load_metric(
            configuration.existing(section.tree.metric_file(), "calorimeter.tree.metric"), section.tree.metric
        )
    events = arrange(hits, section.cell_size)
    joiner = store.load(configuration.existing(section.model, "calorimeter.model"), "joiner", Joiner)
    return find_clusters(events, grow_trees(events, section.tree, metric), section.cut, section.join, joiner)
