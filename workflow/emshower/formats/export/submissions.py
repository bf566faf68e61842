"""Submission files for the three public contests, one line per input row."""

from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.tracks import Sample
from emshower.formats.export.rows import NO_BRICK, brick_column, in_file_order
from emshower.formats.store import atomic
from emshower.formats.tables.table import Columns


def _write(path: Path, columns: Columns, separator: str = ",", header: bool = True) -> None:
    import pandas as pd

    with atomic(path) as partial, partial.open("w", newline="") as stream:
        pd.DataFrame(columns, copy=False).to_csv(stream, sep=separator, header=header, index=False, lineterminator="\n")


def write_kaggle(path: Path, sample: Sample, score: Any) -> None:
    """`Id` is the input's `index` column, or the row number if it has none."""
    own = sample.tags if sample.tags and sample.format.startswith("Kaggle") else {}
    ids = own.get("id", np.arange(sample.rows))
    _write(path, {"Id": ids, "Prediction": np.asarray(score)})


def write_coursera(path: Path, score: Any) -> None:
    _write(path, {"id": np.arange(len(score)), "signal": np.asarray(score)})


def write_codalab(path: Path, sample: Sample, shower: Any) -> None:
    """Ids restart in each brick. A track in no shower gets an id of its own, or all such would count as one shower."""
    shower = np.asarray(shower)
    per_brick = []
    for brick in sample.bricks:
        own = shower if brick.rows is None else shower[brick.rows]
        apart = np.where(own >= 0, own, own.max() + np.cumsum(own < 0))
        per_brick.append(np.unique(apart, return_inverse=True)[1])
    ids = in_file_order(sample, per_brick, np.int64(NO_BRICK))
    _write(path, {"brick_id": brick_column(sample), "shower_id": ids}, " ", header=False)
