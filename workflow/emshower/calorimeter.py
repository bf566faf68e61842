"""Calorimeter clustering for notebooks: the workflow's steps, in the same order, on a file or a DataFrame."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emshower import config as configuration
from emshower.cache import use_kernel_cache
from emshower.data.hits import Clustering, CutSettings, Joiner, JoinSettings, TreeSettings
from emshower.formats import store
from emshower.formats.hits.metric import load_metric
from emshower.formats.hits.reading import read_hits
from emshower.formats.hits.tabular import table_hits
from emshower.formats.tables.table import column_table
from emshower.plan.calorimeter import calorimeter_files

use_kernel_cache()

from emshower.physics.calorimeter.clusters import find_clusters  # noqa: E402
from emshower.physics.calorimeter.events import arrange  # noqa: E402
from emshower.physics.calorimeter.trees import grow_trees  # noqa: E402
from emshower.physics.clustering.custom import Distance  # noqa: E402


def cluster_hits(
    source: str | os.PathLike[str] | Any, config: Mapping[str, Any] | None = None, metric: Distance | None = None
) -> Clustering:
    """Cluster the hits in a file, a DataFrame or a mapping of columns.

    `config` changes the defaults, as in `{"calorimeter.cut.bound": 2}`. `metric` is a function that numba can
    compile, of two hits as arrays of x, y, z, energy, layer and cell size; it replaces the config's metric.
    """
    settings = configuration.load(config)
    section, max_rows = settings["calorimeter"], settings["limits"]["rows"]
    files = calorimeter_files(settings, Path.cwd())
    if isinstance(source, str | os.PathLike):
        hits, _ = read_hits(Path(source), section["collections"], max_rows)
    else:
        columns = {str(name): source[name] for name in source}
        hits, _ = table_hits(column_table("the hits", "columns", columns, max_rows))
    if metric is None and files.metric:
        metric = load_metric(files.metric[0], section["tree"]["metric"])
    events = arrange(hits, section["cell_size"])
    trees = grow_trees(events, configuration.typed(TreeSettings, section["tree"]), metric)
    cut, join = configuration.typed(CutSettings, section["cut"]), configuration.typed(JoinSettings, section["join"])
    return find_clusters(events, trees, cut, join, store.load(files.model, "joiner", Joiner))
