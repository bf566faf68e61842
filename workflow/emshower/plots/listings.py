"""The report's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emshower.plots.description import Column, Frame, Listing, from_rows, text_column
from emshower.plots.quality import Rows
from emshower.plots.studies import study_title

_YES_NO = ("no", "yes")
_FIGURES = {
    "found": "Found",
    "recovered": "Recovered",
    "completeness": "Completeness",
    "genuine": "Genuine",
    "false_per_brick": "False per brick",
    "energy_resolution": "Energy resolution",
    "average_precision": "Average precision",
}
_BRICK_COLUMNS = (
    Column("brick", "Brick"),
    Column("tracks", "Tracks"),
    Column("showers", "Showers"),
    Column("films", "Films"),
    Column("lost_films", "Lost films"),
    Column("pitch", "Pitch", "µm"),
    Column("density", "Density", "/mm²/film", 2),
)


def brick_listing(bricks: Rows, places: Sequence[int]) -> Listing:
    table = from_rows(bricks, *(column.key for column in _BRICK_COLUMNS))
    table["place"] = np.array(places)
    states = ["not reconstructed" if brick["refused"] else brick["alignment"] for brick in bricks]
    columns = [
        text_column(table, "sample", "Sample", [brick["sample"] for brick in bricks]),
        *_BRICK_COLUMNS,
        text_column(table, "state", "Alignment", states),
    ]
    return Listing("bricks", "Bricks", "Click a heading to sort, or a row to display that brick.", columns, table)


def shower_listing(showers: Frame, samples: Sequence[str], most: int) -> Listing:
    """`showers` has a result's showers/, and each one's `sample` (a place in `samples`), `place` and `shower`."""
    caption = "Positions are those of the start. Click a heading to sort, or a row to display that shower."
    if showers.size > most:
        caption += f" Sampled: these are the {most:,} most energetic of {showers.size:,}; showers.csv has them all."
    table = showers.take(np.argsort(-showers["energy"], kind="stable")[:most])
    table |= {name: table[name] / 1000 for name in "xyz"}
    columns = [
        Column("sample", "Sample", names=samples),
        Column("brick", "Brick"),
        Column("shower", "Shower"),
        Column("energy", "Energy", "GeV", 1, error="energy_error"),
        Column("tracks", "Tracks"),
        *(Column(name, name, "mm", 3) for name in "xyz"),
        Column("tx", "tx", "dx/dz", 3),
        Column("ty", "ty", "dy/dz", 3),
        Column("confidence", "Confidence", "", 2),
        Column("electron_probability", "P(electron)", "", 2),
        Column("contained", "Contained", names=_YES_NO),
        Column("muon_start", "On a muon", names=_YES_NO),
    ]
    return Listing("showers", "Showers", caption, columns, table)


def _figure_columns(table: Frame, rows: Rows) -> list[Column]:
    keys = [key for key in _FIGURES if any(key in row for row in rows)]
    table |= from_rows(rows, *keys, *(f"{key}_error" for key in keys))
    return [Column(key, _FIGURES[key], digits=3, error=f"{key}_error") for key in keys]


def merit_listing(overall: Mapping[str, float], bricks: Rows) -> Listing:
    rows = [{"sample": "all bricks", **overall}, *bricks]
    table = from_rows(rows, "brick", "showers")
    columns = [
        text_column(table, "sample", "Sample", [str(row["sample"]) for row in rows]),
        Column("brick", "Brick"),
        Column("showers", "True showers"),
        *_figure_columns(table, rows),
    ]
    return Listing("merit", "Figures of merit", "With standard errors; evaluation.csv has more.", columns, table)


def comparison_listing(study: str, variants: Rows) -> Listing:
    figures = [variant["figures"] for variant in variants]
    table = from_rows(figures, "reported")
    columns = [
        text_column(table, "variant", "Variant", [variant["variant"] for variant in variants]),
        Column("reported", "Showers"),
        *_figure_columns(table, figures),
    ]
    caption = f"comparison/{study}.csv has every figure, and the settings of each variant."
    return Listing(f"variants_{study}", study_title(study), caption, columns, table)


def sample_listing(name: str, title: str, caption: str, rows: Mapping[str, Any], *columns: Column) -> Listing:
    """A row for each sample."""
    keys = [key for column in columns for key in (column.key, column.error) if key]
    table = from_rows(list(rows.values()), *keys)
    return Listing(name, title, caption, [text_column(table, "sample", "Sample", list(rows)), *columns], table)


def injection_listing(samples: Mapping[str, Rows]) -> Listing:
    return sample_listing(
        "injected",
        "Efficiency for injected showers",
        "The limits are those of a 68 % interval.",
        {sample: rows[0] for sample, rows in samples.items()},
        Column("showers", "Injected"),
        Column("found", "Found", digits=3),
        Column("found_low", "Lower limit", digits=3),
        Column("found_high", "Upper limit", digits=3),
        Column("recovered", "Recovered", digits=3),
        Column("response", "Reconstructed / true energy", "median", 3),
    )


def shuffle_listing(rates: Mapping[str, Any]) -> Listing:
    return sample_listing(
        "shuffled",
        "Chance showers with the films shuffled",
        "Shuffling destroys every real shower, so what is still found is chance. The limits are 68 % Poisson limits.",
        rates,
        Column("copies", "Shuffled copies"),
        Column("showers", "Showers found"),
        Column("per_brick", "Rate", "per brick", 3),
        Column("low", "Lower limit", "per brick", 3),
        Column("high", "Upper limit", "per brick", 3),
    )


def time_listing(steps: Rows) -> Listing:
    table = from_rows(steps, "jobs", "seconds", "longest", "memory")
    columns = [
        text_column(table, "step", "Step", [step["step"] for step in steps]),
        Column("jobs", "Jobs"),
        Column("seconds", "Time of all jobs", "s", 1),
        Column("longest", "Longest job", "s", 1),
        Column("memory", "Peak memory", "MB"),
    ]
    caption = (
        "Wall-clock times from when each job last ran. Jobs run side by side, so the run took less than their sum."
    )
    return Listing("times", "Run times", caption, columns, table)
