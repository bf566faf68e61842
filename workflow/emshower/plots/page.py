"""The report as one HTML page. It carries its data in binary and its scripts with it, and draws itself."""

import base64
import importlib.util
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from emshower.plots.bricks import BrickView, display_chart, shower_chart
from emshower.plots.colours import MEANS, PALE, PALETTE
from emshower.plots.description import Chart, Choice, Frame, Listing, Section
from emshower.plots.terms import used_in

WEB = Path(__file__).with_name("web")
SCRIPTS = ("data.js", "charts.js", "pictures.js", "listings.js", "address.js", "display.js", "main.js")


class Page(NamedTuple):
    title: str
    headline: Sequence[tuple[str, str]]  # a figure, and what it is
    remarks: Sequence[str]
    problems: Sequence[str]
    notes: Sequence[str]
    summary: Sequence[Listing]
    views: Mapping[int, BrickView]  # by each brick's place in the run
    films: Chart | None
    sections: Sequence[Section]
    record: Mapping[str, Mapping[str, str]]  # titled lists of names and values
    verdicts: Sequence[str] = ()


def render(page: Page) -> Iterator[str]:
    """The page's text, piece by piece."""
    tables: dict[int, tuple[int, Frame]] = {}
    displays = [
        {
            "place": place,
            **{name: getattr(view, name) for name in ("title", "sample", "brick", "focus", "tracks", "showers")},
            "colourings": {by: display_chart(view, by) for by in ("shower", "truth") if by in view.tracks},
            "closeUp": shower_chart(view),
        }
        for place, view in page.views.items()
    ]
    items = [*page.summary, *filter(None, [page.films]), *(item for each in page.sections for item in each.items)]
    content = _plain({"displays": displays, "items": {item.name: item for item in items}}, tables)
    terms = used_in(json.dumps([content, page.headline, [section.text for section in page.sections]]))
    content["tables"] = [{name: _packed(column) for name, column in table.items()} for _, table in tables.values()]
    content |= {"palette": PALETTE, "pale": PALE, "means": MEANS, "terms": terms}

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("report.html.j2").generate(
        page=page,
        content=content,
        style=_verbatim(WEB / "report.css"),
        plotly=_verbatim(_plotly_script()) if page.views or page.sections else "",
        scripts=[_verbatim(WEB / name) for name in SCRIPTS],
    )


def _verbatim(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))


def _plotly_script() -> Path:
    """The plotly.js that the plotly package ships, found without the cost of importing it."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("the report needs the plotly package")
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def _plain(value: Any, tables: dict[int, tuple[int, Frame]]) -> Any:
    """`value` ready for JSON, with each table replaced by its number in `tables`."""
    if isinstance(value, Frame):
        return tables.setdefault(id(value), (len(tables), value))[0]
    if isinstance(value, Choice):
        return {"column": value.column, "options": list(value.options.items())}  # JavaScript would sort the keys
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item, tables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, tables) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _packed(column: NDArray[Any]) -> tuple[str, str]:
    """The smallest type of JavaScript array that holds the column well enough, and its bytes."""
    largest = np.abs(column[np.isfinite(column)].astype(float)).max(initial=0)
    if column.dtype.kind != "f" and largest < 2**15:
        kind = "int8" if largest < 2**7 else "int16"
    else:
        kind = "float32" if largest < 2**24 else "float64"  # counts and brick numbers stay exact
    return kind, base64.b64encode(column.astype(np.dtype(kind).newbyteorder("<")).tobytes()).decode()
