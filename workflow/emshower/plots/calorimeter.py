"""Calorimeter events with their trees, and the scan of the bound."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from emshower.plots.bricks import AXES
from emshower.plots.colours import BLUE, GREEN, GREY, INK, ORANGE, RED
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, from_rows, strokes
from emshower.plots.quality import UNIT_RANGE


class EventView(NamedTuple):
    """Some events. Both tables have `event`, each row's index into `titles`."""

    titles: list[str]
    hits: Frame  # x, z, precluster, cluster, and truth if there is any
    branches: Frame  # `a` and `b` are rows of `hits`; `kept` is False where the cut removed the branch
    sampling: str


def event_chart(view: EventView) -> Chart:
    def branches(kept: bool, label: str, colour: str, size: float) -> Layer:
        own = view.branches.take(view.branches["kept"] == kept)
        lines = Frame({name: strokes(view.hits[name][own["a"]], view.hits[name][own["b"]]) for name in "zx"})
        lines["event"] = own["event"].repeat(3)
        return Layer("line", lines, ("z", "x"), label, colour, size)

    def panel(title: str, by: str | None, *lines: Layer) -> Panel:
        hits = Layer("points", view.hits, ("z", "x"), colour=INK, size=2.6 if by else 1.6, by=by)
        return Panel((AXES["z"], AXES["x"]), [*lines, hits], title)

    kept = branches(True, "", GREY, 0.8)
    panels = [
        panel("The tree before the cut, with the branches to be cut in red", None, kept, branches(False, "", RED, 1.1)),
        panel("After the cut", "precluster", kept),
        panel("Final clusters", "cluster"),
        *([panel("True particles", "truth")] if "truth" in view.hits else []),
    ]
    caption = f"Branches beyond the tree's reach are never made. Colours repeat. {view.sampling}"
    choice = Choice("event", dict(enumerate(view.titles)))
    return Chart("calorimeter_event", "Calorimeter events", caption, panels, choice=choice)


def scan_chart(samples: Mapping[str, Mapping[str, Any]]) -> Chart:
    """`samples` holds the content of calorimeter/<sample>.json, for samples with truth."""
    scans, ends = [], []
    for sample, each in enumerate(samples.values()):
        scans += [{**row, "sample": sample} for row in each["scan"]]
        ends += [{"sample": sample, "x": each["scan"][end]["bound"], "y": each["f1"]} for end in (0, -1)]
    table = from_rows(scans, "sample", "bound", "efficiency", "purity", "f1")
    curves = ("efficiency", "efficiency", BLUE), ("purity", "purity", ORANGE), ("f1", "F1", GREEN)
    layers = [Layer("line", table, ("bound", key), label, colour, 2) for key, label, colour in curves]
    layers.append(Layer("dashes", from_rows(ends, "sample", "x", "y"), label="final F1", colour=GREY, size=1))
    panel = Panel((Axis("bound on a branch's length"), Axis("mean over particles", limits=UNIT_RANGE)), layers)
    caption = "The plain cut at each bound, beside the final clusters. The bound is in the units of the tree's metric."
    choice = Choice("sample", dict(enumerate(samples)))
    return Chart("calorimeter_bound", "Quality against the bound", caption, [panel], choice=choice)
