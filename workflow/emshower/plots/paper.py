"""Charts as matplotlib figures, fit for a paper."""

import io
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from emshower.plots.colours import PALE, PALETTE
from emshower.plots.description import Axis, Chart, Frame, Layer, Panel, strokes

PANEL_INCHES = (3.6, 2.8)
LEAST_WIDTH, LETTER_INCHES = 5.5, 0.058  # of a figure, and of a letter in its legend
DPI, NOTEBOOK_DPI = 200, 110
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


class Picture(Figure):
    """A figure that a notebook shows by itself, whether or not pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        with matplotlib.rc_context(STYLE), io.BytesIO() as file:
            self.savefig(file, format="png", dpi=NOTEBOOK_DPI)
            return file.getvalue()


def draw(chart: Chart) -> Figure:
    """The chart as a figure, with one legend below all its panels. Of a choice, it shows the first option."""
    title, chosen = chart.title, {}
    if chart.choice:
        option = next(iter(chart.choice.options))
        title, chosen = f"{title}, {chart.choice.options[option]}", {chart.choice.column: option}
    across = min(chart.across, len(chart.panels))
    down = -(-len(chart.panels) // across)
    names = max(len(panel.axes[1].names) for panel in chart.panels)
    width = max((PANEL_INCHES[0] + 1.2 * bool(names)) * across, LEAST_WIDTH)
    with matplotlib.rc_context(STYLE):
        figure = Picture((width, max(PANEL_INCHES[1], 0.8 + 0.19 * names) * down + 0.6), DPI, layout="constrained")
        figure.suptitle(_literal(title), fontweight="bold", wrap=True)
        if chart.footnote:
            figure.supxlabel(_literal(chart.footnote), fontsize=6.5, wrap=True)
        body: Any = figure.add_subfigure(figure.add_gridspec()[0])
        handles: dict[str, Any] = {}
        for number, panel in enumerate(chart.panels, 1):
            axes = body.add_subplot(down, across, number, projection="3d" if len(panel.axes) == 3 else None)
            handles |= draw_panel(axes, panel, chosen)
        if handles:
            columns = max(1, int(width / (0.55 + LETTER_INCHES * max(map(len, handles)))))
            legend = body.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns)
            for line in legend.get_lines():
                line.set_linewidth(max(line.get_linewidth(), 1.2))  # a track's is too thin to show its colour
    return figure


def save(figure: Figure, path: Any) -> None:
    """Write a figure in the format that the ending of `path` names."""
    with matplotlib.rc_context(STYLE):
        figure.savefig(path, dpi=DPI)


def _literal(text: str) -> str:
    """Users' names hold no mathematics, and a font has no glyph for a control character."""
    return "".join(letter if letter.isprintable() else "?" for letter in text).replace("$", r"\$")


def draw_panel(axes: Any, panel: Panel, chosen: dict[str, int]) -> dict[str, Any]:
    """Draw on matplotlib axes the rows that have the `chosen` value in each of those columns. Returns the legend."""
    flat = bool(panel.axes[1].names)
    handles: dict[str, Any] = {}
    for layer in panel.layers:
        for colour, table in _coloured(layer, _rows(layer, chosen, panel)):
            label = _filled(layer.label, table) if layer.mark == "discs" else layer.label
            handles.setdefault(_literal(label), _mark(axes, layer, table, colour, flat))
    handles.pop("", None)
    if len(panel.axes) == 3:
        sides = np.ptp([axes.get_xlim(), axes.get_ylim(), axes.get_zlim()], axis=1)
        axes.set_box_aspect(np.maximum(sides, sides.max() / 2.5))  # a thinner side has no room for its ticks
        axes.view_init(22, -122)
        for direction in (axes.xaxis, axes.yaxis, axes.zaxis):
            direction.set_pane_color("#fafbfc")
            direction.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))
    else:
        axes.autoscale_view()
        axes.grid(not any(layer.mark == "segments" for layer in panel.layers))
        if panel.to_scale:
            axes.set_aspect("equal", "datalim")
    for letter, axis in zip("xyz", panel.axes, strict=False):
        _set_axis(axes, letter, axis)
    axes.set_title(_literal(panel.title))
    return handles


def _filled(text: str, table: Frame) -> str:
    """With the values of the table's first row."""
    digits: dict[str, Any] = {"precision": 3, "fractional": False, "trim": "-"}
    return re.sub(r"{(\w+)}", lambda name: np.format_float_positional(float(table[name[1]][0]), **digits), text)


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
    if axis.whole:
        own.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5]))
    if axis.limits:
        axes.set(**{f"{letter}lim": axis.limits})
    if axis.names:
        own.set_ticks(range(len(axis.names)), [textwrap.fill(_literal(name), 34) for name in axis.names])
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
    """The rows of each colour that has any, background first."""
    if layer.by is None:
        yield from [(layer.colour, table)] * bool(table.size)
        return
    index = np.where(table[layer.by] < 0, 0, 1 + table[layer.by] % len(PALETTE))
    for each in np.unique(index):
        yield (PALE, *PALETTE)[each], table.take(index == each)


def _mark(axes: Any, layer: Layer, table: Frame, colour: str, flat: bool) -> Any:
    values = [table[column] for column in layer.columns]
    if layer.mark == "segments":
        halves = (table.get(f"t{column}", 1) * layer.size / 2 for column in layer.columns)
        ends = [strokes(middle - half, middle + half) for middle, half in zip(values, halves, strict=True)]
        return axes.plot(*ends, color=colour, linewidth=0.2 if colour == PALE else 0.6, solid_capstyle="butt")[0]
    if layer.mark == "bars":
        bars, coordinates = (axes.barh, values[::-1]) if flat else (axes.bar, values)
        return bars(*coordinates, table.get(layer.size, layer.size), table.get(layer.base or "", 0), color=colour)
    if layer.mark == "discs":
        (number,) = table[layer.by or ""]
        level = 3 + 1 / (1 + number)  # the first lies on top
        lettering = {"color": "white", "fontsize": 6, "fontweight": "bold", "ha": "center", "va": "center_baseline"}
        axes.text(*np.ravel(values), number, zorder=level + 1e-6, **lettering)
        return axes.plot(*values, "o", color=colour, markersize=0.7 * layer.size, mec="white", zorder=level)[0]
    if layer.mark != "points":
        return axes.plot(*values, "-" if layer.mark == "line" else "--", color=colour, linewidth=0.8 * layer.size)[0]
    if layer.errors:
        span = [table[column] for column in layer.errors]
        (axes.hlines if flat else axes.vlines)(values[flat], *span, color=colour, linewidth=0.8)
    return axes.plot(*values, "o", color=colour, markersize=0.7 * layer.size, markeredgewidth=0)[0]
