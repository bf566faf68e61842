"""Results in the forms that other tools take. A writer's libraries are imported only when it runs.

Each file appears only when it is whole.
"""

from collections.abc import Iterable
from pathlib import Path

from emshower.data.errors import InputError
from emshower.data.tracks import Sample
from emshower.formats.export import members, shower_table, submissions, treebranch, trees
from emshower.formats.export.rows import Result as Result
from emshower.formats.export.rows import check_length, with_results
from emshower.formats.tables.table import Columns
from emshower.settings import EXPORT_SUFFIXES

OF_SHOWERS = ("csv", "parquet_showers")  # these need no rows of the input
CONTESTS = ("kaggle", "coursera", "codalab")


def export(kind: str, path: Path, rows: Iterable[Columns], result: Result) -> None:
    """Write any of EXPORT_SUFFIXES' kinds but the CONTESTS, from the input's `rows` and their result."""
    tracks, showers = with_results(path, rows, result), [shower_table.numbered(result.showers)]
    match kind:
        case "csv":
            shower_table.write_csv(path, showers)
        case "parquet_showers":
            trees.write_parquet(path, showers, result.record)
        case "root":
            trees.write_root(path, {"tracks": tracks, "showers": showers}, result.record)
        case "parquet":
            trees.write_parquet(path, tracks, result.record)
        case "members":
            shower_table.write_csv(path, members.by_shower(tracks, result))
        case "fedra":
            treebranch.write_treebranch(path, members.by_shower(tracks, result), result)
        case _:
            raise InputError(f"there is no export {kind!r}; choose among {', '.join(EXPORT_SUFFIXES)}")


def export_contest(kind: str, path: Path, sample: Sample, result: Result) -> None:
    check_length(path, result, sample.rows)
    tracks = result.tracks(slice(0, sample.rows))
    match kind:
        case "kaggle":
            submissions.write_kaggle(path, sample, tracks["score"])
        case "coursera":
            submissions.write_coursera(path, tracks["score"])
        case "codalab":
            submissions.write_codalab(path, sample, tracks["shower"])
