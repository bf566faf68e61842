"""The vocabulary of plots and tables. web/charts.js draws it in the browser, and paper.py with matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emshower.plots.colours import BLUE, GREY


class Frame(dict[str, NDArray[Any]]):
    """Columns of numbers. Many layers may share one, and the page then holds it once."""

    def take(self, rows: Any) -> "Frame":
        return Frame({name: column[rows] for name, column in self.items()})

    @property
    def size(self) -> int:
        return len(next(iter(self.values()), ()))


def numbers(**columns: ArrayLike | Sequence[float | None]) -> Frame:
    """A table of floats, in which None is NaN."""
    return Frame({name: np.asarray(column, float) for name, column in columns.items()})


def from_rows(rows: Sequence[Mapping[str, Any]], *names: str) -> Frame:
    return numbers(**{name: [row.get(name) for row in rows] for name in names})


def strokes(start: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
    """One coordinate of separate strokes, as that of a line with a gap after each."""
    return np.column_stack([start, end, np.full(np.shape(start), np.nan)]).ravel()


class Axis(NamedTuple):
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()  # of the values 0, 1, ... from the top; a y axis with names lays bars and errors flat


class Layer(NamedTuple):
    """One kind of mark for each row of a table. `columns` names its coordinates, one for each axis of the panel.

    A segment is `size` long in z and centred on its point; the columns tx and ty give its direction. For a bar,
    `size` is the width, and for the other marks their thickness in points. NaN breaks a line.
    """

    mark: Literal["line", "dashes", "points", "bars", "segments"]
    table: Frame
    columns: tuple[str, ...] = ("x", "y")
    label: str = ""
    colour: str = BLUE
    size: float = 1.5
    by: str | None = None  # a column of whole numbers that picks the colour instead
    errors: tuple[str, str] | None = None  # the columns with the ends of each point's error bar
    within: tuple[str, float, float] | None = None  # only rows with this column from the one to below the other


class Panel(NamedTuple):
    axes: tuple[Axis, ...]  # two, or three for a scene whose last axis points up
    layers: Sequence[Layer]
    title: str = ""
    to_scale: bool = False


class Choice(NamedTuple):
    """The chart shows one option at a time: the rows that have its value in `column`, in tables with that column."""

    column: str
    options: dict[int, str]


class Chart(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    panels: Sequence[Panel]
    across: int = 2  # panels side by side
    choice: Choice | None = None
    footnote: str = ""  # what must stay with the picture when it goes without its caption


class Column(NamedTuple):
    key: str
    label: str
    unit: str = ""
    digits: int = 0
    names: Sequence[str] = ()  # if given, the column holds indices into this list
    error: str | None = None  # the column with its uncertainty


class Listing(NamedTuple):
    """A table for people to read and sort."""

    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    table: Frame


class Section(NamedTuple):
    name: str
    title: str
    items: Sequence[Chart | Listing]
    text: str = ""


def reference_line(x: Sequence[float], y: Sequence[float], label: str = "") -> Layer:
    return Layer("dashes", numbers(x=x, y=y), label=label, colour=GREY, size=1)
