"""Plots against the truth, from the content of evaluation.json, and what the classifier relies on."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emshower.data.evaluation import CALIBRATION_EDGES, ONE_SIGMA
from emshower.data.models import Curves, Forest
from emshower.plots.colours import MEANS, PLAIN
from emshower.plots.description import (
    Axis,
    Chart,
    Choice,
    Frame,
    Layer,
    Panel,
    from_rows,
    numbers,
    reference_line,
    stacked,
)

MOST_POINTS = 3000
MOST_FEATURES = 15
UNIT_RANGE = (-0.02, 1.03)
BINNED = {
    "energy": Axis("true energy [GeV]", log=True),
    "showers_in_brick": Axis("showers in the brick", log=True),
    "depth": Axis("depth of the start [mm]"),
}
_UNITS = {"energy": "GeV", "showers_in_brick": "showers in the brick", "depth": "mm"}
_RESIDUALS = (("dx", "x", "µm", 1), ("dy", "y", "µm", 1), ("dz", "z", "mm", 1e-3))
_ANGLES = (("dtx", "slope in x", "mrad", 1e3), ("dty", "slope in y", "mrad", 1e3))

Rows = Sequence[Mapping[str, Any]]


def classifier_chart(curves: Mapping[str, Mapping[str, Any]], name: str = "classifier") -> Chart:
    """`curves` holds those of each set of bricks, by its title."""
    cuts, calibration = (
        stacked("set", [numbers(**each[key]) for each in curves.values()]) for key in ("cuts", "calibration")
    )
    bins = np.searchsorted(CALIBRATION_EDGES[1:-1], calibration["score"], "right")
    calibration |= {"from": np.take(CALIBRATION_EDGES, bins), "to": np.take(CALIBRATION_EDGES, bins + 1)}
    cuts["percent"] = 100 * cuts["signal_kept"]
    left = cuts.take(cuts["background_kept"] > 0)

    def share(label: str) -> Axis:
        return Axis(label, limits=UNIT_RANGE)

    at_cut = "score ≥ {cut}: recall {signal_kept}, precision {precision}, background left {background_kept}"
    in_bin = "score {from} to {to}: {tracks} tracks, a share of {signal_share} in showers"
    roc = [Layer("line", left, ("background_kept", "signal_kept"), size=2, hover=at_cut)]
    precision = [Layer("line", cuts, ("signal_kept", "precision"), size=2, hover=at_cut)]
    rejection = [Layer("line", left, ("percent", "background_kept"), size=2, hover=at_cut)]
    points = Layer("points", calibration, ("score", "signal_share"), size=6, hover=in_bin)
    reliability = [reference_line([0, 1], [0, 1]), points]
    kept_and_left = Axis("signal kept [%]", limits=(100, 5)), Axis("share of the background left", log=True)
    panels = [
        Panel((Axis("false positive rate", log=True), share("true positive rate")), roc, "ROC curve"),
        Panel((share("recall"), share("precision")), precision, "Precision against recall"),
        Panel(kept_and_left, rejection, "Background left against signal kept"),
        Panel((share("mean score"), share("share of shower tracks")), reliability, "Is the score a probability?"),
    ]
    caption = (
        "Each track's final score as a test for shower tracks. A logarithmic curve ends where no background is left."
    )
    choice = Choice("set", dict(enumerate(curves)))
    return Chart(name, "Telling shower tracks from background", caption, panels, choice=choice)


def binned_layer(rows: Rows, against: str, key: str, nudge: float = 0, counted: str = "showers") -> Layer:
    """`key` with its interval, in the bins of `against`. `nudge` moves the points by that share of a bin."""
    bins = [row for row in rows if row["against"] == against]
    table = from_rows(bins, "from", "to", counted, key, f"{key}_low", f"{key}_high")
    if BINNED[against].log:
        low = np.where(table["from"] > 0, table["from"], table["to"] / 2)
        table["x"] = low * (table["to"] / low) ** (0.5 + nudge)
    else:
        table |= {end: table[end] / 1000 for end in ("from", "to")}
        table["x"] = table["from"] + (table["to"] - table["from"]) * (0.5 + nudge)
    hover = f"{{from}} to under {{to}} {_UNITS[against]}: {{{counted}}} {counted}, {key} {{{key}}}"
    label = key if key in MEANS else ""
    return Layer(
        "points", table, ("x", key), label, MEANS.get(key, PLAIN), 6, errors=(f"{key}_low", f"{key}_high"), hover=hover
    )


def efficiency_panel(
    rows: Rows, against: str, shares: Sequence[str] = ("found", "recovered"), counted: str = "showers"
) -> Panel:
    layers = [
        binned_layer(rows, against, key, nudge, counted) for key, nudge in zip(shares, (-0.05, 0.05), strict=True)
    ]
    return Panel((BINNED[against], Axis(f"share of the {counted}", limits=UNIT_RANGE)), layers)


def response_panel(rows: Rows, against: str, counted: str = "showers") -> Panel:
    points = binned_layer(rows, against, "response", counted=counted)
    level = reference_line(points.table["x"].tolist(), [1] * points.table.size)
    return Panel((BINNED[against], Axis("reconstructed / true energy")), [level, points])


def efficiency_chart(rows: Rows) -> Chart:
    caption = (
        "Found: the best cluster is at least half complete and half pure. Recovered: it is 90 % pure, and the shower "
        "is not split. Bars are 68 % intervals."
    )
    bins = Counter(row["against"] for row in rows)
    present = [name for name, count in bins.items() if count > 1] or list(bins)[:1]
    return Chart("efficiency", "Efficiency", caption, [efficiency_panel(rows, name) for name in present])


def _histogram(values: NDArray[np.float64], label: str, unit: str) -> Iterator[Panel]:
    values = values[np.isfinite(values)]
    if not len(values):
        return
    low, median, high = np.percentile(values, ONE_SIGMA)
    width = (high - low) / 2
    # A start is often exactly on the right film, so the central range alone can be empty.
    reach = max(4 * width, float(np.percentile(np.abs(values - median), 90))) or 1.0
    edges = median + np.linspace(-reach, reach, 26)
    counts, _ = np.histogram(np.clip(values, edges[0], edges[-1]), edges)
    table = Frame({"from": edges[:-1], "to": edges[1:]}, x=(edges[1:] + edges[:-1]) / 2, y=counts)
    bars = Layer("bars", table, size=0.9 * reach / 12.5, hover=f"{{from}} to {{to}} {unit}".strip() + ": {y} showers")
    title = f"median {median:.2f}, width {width:.2f} {unit}".strip()
    yield Panel((Axis(f"{label} [{unit}]" if unit else label), Axis("showers", whole=True)), [bars], title)


def resolution_charts(showers: Mapping[str, Any], efficiencies: Rows) -> Iterator[Chart]:
    """From the table of true showers. Only recovered ones enter, as in the figures of merit."""
    keys = ("energy", "fitted_energy", *(key for key, *_ in _RESIDUALS + _ANGLES))
    good = numbers(**{key: showers[key] for key in keys}).take(np.array(showers["verdict"]) == "recovered")
    widths = "The width is half the central 68 % range, and the outermost bins hold everything beyond them."

    known = good.take((good["energy"] > 0) & (good["fitted_energy"] > 0))
    if known.size:
        stride = -(-known.size // MOST_POINTS)
        points = Frame({key: known[key][::stride] for key in keys[:2]})
        span = [known["energy"].min(), known["energy"].max()]
        panels = [
            Panel(
                (BINNED["energy"], Axis("reconstructed energy [GeV]", log=True)),
                [
                    reference_line(span, span),
                    Layer("points", points, keys[:2], size=4, hover="{energy} GeV, reconstructed as {fitted_energy}"),
                ],
                "Each shower" if stride == 1 else f"Sampled: one shower in {stride}",
            ),
            *_histogram(known["fitted_energy"] / known["energy"], "reconstructed / true energy", ""),
            response_panel(efficiencies, "energy")._replace(title="Median and 68 % range, found showers"),
        ]
        yield Chart("energy_resolution", "Energy resolution", f"Recovered showers. {widths}", panels, 3)

    for name, residuals in (("position", _RESIDUALS), ("angle", _ANGLES)):
        panels = [
            panel
            for key, label, unit, scale in residuals
            for panel in _histogram(good[key] * scale, f"error of {label}", unit)
        ]
        if panels:
            caption = f"Reconstructed minus true, at the start of recovered showers. {widths}"
            yield Chart(f"{name}_resolution", f"{name.title()} resolution", caption, panels, len(panels))


def importance_chart(models: Mapping[str, Forest]) -> Chart:
    """A panel for each classifier, by its title."""
    panels = []
    for title, forest in models.items():
        names, importance = forest.names, forest.importance
        order = np.argsort(-importance, kind="stable")[:MOST_FEATURES]
        bars = Layer(
            "bars", numbers(x=100 * importance[order], y=np.arange(len(order))), size=0.75, hover="{x} % of the gain"
        )
        panels.append(Panel((Axis("share of the gain [%]"), Axis("", names=[names[k] for k in order])), [bars], title))
    caption = f"Up to {MOST_FEATURES} features that each classifier's trees gain most from; docs/features.md has all."
    return Chart("importance", "Feature importance", caption, panels)


def training_chart(trainings: Mapping[str, Curves]) -> Chart:
    """A panel for each training of a network, by its title."""
    panels = []
    for title, curves in trainings.items():
        table = numbers(x=curves.step, training=curves.training, validation=curves.validation)
        kept = table.take(curves.step == curves.kept)
        layers = [Layer("line", table, ("x", name), name, MEANS[name], 2) for name in ("training", "validation")]
        layers.append(Layer("points", kept, ("x", "validation"), "weights kept", MEANS["weights kept"], 8))
        panels.append(Panel((Axis("step"), Axis("cross-entropy per node")), layers, title))
    caption = "The two curves are of different bricks, so compare their trends. Step 0 has the weights before training."
    return Chart("training", "Training of the networks", caption, panels)
