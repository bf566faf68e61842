"""Charts as matplotlib figures, fit for a paper."""

from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from emshower.plots.colours import NEGATIVE_COLOURS, PALE, PALETTE
from emshower.plots.description import Axis, Chart, Frame, Layer, Panel, strokes

PANEL_INCHES = (3.6, 2.8)
DPI = 200
STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7.5,
    "legend.edgecolor": "none",
    "agg.path.chunksize": 3000,  # all segments of a colour are one path, which can be too long to draw at once
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def draw(chart: Chart, option: int | None = None) -> Figure:
    """The chart as a figure. If it has a choice, `option` says which to show; by default the first."""
    title, chosen = chart.title, {}
    if chart.choice:
        option = next(iter(chart.choice.options)) if option is None else option
        title, chosen = f"{title}, {chart.choice.options[option]}", {chart.choice.column: option}
    across = min(chart.across, len(chart.panels))
    down = -(-len(chart.panels) // across)
    names = max(len(panel.axes[1].names) for panel in chart.panels)
    size = (PANEL_INCHES[0] + 1.2 * bool(names)) * across, max(PANEL_INCHES[1], 0.8 + 0.19 * names) * down + 0.3
    with matplotlib.rc_context(STYLE):
        figure = Figure(size, DPI, layout="constrained")
        figure.suptitle(_literal(title), fontweight="bold")
        if chart.footnote:
            figure.supxlabel(chart.footnote, fontsize=6.5, wrap=True)
        for number, panel in enumerate(chart.panels, 1):
            axes = figure.add_subplot(down, across, number, projection="3d" if len(panel.axes) == 3 else None)
            draw_panel(axes, panel, chosen)
    return figure


def save(figure: Figure, path: Any) -> None:
    """Write a figure in the format that the ending of `path` names."""
    with matplotlib.rc_context(STYLE):
        figure.savefig(path, dpi=DPI)


def _literal(text: str) -> str:
    """Users' names hold no mathematics, and a font has no glyph for a control character."""
    return "".join(letter if letter.isprintable() else "?" for letter in text).replace("$", r"\$")


def draw_panel(axes: Any, panel: Panel, chosen: dict[str, int]) -> None:
    """Draw on matplotlib axes the rows that have the `chosen` value in each of those columns."""
    flat = bool(panel.axes[1].names)
    handles = {}
    for layer in panel.layers:
        for colour, table in _coloured(layer, _rows(layer, chosen, panel)):
            handles[_literal(layer.label)] = _mark(axes, layer, table, colour, flat)
    handles.pop("", None)
    if len(panel.axes) == 3:
        axes.set_box_aspect(np.ptp([axes.get_xlim(), axes.get_ylim(), axes.get_zlim()], axis=1), zoom=1.05)
        axes.view_init(22, -122)
        for direction in (axes.xaxis, axes.yaxis, axes.zaxis):
            direction.set_pane_color("#fafbfc")
            direction.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))
    else:
        axes.autoscale_view()
        tracks = any(layer.mark == "segments" for layer in panel.layers)
        axes.grid(not tracks)
        if handles:
            legend: dict[str, Any] = {"loc": "upper left" if tracks else "best"}  # a shower starts narrow
            if flat:
                legend = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": len(handles), "columnspacing": 0.5}
            elif len(handles) > 5:
                legend = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            axes.legend(handles.values(), handles.keys(), **legend)
        if panel.to_scale:
            axes.set_aspect("equal", "datalim")
    for letter, axis in zip("xyz", panel.axes, strict=False):
        _set_axis(axes, letter, axis)
    axes.set_title(_literal(panel.title))


def _set_axis(axes: Any, letter: str, axis: Axis) -> None:
    own = getattr(axes, f"{letter}axis")
    axes.set(**{f"{letter}label": axis.label})
    if axis.log and np.isfinite(own.get_minpos()):
        axes.set(**{f"{letter}scale": "log"})
        low, high = own.get_view_interval()
        if high < 300 * low:
            own.set_major_locator(LogLocator(subs=(1, 2, 5)))
            own.set_major_formatter("{x:g}")
            own.set_minor_formatter(NullFormatter())
    if axis.limits:
        axes.set(**{f"{letter}lim": axis.limits})
    if axis.names:
        own.set_ticks(range(len(axis.names)), map(_literal, axis.names))
        axes.set_ylim(len(axis.names) - 0.4, -0.6)


def _rows(layer: Layer, chosen: dict[str, int], panel: Panel) -> Frame:
    table = layer.table
    for column in chosen.keys() & table.keys():
        table = table.take(table[column] == chosen[column])
    if layer.within:
        column, low, high = layer.within
        table = table.take((table[column] >= low) & (table[column] < high))
    for column, axis in zip(layer.columns, panel.axes, strict=True):
        table = table.take(table[column] > 0) if axis.log else table
    return table


def _coloured(layer: Layer, table: Frame) -> Iterator[tuple[str, Frame]]:
    """The rows of each colour, background first."""
    if layer.by is None:
        yield layer.colour, table
        return
    number = table[layer.by]
    colours = (*NEGATIVE_COLOURS, *PALETTE)
    index = np.where(number < 0, -1 - number, len(NEGATIVE_COLOURS) + number % len(PALETTE))
    for each in np.unique(index):
        yield colours[each], table.take(index == each)


def _mark(axes: Any, layer: Layer, table: Frame, colour: str, flat: bool) -> Any:
    values = [table[column] for column in layer.columns]
    if layer.mark == "segments":
        halves = (table.get(f"t{column}", 1) * layer.size / 2 for column in layer.columns)
        ends = [strokes(middle - half, middle + half) for middle, half in zip(values, halves, strict=True)]
        return axes.plot(*ends, color=colour, linewidth=0.2 if colour == PALE else 0.6, solid_capstyle="butt")[0]
    if layer.mark == "bars":
        bars, coordinates = (axes.barh, values[::-1]) if flat else (axes.bar, values)
        return bars(*coordinates, layer.size, color=colour)
    if layer.mark != "points":
        return axes.plot(*values, "-" if layer.mark == "line" else "--", color=colour, linewidth=0.8 * layer.size)[0]
    if layer.errors:
        span = [table[column] for column in layer.errors]
        (axes.hlines if flat else axes.vlines)(values[flat], *span, color=colour, linewidth=0.8)
    return axes.plot(*values, "o", color=colour, markersize=0.7 * layer.size, markeredgewidth=0)[0]
