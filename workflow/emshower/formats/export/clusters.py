"""Calorimeter hits with their clusters, and the clusters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emshower.data.hits import Clustering, HitFile
from emshower.formats.export.shower_table import write_csv
from emshower.formats.export.trees import write_parquet, write_root


def export_clusters(suffix: str, path: Path, given: HitFile, result: Clustering, record: Mapping[str, Any]) -> None:
    """Write the file that has one of HIT_EXPORT_SUFFIXES."""
    hits = {name: column for name, column in given.hits._asdict().items() if column is not None}
    hits |= given.tags | {"cluster": result.cluster, "precluster": result.precluster}
    tables = {"hits": [hits], "clusters": [result.clusters._asdict()]}
    match suffix.split(".")[1:]:
        case [name, "csv"]:
            write_csv(path, tables[name])
        case [name, "parquet"]:
            write_parquet(path, tables[name], record)
        case _:
            write_root(path, tables, record)
