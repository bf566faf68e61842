"""What is written for users to read: clusters, and simulated hits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from emshower.data.hits import Clustering, Clusters
from emshower.formats import store

KIND = "calorimeter"
_PER_HIT = ("event", "cluster", "precluster")


def write_clustering(path: Path, result: Clustering, provenance: store.Provenance | None) -> None:
    with store.create(path, KIND, provenance) as writer:
        writer.put("hits", {name: getattr(result, name) for name in _PER_HIT})
        for name in ("clusters", "bound", "flight"):
            writer.put(name, getattr(result, name))


def read_clustering(path: Path) -> Clustering:
    with store.Reader(path, KIND) as reader:
        event, cluster, precluster = (reader.get(f"hits/{name}", np.ndarray) for name in _PER_HIT)
        rest = reader.get("clusters", Clusters), reader.get("bound", float), reader.get("flight", np.ndarray)
    return Clustering(event, cluster, precluster, *rest)


def write_csv(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    formats = ["%d" if values.dtype.kind == "i" else "%.7g" for values in columns.values()]
    rows = np.array([values.astype(object) for values in columns.values()]).T
    with store.atomic(path) as partial:
        np.savetxt(partial, rows, formats, delimiter=",", header=",".join(columns), comments="")
