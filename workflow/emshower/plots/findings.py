"""What was found, with no need for truth: the energy spectrum, the causes, and maps of starts and directions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from emshower.data.results import CAUSES, candidates, likeliest_cause, ranked
from emshower.plots.bricks import AXES
from emshower.plots.colours import INK, MEANS
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, numbers, reference_line, stacked
from emshower.plots.quality import MOST_POINTS

KINDS = ("electron candidate", "other electron", *CAUSES[1:])
WIDE = 3.0  # a spectrum that reaches this many times its median gets a logarithmic axis


class Spectrum(NamedTuple):
    title: str
    showers: Frame
    peak: tuple[float, float] | None  # its energy and relative width
    beam: float | None


def kinds_of(showers: Mapping[str, Any]) -> np.ndarray:
    """Each shower's place in KINDS."""
    return np.where(candidates(showers), 0, likeliest_cause(showers) + 1)


def spectrum_chart(spectra: Sequence[Spectrum]) -> Chart:
    """The first spectrum holds the showers of all the others."""
    energy = spectra[0].showers["energy"]
    energy = energy[energy > 0]
    log, bins = bool(energy.max() > WIDE * np.median(energy)), int(np.clip(3 * np.sqrt(len(energy)), 12, 50))
    edges = (
        np.geomspace(energy.min() / 1.1, energy.max() * 1.1, bins) if log else np.linspace(0, 1.1 * energy.max(), bins)
    )
    cells = {"x": (edges[1:] + edges[:-1]) / 2, "width": 0.94 * np.diff(edges), "from": edges[:-1], "to": edges[1:]}
    bars, peaks, beams = [], [], []
    for each in spectra:
        counts = np.histogram2d(
            kinds_of(each.showers), np.nan_to_num(each.showers["energy"], nan=-1), (range(len(KINDS) + 1), edges)
        )[0]
        bars.append(
            [
                Frame(cells, y=own, below=below).take(own > 0)
                for own, below in zip(counts, counts.cumsum(0) - counts, strict=True)
            ]
        )
        top, (at, width) = 1.08 * counts.sum(axis=0).max(), each.peak or (np.nan, np.nan)
        across = at * np.exp(np.arcsinh([-width, width]))  # twice the width long, and centred in log(energy)
        peaks.append(numbers(x=[at, at, None, *across], y=[0, top, None, top, top]).take(slice(5 * bool(each.peak))))
        beams.append(numbers(x=[each.beam] * 2, y=[0, top]).take(slice(2 * bool(each.beam))))
    layers = [
        Layer(
            "bars",
            stacked("option", tables),
            label=kind,
            colour=MEANS[kind],
            size="width",
            base="below",
            hover="{from} to {to} GeV: {y} showers",
        )
        for kind, tables in zip(KINDS, zip(*bars, strict=True), strict=True)
    ]
    layers.append(Layer("line", stacked("option", peaks), label="peak and width", colour=INK))
    layers.append(reference_line([], [], "beam energy")._replace(table=stacked("option", beams), size=2))
    panel = Panel((Axis("reconstructed energy [GeV]", log=log), Axis("showers", whole=True)), layers)
    caption = (
        "The peak is that of the electrons' and photons' showers: their median, without the outliers. Its width is "
        "half their central 68 % range, over that median."
    )
    options = {number: each.title for number, each in enumerate(spectra)}
    return Chart("spectrum", "Energy spectrum", caption, [panel], choice=Choice("option", options))


def cause_chart(showers: Frame) -> Chart:
    kind, edges = kinds_of(showers), np.linspace(0, 1, 11)
    counts = np.histogram2d(kind, showers["electron_probability"].clip(0, 1), (range(len(KINDS) + 1), edges))[0]
    totals, spread = [], []
    for row, (name, own, below) in enumerate(zip(KINDS, counts, counts.cumsum(0) - counts, strict=True)):
        total = numbers(x=[own.sum()], y=[row], incoming=[showers["incoming"][kind == row].sum()])
        totals.append(
            Layer("bars", total, colour=MEANS[name], size=0.7, hover=f"{name}: {{x}} showers, {{incoming}} incoming")
        )
        bins = Frame({"x": edges[1:] - 0.05, "from": edges[:-1], "to": edges[1:]}, y=own, below=below).take(own > 0)
        spread.append(
            Layer(
                "bars",
                bins,
                label=name,
                colour=MEANS[name],
                size=0.094,
                base="below",
                hover="{from} to {to}: {y} showers",
            )
        )
    count = Axis("showers", whole=True)
    names = [f"{name} ({int(own.sum()):,})" for name, own in zip(KINDS, counts, strict=True)]
    panels = [
        Panel((count, Axis("", names=names)), totals, "Likeliest cause"),
        Panel((Axis("probability of an electron", limits=(0, 1)), count), spread, "How sure"),
    ]
    caption = "An electron that is no electron candidate is incoming, or has a probability below one half."
    return Chart("causes", "What started the showers", caption, panels)


def map_chart(showers: Frame, samples: Sequence[str]) -> Chart:
    """`showers` is as for the table of showers."""
    shown = showers.take(ranked(showers)[:MOST_POINTS])
    table = Frame({name: shown[name] for name in ("sample", "brick", "shower", "energy", "tx", "ty")})
    table |= {name: shown[name] / 1000 for name in "xyz"} | {"kind": kinds_of(shown)}
    hover, size = "{sample}, brick {brick}, shower {shower}: {energy} GeV", 5 if table.size < 500 else 3

    def panel(title: str, columns: tuple[str, str], to_scale: bool = True) -> Panel:
        layers = [
            Layer(
                "points",
                table,
                columns,
                kind,
                MEANS[kind],
                size,
                within=("kind", k, k + 1),
                hover=hover,
                samples=samples,
            )
            for k, kind in enumerate(KINDS)
        ]
        # The candidates lead the legend, and are drawn again so that a beam's many muons do not cover them.
        return Panel(tuple(AXES[name] for name in columns), [*layers, layers[0]], title, to_scale)

    panels = [
        panel("Starts, along the beam", ("x", "y")),
        panel("Starts, from the side", ("z", "x"), to_scale=False),
        panel("Directions", ("tx", "ty")),
    ]
    note = f"Sampled: the first {table.size:,} of the {showers.size:,} in the table." * (table.size < showers.size)
    caption = "The showers of all bricks, each in its own frame."
    return Chart("maps", "Starts and directions", caption, panels, 3, footnote=note)
