"""Plots of the studies: variants side by side, the clusterings of one brick, and injected showers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from emshower.plots.bricks import AXES
from emshower.plots.colours import PALETTE
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, from_rows
from emshower.plots.quality import BINNED, UNIT_RANGE, Rows, binned_layer, efficiency_panel, response_panel

MOST_VARIANTS = 24
PICTURED = {"methods", "metric"}  # the studies that come with the clusterings of one brick
STUDY_TITLES = {
    "methods": "Classifiers and clustering methods",
    "metric": "Direction-aware against Euclidean metric",
    "origins": "Known against unknown origins",
    "scan": "Parameter scan, judged on the validation bricks",
}
_COMPARED = ("recovered", "completeness", "genuine")


class Clusterings(NamedTuple):
    """The tracks that the classifier chose in one brick, and their clusters under several methods."""

    title: str
    pitch: float  # mm
    chosen: int  # before sampling
    tracks: dict[str, np.ndarray]  # x, y, z in mm, tx, ty, and `truth` if there is any
    labels: dict[str, np.ndarray]  # by the title of each method
    clusters: list[int]  # how many each method found


def study_title(study: str) -> str:
    return STUDY_TITLES.get(study, f"Comparison: {study}")


def comparison_chart(study: str, variants: Rows) -> Chart:
    shown = variants[:MOST_VARIANTS]
    figures = [variant["figures"] for variant in shown]
    points = []
    for rank, key in enumerate(key for key in _COMPARED if any(key in each for each in figures)):
        table = from_rows(figures, key, f"{key}_error")
        error = table.pop(f"{key}_error")
        table |= {"y": np.arange(len(shown)) + 0.2 * (rank - 1), "low": table[key] - error, "high": table[key] + error}
        points.append(Layer("points", table, (key, "y"), key, PALETTE[rank], 6, errors=("low", "high")))
    panels = [Panel((Axis("share"), Axis("", names=[variant["variant"] for variant in shown])), points)]

    curves = [
        binned_layer(variant["efficiencies"], "energy", "recovered", variant["variant"], colour, nudge)
        for variant, colour, nudge in zip(shown, PALETTE, np.linspace(-0.1, 0.1, len(shown)), strict=False)
    ]
    if any(curve.table.size for curve in curves):
        lines = [curve._replace(mark="line", label="", errors=None, size=1) for curve in curves]
        panels.append(Panel((BINNED["energy"], Axis("share recovered", limits=UNIT_RANGE)), [*lines, *curves]))
    caption = "Bars are standard errors."
    if len(variants) > len(PALETTE):
        caption += f" Sampled: the first {len(shown)} variants are drawn, and {len(PALETTE)} against energy."
    return Chart(f"comparison_{study}", study_title(study), caption, panels)


def clusterings_chart(found: Clusterings) -> Chart:
    table = Frame({**found.tracks, **found.labels})
    titles = {name: f"{name}: {count} clusters" for name, count in zip(found.labels, found.clusters, strict=True)}
    if "truth" in table:
        titles["truth"] = f"Truth: {len(np.unique(table['truth'][table['truth'] >= 0]))} showers"
    panels = [
        Panel((AXES["z"], AXES["x"]), [Layer("segments", table, ("z", "x"), size=found.pitch, by=key)], title)
        for key, title in titles.items()
    ]
    caption = (
        f"The {found.chosen:,} stiff tracks that the classifier chose in {found.title}, as each method clusters them "
        "before refinement. Grey tracks are in no cluster; colours repeat."
    )
    if table.size < found.chosen:
        caption += f" Sampled: {table.size:,} are drawn."
    return Chart("clusterings", "The clustering methods on one brick", caption, panels, 3)


def injection_chart(samples: Mapping[str, Rows]) -> Chart:
    """`samples` holds the rows of each sample's injection table."""
    panels = []
    for make in (efficiency_panel, response_panel):
        for against in ("energy", "depth"):
            each = {
                sample: make(rows, against)
                for sample, rows in enumerate(samples.values())
                if any(row["against"] == against for row in rows)
            }
            if each:
                first = next(iter(each.values()))
                layers = [
                    layer._replace(table=_stacked({sample: panel.layers[k].table for sample, panel in each.items()}))
                    for k, layer in enumerate(first.layers)
                ]
                panels.append(first._replace(layers=layers))
    caption = (
        "Library showers added to your own bricks. Bars are 68 % intervals for shares, and 68 % ranges for energy."
    )
    return Chart("injection", "Injected showers", caption, panels, choice=Choice("sample", dict(enumerate(samples))))


def _stacked(tables: Mapping[int, Frame]) -> Frame:
    names = next(iter(tables.values()))
    joined = Frame({name: np.concatenate([table[name] for table in tables.values()]) for name in names})
    joined["sample"] = np.repeat(list(tables), [table.size for table in tables.values()])
    return joined
