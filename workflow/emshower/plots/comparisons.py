"""Variants side by side, and the clusterings of one brick. In each chart, a colour is one variant or one shower."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from emshower.plots.bricks import AXES, track_layers
from emshower.plots.colours import PALETTE, PLAIN
from emshower.plots.description import Axis, Chart, Frame, Layer, Panel, from_rows, matched
from emshower.plots.quality import BINNED, UNIT_RANGE, Rows, binned_layer

MOST_VARIANTS = 24
PICTURED = {"methods", "metric"}  # the studies that come with the clusterings of one brick
STUDY_TITLES = {
    "methods": "Classifiers and clustering methods",
    "metric": "Direction-aware against Euclidean metric",
    "origins": "Known against unknown origins",
    "scan": "Parameter scan, judged on the validation bricks",
}
# Not `recovered`, which a bare core passes however few of its shower's tracks it holds.
_COMPARED = ("found", "completeness", "genuine")
_WIDE = 10  # scanned values that span this factor get a logarithmic axis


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
    keys = [key for key in _COMPARED if any(key in variant["figures"] for variant in variants)]
    if study == "scan" and (scanned := _scanned_key(variants)):
        panels, note = _against_value(variants, scanned, keys)
    else:
        panels = list(_side_by_side(variants[:MOST_VARIANTS], keys))
        note = f"Sampled: the first {min(len(variants), MOST_VARIANTS)} variants, and {len(PALETTE)} against energy."
        note *= len(variants) > len(PALETTE)
    across = 2 if len(panels) == 4 else 3
    return Chart(f"comparison_{study}", study_title(study), "Bars are standard errors.", panels, across, footnote=note)


def _figure(variants: Rows, key: str, **more: Any) -> Frame:
    table = from_rows([variant["figures"] for variant in variants], key, f"{key}_error")
    value, error = table[key], np.nan_to_num(table[f"{key}_error"])
    return Frame(value=value, error=error, low=(value - error).clip(0), high=(value + error).clip(0, 1), **more)


def _side_by_side(variants: Rows, keys: list[str]) -> Iterator[Panel]:
    names, colours = [variant["variant"] for variant in variants], (*PALETTE, *[PLAIN] * len(variants))
    for key in keys:
        table, hover = _figure(variants, key, y=np.arange(len(names))), f"{key}: {{value}} ± {{error}}"
        points = Layer("points", table, ("value", "y"), size=6, errors=("low", "high"), hover=hover)
        layers = [points._replace(colour=colours[row], within=("y", row, row + 1)) for row in range(len(names))]
        yield Panel((Axis(key), Axis("", names=names)), layers)
    curves = [
        binned_layer(variant["efficiencies"], "energy", "found", nudge)._replace(
            label=variant["variant"], colour=colour
        )
        for variant, colour, nudge in zip(variants, PALETTE, np.linspace(-0.1, 0.1, len(names)), strict=False)
    ]
    if any(curve.table.size for curve in curves):
        yield Panel((BINNED["energy"], Axis("found", limits=UNIT_RANGE)), [*map(_joining, curves), *curves])


def _joining(points: Layer) -> Layer:
    return points._replace(mark="line", label="", errors=None, size=1, hover="")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _scanned_key(variants: Rows) -> str | None:
    """The key that takes most numbers, if any takes two."""
    counts = {
        key: len({each["changes"][key] for each in variants if _is_number(each["changes"][key])})
        for key in variants[0]["changes"]
    }
    return max(counts, key=counts.__getitem__) if max(counts.values()) > 1 else None


def _against_value(variants: Rows, scanned: str, keys: list[str]) -> tuple[list[Panel], str]:
    """A curve for each combination of the other keys. A value such as `auto` is a level line."""
    curves: dict[str, list[Mapping[str, Any]]] = {}
    for variant in variants:
        rest = (pair for pair in variant["changes"].items() if not (pair[0] == scanned and _is_number(pair[1])))
        curves.setdefault(", ".join(f"{key}={value}" for key, value in rest), []).append(variant)
    values = [each["changes"][scanned] for each in variants if _is_number(each["changes"][scanned])]

    def layers(key: str) -> Iterator[Layer]:
        for (label, own), colour in zip(curves.items(), PALETTE if len(curves) > 1 else [PLAIN], strict=False):
            if not _is_number(own[0]["changes"][scanned]):
                level = _figure(own[:1] * 2, key, x=np.array([min(values), max(values)], float))
                yield Layer("dashes", level, ("x", "value"), label, colour)
                continue
            table = _figure(own, key, x=from_rows([each["changes"] for each in own], scanned)[scanned])
            hover = f"{scanned}={{x}}: {key} {{value}} ± {{error}}"
            points = Layer("points", table.take(np.argsort(table["x"])), ("x", "value"), label, colour, 6)
            yield from (_joining(points), points._replace(errors=("low", "high"), hover=hover))

    axis = Axis(scanned, log=0 < _WIDE * min(values) <= max(values))
    note = f"Sampled: the first {len(PALETTE)} of {len(curves)} curves." * (len(curves) > len(PALETTE))
    return [Panel((axis, Axis(key)), list(layers(key))) for key in keys], note


def clusterings_chart(found: Clusterings) -> Chart:
    reference = found.tracks.get("truth", next(iter(found.labels.values()), np.empty(0)))
    table = Frame(found.tracks, **{name: matched(label, reference) for name, label in found.labels.items()})
    titles = {name: f"{name}: {count} clusters" for name, count in zip(found.labels, found.clusters, strict=True)}
    if "truth" in table:
        titles["truth"] = f"Truth: {len(np.unique(table['truth'][table['truth'] >= 0]))} showers"
    panels = [
        Panel((AXES["z"], AXES["x"]), track_layers(table, "zx", found.pitch, key, "cluster"), title)
        for key, title in titles.items()
    ]
    caption = (
        f"The {found.chosen:,} stiff tracks that the classifier chose in {found.title}, as each method clusters them "
        "before refinement. A shower's best cluster has the same colour in every panel; colours repeat."
    )
    note = f"Sampled: {table.size:,} tracks are drawn." * (table.size < found.chosen)
    return Chart("clusterings", "The clustering methods on one brick", caption, panels, 3, footnote=note)
