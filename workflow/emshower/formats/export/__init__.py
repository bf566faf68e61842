"""Results in the forms that other tools take. A writer's libraries are imported only when it runs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from emshower.data.errors import InputError
from emshower.data.tracks import Sample
from emshower.formats.export import shower_table, submissions, trees
from emshower.formats.tables.table import Columns
from emshower.settings import EXPORT_SUFFIXES

Named = Mapping[str, Any]
IN_PARTS = ("csv", "parquet_showers", "root", "parquet")  # the contests' files are made from a whole sample


def export_in_parts(kind: str, path: Path, tracks: Iterable[Columns], showers: Named, record: Named | None) -> None:
    """Write one of IN_PARTS. The parts of the table of tracks are asked for only if that kind holds it."""
    match kind:
        case "csv":
            shower_table.write_shower_table(path, shower_table.numbered(showers))
        case "parquet_showers":
            trees.write_parquet(path, [shower_table.numbered(showers)], record)
        case "root":
            trees.write_root(path, tracks, shower_table.numbered(showers), record)
        case "parquet":
            trees.write_parquet(path, tracks, record)


def export(kind: str, path: Path, sample: Sample, tracks: Named, showers: Named, record: Named | None = None) -> None:
    """Write one of EXPORT_SUFFIXES' kinds from a sample and the two groups of its result.

    ROOT and Parquet files keep `record`, the result's provenance, as JSON. The file appears only when it is whole.
    """
    if kind not in EXPORT_SUFFIXES:
        raise InputError(f"there is no export {kind!r}; choose among {', '.join(EXPORT_SUFFIXES)}")
    if len(tracks["score"]) != sample.rows:
        raise InputError(
            f"{path}: the result has {len(tracks['score']):,} rows and its input {sample.rows:,}; run it again"
        )
    match kind:
        case "csv" | "parquet_showers":
            export_in_parts(kind, path, (), showers, record)
        case "root" | "parquet":
            export_in_parts(kind, path, [trees.track_columns(sample, tracks)], showers, record)
        case "kaggle":
            submissions.write_kaggle(path, sample, tracks["score"])
        case "coursera":
            submissions.write_coursera(path, tracks["score"])
        case "codalab":
            submissions.write_codalab(path, sample, tracks["shower"])
