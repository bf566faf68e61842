"""The report's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emshower.data.results import CAUSES, likeliest_cause, ranked
from emshower.plots.comparisons import study_title
from emshower.plots.description import Column, Frame, Listing, from_rows
from emshower.plots.quality import Rows

_YES_NO = ("no", "yes")
_FIGURES = {
    "found": "Found",
    "recovered": "Recovered",
    "completeness": "Completeness",
    "genuine": "Genuine",
    "false_per_brick": "False per brick",
    "energy_bias": "Energy bias",
    "energy_resolution": "Energy resolution",
    "average_precision": "Average precision",
    "roc_auc": "Area under ROC",
}
COSTS = {"training_seconds": "Training", "reconstruction_seconds": "Reconstruction"}
_SAMPLE = Column("sample", "Sample")
_BRICK_COLUMNS = (
    _SAMPLE,
    Column("brick", "Brick"),
    Column("tracks", "Tracks"),
    Column("showers", "Showers"),
    Column("films", "Films"),
    Column("lost_films", "Lost films"),
    Column("pitch", "Pitch", "µm"),
    Column("density", "Density", "/mm²/film", 2),
    Column("state", "Alignment"),
)


def _listing(name: str, title: str, caption: str, rows: Rows, *columns: Column) -> Listing:
    """A column whose cells are text holds each distinct text once."""
    table, described = Frame(), []
    for column in columns:
        cells = [row.get(column.key) for row in rows]
        if texts := {text: index for index, text in enumerate(dict.fromkeys(c for c in cells if isinstance(c, str)))}:
            table[column.key] = np.array([texts[str(cell)] for cell in cells])
        else:
            table |= from_rows(rows, *filter(None, (column.key, column.error)))
        described.append(column._replace(names=list(texts)))
    return Listing(name, title, caption, described, table)


def brick_listing(bricks: Rows, places: Sequence[int]) -> Listing:
    rows = [{**brick, "state": "not reconstructed" if brick["refused"] else brick["alignment"]} for brick in bricks]
    caption = "Click a heading to sort, or a row to display that brick."
    listing = _listing("bricks", "Bricks", caption, rows, *_BRICK_COLUMNS)
    listing.table["place"] = np.array(places)
    return listing


def shower_listing(showers: Frame, samples: Sequence[str], most: int) -> Listing:
    """`showers` has a result's showers/, and each one's `sample` (an index into `samples`), `place` and `shower`."""
    caption = "Electron candidates come first, then the rest by energy. Positions are those of the start."
    caption += " Click a heading to sort, or a row to display that shower."
    if showers.size > most:
        caption += f" Sampled: these are the first {most:,} of {showers.size:,}; showers.csv has them all."
    table = showers.take(ranked(showers)[:most])
    table |= {name: table[name] / 1000 for name in "xyz"} | {"cause": likeliest_cause(table)}
    columns = [
        Column("sample", "Sample", names=samples),
        Column("brick", "Brick"),
        Column("shower", "Shower"),
        Column("energy", "Energy", "GeV", 1, error="energy_error"),
        Column("cause", "Cause", names=CAUSES),
        *(Column(f"{cause}_probability", f"P({cause})", "", 2) for cause in CAUSES),
        Column("vertex_tracks", "Vertex", "particles"),
        Column("tracks", "Tracks"),
        *(Column(name, name, "mm", 3) for name in "xyz"),
        Column("tx", "tx", "dx/dz", 3),
        Column("ty", "ty", "dy/dz", 3),
        Column("confidence", "Confidence", "", 2),
        Column("contained", "Contained", names=_YES_NO),
        Column("incoming", "Incoming", names=_YES_NO),
        Column("beyond_library", "Beyond library", names=_YES_NO),
    ]
    return Listing("showers", "Showers", caption, columns, table)


def _figure_columns(rows: Rows) -> list[Column]:
    keys = [key for key in _FIGURES if any(key in row for row in rows)]
    return [Column(key, _FIGURES[key], digits=3, error=f"{key}_error") for key in keys]


def merit_listing(overall: Mapping[str, float], bricks: Rows) -> Listing:
    rows: Rows = [{"sample": "all bricks", **overall}, *bricks]
    columns = _SAMPLE, Column("brick", "Brick"), Column("showers", "True showers"), *_figure_columns(rows)
    return _listing("merit", "Figures of merit", "With standard errors; evaluation.csv has more.", rows, *columns)


def validation_listing(models: Mapping[str, Mapping[str, float]]) -> Listing:
    rows = [{**figures, "model": name} for name, figures in models.items()]
    columns = Column("model", "Model"), Column("bricks", "Bricks"), Column("showers", "True showers")
    caption = "The cuts and the confidence were fitted to these bricks too, so other bricks may fare a little worse."
    return _listing("validated", "Figures of merit", caption, rows, *columns, *_figure_columns(rows))


def comparison_listing(study: str, variants: Rows) -> Listing:
    rows = [{**variant["figures"], "variant": variant["variant"]} for variant in variants]
    columns = Column("variant", "Variant"), Column("reported", "Showers"), *_figure_columns(rows)
    columns += tuple(Column(key, label, "s", 1) for key, label in COSTS.items() if any(key in row for row in rows))
    caption = f"comparison/{study}.csv has every figure, and the settings of each variant."
    return _listing(f"variants_{study}", study_title(study), caption, rows, *columns)


def sample_listing(name: str, title: str, caption: str, rows: Mapping[str, Any], *columns: Column) -> Listing:
    """A row for each sample."""
    return _listing(name, title, caption, [{**row, "sample": key} for key, row in rows.items()], _SAMPLE, *columns)


def _with_limits(key: str) -> list[Column]:
    limits = Column(f"{key}_low", "Lower limit", digits=3), Column(f"{key}_high", "Upper limit", digits=3)
    return [Column(key, key.title(), digits=3), *limits]


def _rate_with_limits(key: str, unit: str) -> list[Column]:
    return [
        Column(name, label, unit, 3) for name, label in ((key, "Rate"), ("low", "Lower limit"), ("high", "Upper limit"))
    ]


def injection_listing(samples: Mapping[str, Rows]) -> Listing:
    return sample_listing(
        "injected",
        "Efficiency for injected showers",
        "The limits are those of a 68 % interval.",
        {sample: rows[0] for sample, rows in samples.items()},
        Column("showers", "Injected"),
        *_with_limits("found"),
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
        *_rate_with_limits("per_brick", "per brick"),
    )


def injected_event_listing(samples: Mapping[str, Mapping[str, Any]]) -> Listing:
    """`samples` holds the table of events of each."""
    return sample_listing(
        "injected_events",
        "Efficiency for the electrons of injected neutrino events",
        "The limits are those of a 68 % interval. The other events are those with no primary electron.",
        {sample: {**table, **next(iter(table["rows"]), {"electrons": 0})} for sample, table in samples.items()},
        Column("electrons", "Electrons"),
        *_with_limits("located"),
        *_with_limits("identified"),
        Column("response", "Reconstructed / true energy", "median", 3),
        Column("others", "Other events"),
        Column("mistaken", "Mistaken", digits=3),
    )


def false_electron_listing(rows: Rows) -> Listing:
    return _listing(
        "false_electrons",
        "False electrons",
        "By chance, with the films shuffled; and from radiating muons, injected along the brick's beam and scaled to "
        "its flux. The limits are 68 % Poisson limits.",
        rows,
        _SAMPLE,
        Column("source", "From"),
        Column("candidates", "Called electrons"),
        Column("cm2", "Equivalent area", "cm²", 1),
        *_rate_with_limits("per_cm2", "per cm²"),
    )


def time_listing(steps: Rows) -> Listing:
    return _listing(
        "times",
        "Run times",
        "Wall-clock times from when each job last ran. Jobs run side by side, so the run took less than their sum.",
        steps,
        Column("step", "Step"),
        Column("jobs", "Jobs"),
        Column("seconds", "Time of all jobs", "s", 1),
        Column("longest", "Longest job", "s", 1),
        Column("memory", "Peak memory", "MB"),
    )
