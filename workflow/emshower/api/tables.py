"""Bricks and results as DataFrames, and as the files that contests take. pandas is imported when it is needed."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emshower import config as configuration
from emshower.api.arguments import Source, bricks_of, one_brick, one_result, results_of, sample_of
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.links import Features
from emshower.data.results import Reconstruction
from emshower.data.tracks import BACKGROUND, Sample
from emshower.steps import Products

if TYPE_CHECKING:
    import pandas


def shower_table(result: Reconstruction) -> "pandas.DataFrame":
    """A DataFrame with a row for each shower: micrometres, slopes and GeV, as in docs/outputs.md."""
    return _frame(one_result(result).showers._asdict(), "shower")


def track_table(
    brick: Source, result: Reconstruction | None = None, config: Changes | None = None
) -> "pandas.DataFrame":
    """A DataFrame with a row for each base track, in the brick's order.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    result : Reconstruction, optional
        What `reconstruct` returned for it.
    config : mapping, optional
        Config keys for reading the brick.

    Returns
    -------
    DataFrame
        `x`, `y`, `z` in micrometres, `tx`, `ty`, and `chi2` if there is one; with a result, its `score` and `shower`;
        and `true_shower` if the brick has truth. Background is -1 in both.
    """
    brick = one_brick(brick, configuration.load(config))
    columns = {name: column for name, column in brick.tracks._asdict().items() if column is not None}
    for each in [] if result is None else results_of(result, [brick]):
        columns |= {"score": each.score, "shower": each.shower}
    return _frame(columns | ({"true_shower": brick.truth.shower} if brick.truth else {}), "track")


def link_table(brick: Source, config: Changes | None = None) -> "pandas.DataFrame":
    """A DataFrame of each base track's neighbours and chain, with the rows of `track_table`.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    config : mapping, optional
        Config keys, such as ``{"neighbours.max_gap": 1}``.

    Returns
    -------
    DataFrame
        `previous` and `next`, the rows of its best continuations; `linked_track`, a number that the candidates of one
        run of mutual links share; each -1 where there is none. `muon` marks the through-going tracks;
        those of a beam are mostly followed rather than linked.
    """
    made = _products(brick, config)
    links, chains, count = made["links"], made["chains"], made["stack"].rows
    columns = {name: np.full(count, -1) for name in ("previous", "next", "linked_track")}
    for side in ("previous", "next"):
        columns[side][links.tracks.row] = np.append(links.tracks.row, -1)[getattr(links, side)]
    columns["linked_track"][chains.links.tracks.row] = chains.linked.number
    muons = made["aligned"].base_tracks.row[chains.muons.stack_row]
    return _frame(columns | {"muon": np.isin(np.arange(count), muons)}, "track")


def feature_table(brick: Source, config: Changes | None = None) -> "pandas.DataFrame":
    """A DataFrame of what the track classifier sees, as docs/features.md defines it.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    config : mapping, optional
        Config keys, such as ``{"chains.min_evidence": 3}``.

    Returns
    -------
    DataFrame
        A column for each feature, and a row for each candidate: a base track whose links are unlikely to be chance.
        The index holds their rows in `track_table`.
    """
    return feature_frame(_products(brick, config)["features"]).sort_index()


def write_submission(
    kind: str,
    path: str | os.PathLike[str],
    source: Source,
    results: Reconstruction | Iterable[Reconstruction],
    config: Changes | None = None,
) -> None:
    """Write the file that a public contest takes, as `emshower run --export` does.

    Parameters
    ----------
    kind : {"kaggle", "coursera", "codalab"}
    path : path
        The file to write.
    source : path, DataFrame, Brick or several bricks
        The contest's own file or table keeps its ids and its order of rows. Bricks are numbered through, from 0.
    results : Reconstruction, or one for each brick of `source`
    config : mapping, optional
        Config keys for reading `source`.
    """
    from emshower.formats.export import CONTESTS, Result, export_contest
    from emshower.formats.export.rows import in_file_order

    if kind not in CONTESTS:
        raise InputError(f"there is no contest {kind!r}; choose among {', '.join(CONTESTS)}")
    settings = configuration.load(config)
    if not (sample := sample_of(source, settings, with_ids=True)):
        bricks, rows = [], 0
        for brick in bricks_of(source, settings):
            bricks.append(brick._replace(rows=rows + np.arange(len(brick.tracks.x))))
            rows += len(brick.tracks.x)
        sample = Sample(bricks, rows, "", [])
    found = results_of(results, sample.bricks)
    score = in_file_order(sample, [each.score for each in found], np.float32(0))
    shower = in_file_order(sample, [each.shower for each in found], np.int32(BACKGROUND))
    export_contest(
        kind, Path(path), sample, Result(sample.rows, lambda _: {"score": score, "shower": shower}, {}, {}, {})
    )


def feature_frame(features: Features) -> "pandas.DataFrame":
    """In the candidates' own order."""
    return _frame(dict(zip(features.names, features.values.T, strict=True)), "track", features.row)


def _products(brick: Source, config: Changes | None) -> Products:
    settings = configuration.load(config)
    return Products(settings, brick=one_brick(brick, settings))


def _frame(columns: dict[str, Any], row: str, index: Any = None) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(columns, index).rename_axis(row)
