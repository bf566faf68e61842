"""Calorimeter events with their trees, and the scan of the bound."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from emshower.plots.bricks import AXES
from emshower.plots.colours import GREY, MEANS, PALETTE, PLAIN
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, from_rows, strokes
from emshower.plots.quality import UNIT_RANGE


class EventView(NamedTuple):
    """Some events. Each table has `event`, each row's index into `titles`."""

    titles: list[str]
    hits: Frame  # x, y, z, precluster, cluster, that cluster's energy, and truth if there is any
    clusters: Frame  # x, y, z, cluster, energy, hits
    branches: Frame  # `a` and `b` are rows of `hits`; `kept` is False where the cut removed the branch
    sampling: str


def event_chart(view: EventView) -> Chart:
    def branches(kept: bool, label: str, colour: str, size: float) -> Layer:
        own = view.branches.take(view.branches["kept"] == kept)
        lines = Frame({name: strokes(view.hits[name][own["a"]], view.hits[name][own["b"]]) for name in "zx"})
        lines["event"] = own["event"].repeat(3)
        return Layer("line", lines, ("z", "x"), label, colour, size)

    def panel(title: str, columns: str, by: str | None, *more: Layer) -> Panel:
        hits = Layer("points", view.hits, tuple(columns), colour=PLAIN, size=2.6 if by else 1.6, by=by)
        lines, discs = ([layer for layer in more if (layer.mark == "discs") == last] for last in (False, True))
        return Panel(
            tuple(AXES[name] for name in columns),
            [*lines, hits._replace(hover=f"a hit of {named}"), *discs],
            title,
            columns == "xy",
        )

    def final(columns: str) -> Panel:
        discs = Layer("discs", view.clusters, tuple(columns), "{cluster}: {energy} GeV", size=13, by="cluster")
        discs = discs._replace(within=("cluster", 0, len(PALETTE)), hover=f"{named}, {{hits}} hits")
        return panel(f"Final clusters in {' and '.join(sorted(columns))}", columns, "cluster", discs)

    named, kept = "cluster {cluster}: {energy} GeV", branches(True, "branch", GREY, 0.8)
    panels = [
        panel("The tree before the cut", "zx", None, kept, branches(False, cut := "branch to be cut", MEANS[cut], 1.1)),
        panel("After the cut", "zx", "precluster", kept),
        *map(final, ("zx", "zy", "xy")),
        *([panel("True particles", "zx", "truth")] if "truth" in view.hits else []),
    ]
    caption = (
        f"Branches beyond the tree's reach are never made. The {len(PALETTE)} most energetic clusters are numbered at "
        "their centroids. A cluster's largest piece and its true particle have its colour; colours repeat."
    )
    choice = Choice("event", dict(enumerate(view.titles)))
    return Chart("calorimeter_event", "Calorimeter events", caption, panels, choice=choice, footnote=view.sampling)


def scan_chart(samples: Mapping[str, Mapping[str, Any]]) -> Chart:
    """`samples` holds the content of calorimeter/<sample>.json, for samples with truth."""
    scans, ends = [], []
    for sample, each in enumerate(samples.values()):
        scans += [{**row, "sample": sample} for row in each["scan"]]
        ends += [{"sample": sample, "x": each["scan"][end]["bound"], "y": each["f1"]} for end in (0, -1)]
    table = from_rows(scans, "sample", "bound", "efficiency", "purity", "f1")
    hover, labels = "bound {bound}: efficiency {efficiency}, purity {purity}, F1 {f1}", ("efficiency", "purity", "F1")
    layers = [Layer("line", table, ("bound", label.lower()), label, MEANS[label], 2, hover=hover) for label in labels]
    layers.append(Layer("dashes", from_rows(ends, "sample", "x", "y"), label="final F1", colour=GREY, size=1))
    panel = Panel((Axis("bound on a branch's length"), Axis("mean over particles", limits=UNIT_RANGE)), layers)
    caption = "The plain cut at each bound, beside the final clusters. The bound is in the units of the tree's metric."
    choice = Choice("sample", dict(enumerate(samples)))
    return Chart("calorimeter_bound", "Quality against the bound", caption, [panel], choice=choice)
