"""The vocabulary of plots and tables. web/charts.js draws it in the browser, and paper.py with matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emshower.plots.colours import GREY, PLAIN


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


def stacked(column: str, tables: Sequence[Frame]) -> Frame:
    """One table below the other, with each row's place among them in `column`."""
    joined = Frame({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})
    return Frame(joined, **{column: np.repeat(np.arange(len(tables)), [table.size for table in tables])})


def matched(group: NDArray[Any], reference: NDArray[Any]) -> NDArray[np.int64]:
    """Number the groups anew, so that each has the colour of the group of `reference` that it shares most rows with.

    No two get the same number, and negative ones stay.
    """
    both = (group >= 0) & (reference >= 0)
    pairs, shared = np.unique([group[both], reference[both]], axis=1, return_counts=True)
    number, taken = reference.max(initial=0) + 1 + np.arange(group.max(initial=0) + 1), set()
    done = np.zeros(len(number), bool)
    for own, other in pairs.T[np.argsort(-shared, kind="stable")].tolist():
        if not done[own] and other not in taken:
            number[own], done[own] = other, True
            taken.add(other)
    return np.where(group < 0, group, number[np.maximum(group, 0)])


def strokes(start: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
    """One coordinate of separate strokes, as that of a line with a gap after each."""
    return np.column_stack([start, end, np.full(np.shape(start), np.nan)]).ravel()


class Axis(NamedTuple):
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()  # of the values 0, 1, ... from the top; a y axis with names lays bars and errors flat
    whole: bool = False  # it counts, so its ticks are whole numbers


class Layer(NamedTuple):
    """One kind of mark for each row of a table. `columns` names its coordinates, one for each axis of the panel.

    A segment is `size` long in z and centred on its point; the columns tx and ty give its direction. For a bar,
    `size` is the width or the column that holds it, and for the other marks their thickness in points. NaN breaks a
    line. A disc shows its value of `by`, and no two may have one colour. In `hover`, and in the label of discs,
    `{name}` stands for a column's value.
    """

    mark: Literal["line", "dashes", "points", "bars", "segments", "discs"]
    table: Frame
    columns: tuple[str, ...] = ("x", "y")
    label: str = ""
    colour: str = PLAIN
    size: Any = 1.5
    by: str | None = None  # a column of whole numbers that picks the colour instead
    errors: tuple[str, str] | None = None  # the columns with the ends of each point's error bar
    within: tuple[str, float, float] | None = None  # only rows with this column from the one to below the other
    base: str | None = None  # the column with the height that each bar stands on
    hover: str = ""  # what the page says of a row under the pointer
    samples: Sequence[str] = ()  # the names that `{sample}` picks from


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
    leads: bool = False  # it comes before the event display


def reference_line(x: Sequence[float], y: Sequence[float], label: str = "") -> Layer:
    return Layer("dashes", numbers(x=x, y=y), label=label, colour=GREY, size=1)
