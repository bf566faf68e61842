"""What the report of a run, and the page of a single brick, are made of."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.results import candidates
from emshower.formats import store
from emshower.plots import listings
from emshower.plots.bricks import BrickView, film_chart
from emshower.plots.description import Chart
from emshower.plots.page import Page, render
from emshower.report.folder import RunFolder
from emshower.report.sections import sections
from emshower.report.summary_text import assumptions, input_notes, left_out, verdicts
from emshower.settings import ReportSettings


def write_page(path: Path, page: Page) -> None:
    with store.atomic(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(render(page))


def displayed(run: RunFolder, settings: ReportSettings) -> list[int]:
    """The places of the bricks that the display holds: all, or as many as fit, evenly spread over the run."""
    places = np.array([place for place, brick in enumerate(run.bricks) if not brick["refused"]], int)
    for count in range(min(len(places), settings.bricks), 0, -1):
        chosen = places[np.arange(count) * len(places) // count].tolist()
        if count == 1 or sum(run.bricks[place]["showers"] for place in chosen) <= settings.showers:
            return list(chosen)
    return []


def run_page(run: RunFolder, settings: ReportSettings) -> Page:
    places = displayed(run, settings)
    most = min(settings.brick_tracks, settings.tracks // max(len(places), 1))
    page = _page(run, list(range(len(run.bricks))), settings)
    if len(places) < (done := sum(not brick["refused"] for brick in run.bricks)):
        sampled = f"Sampled: the event display holds {len(places)} of the {done:,} bricks; emshower show opens any."
        page = page._replace(remarks=[*page.remarks, sampled])
    views = {place: run.view(place, most, settings.showers) for place in places}
    return page._replace(views=views, sections=sections(run, settings))


def brick_page(run: RunFolder, place: int, view: BrickView, settings: ReportSettings) -> Page:
    return _page(run, [place], settings)._replace(title=view.title, views={place: view})


def films_of(run: RunFolder, places: list[int], most_rows: int) -> Chart:
    _, films = run.tables
    films = films.take(np.isin(films["place"], places))
    held = [place for place in places if films.size <= most_rows or place < max(films["place"][most_rows], 1)]
    chart = film_chart(films.take(np.isin(films["place"], held)), {place: run.title(place) for place in held})
    if len(held) < len(places):
        return chart._replace(caption=f"{chart.caption} Sampled: the first {len(held):,} bricks; films.csv has all.")
    return chart


def _page(run: RunFolder, places: list[int], settings: ReportSettings) -> Page:
    """The summary and the films of some bricks."""
    summary, bricks = run.summary, [run.bricks[place] for place in places]
    problems, notes = left_out(summary), input_notes(summary)
    page = Page("emshower report", list(_headline(summary, bricks)), [], problems, notes, [], {}, None, [], {})
    if not bricks:
        return page
    showers, _ = run.tables
    showers = showers.take(np.isin(showers["place"], places))
    tables, electrons = [listings.brick_listing(bricks, places)], int(candidates(showers).sum()) if showers.size else 0
    if showers.size:
        tables.insert(0, listings.shower_listing(showers, list(run.first_place), settings.rows))
    return page._replace(
        headline=[(f"{electrons:,}", f"electron candidate{'s' * (electrons != 1)}"), *page.headline],
        verdicts=verdicts(bricks),
        remarks=assumptions(summary),
        summary=tables,
        films=films_of(run, places, settings.rows),
    )


def _headline(summary: dict[str, Any], bricks: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    def counts(rows: list[dict[str, Any]], *nouns: str) -> Iterator[tuple[str, str]]:
        for noun in nouns:
            total = sum(row.get(f"{noun}s", 1) for row in rows)
            yield f"{total:,}", noun if total == 1 else f"{noun}s"

    if bricks:
        yield from counts([brick for brick in bricks if not brick["refused"]], "shower", "brick", "track")
        yield summary["detector"], "detector assumed"
    if len(bricks) == len(summary["bricks"]):
        if "found" in (figures := summary["evaluation"]):
            yield f"{100 * figures['found']:.1f} %", f"of {figures['showers']:,} true showers found"
        for value, noun in counts(list(summary["calorimeter"].values()), "event", "cluster"):
            if summary["calorimeter"]:
                yield value, f"calorimeter {noun}"
