"""What the report of a run, and the page of a single brick, are made of."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.models import Trained
from emshower.data.results import candidates
from emshower.formats import store
from emshower.plots import calorimeter, comparisons, findings, injection, listings, quality
from emshower.plots.bricks import BrickView, film_chart
from emshower.plots.description import Chart, Column, Frame, Listing, Section
from emshower.plots.page import Page, render
from emshower.report.events import event_view
from emshower.report.folder import RunFolder
from emshower.report.spectrum import peak_of
from emshower.report.summary_text import assumptions, energy_remarks, false_electrons, left_out, verdicts
from emshower.settings import ReportSettings

MOST_CLASSIFIERS = 4
MOST_SPECTRA = 50  # samples with one of their own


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
    problems = left_out(summary)
    notes = [f"{sample}: {note}" for sample, own in summary["notes"].items() for note in own]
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


def sections(run: RunFolder, settings: ReportSettings) -> list[Section]:
    """Everything that concerns the run as a whole."""
    models = run.models(MOST_CLASSIFIERS)
    energies = " ".join(energy_remarks(run.summary, run.tables[0])).replace("+-", "±") if run.bricks else ""
    found = [
        Section("results", "Results", list(_results(run)), energies, leads=True),
        Section("truth", "Against the truth", list(_truth(run))),
        Section("validation", "Validation bricks", list(_validation(run, models)), _validation_text(run.summary)),
        Section("classifier", "Classifier", list(_classifier(models))),
        Section("comparisons", "Comparisons", list(_comparisons(run))),
        Section("measured", "Injection and shuffling", list(_measured(run))),
        Section("calorimeter", "Calorimeter", list(_calorimeter(run, settings))),
    ]
    return [section for section in found if section.items]


def _results(run: RunFolder) -> Iterator[Chart]:
    showers, _ = run.tables
    if not showers.size:
        return

    def spectrum(name: str, own: Frame, beams: set[float | None]) -> findings.Spectrum:
        peak = peak_of(own)
        title = f"{name}: {peak}".replace("+-", "±") if peak else f"{name}: too few showers for a peak"
        return findings.Spectrum(
            title, own, peak and (peak.energy, peak.width), beams.pop() if len(beams) == 1 else None
        )

    samples = list(run.first_place)
    beams = [run.summary["spectra"].get(sample, {}).get("beam") for sample in samples]
    if (showers["energy"] > 0).any():
        each = [
            spectrum(sample, showers.take(showers["sample"] == number), {beams[number]})
            for number, sample in enumerate(samples[:MOST_SPECTRA])
        ]
        chart = findings.spectrum_chart([spectrum("all samples", showers, set(beams)), *each] if each[1:] else each)
        notes = [f"Sampled: the first {MOST_SPECTRA} samples have their own."] * (len(samples) > MOST_SPECTRA)
        if unknown := np.count_nonzero(~(showers["energy"] > 0)):
            notes.append(f"{unknown:,} showers have no energy; the verdict says why.")
        yield chart._replace(footnote=" ".join(notes))
    yield findings.cause_chart(showers)
    yield findings.map_chart(showers, samples)


def _validation(run: RunFolder, models: Mapping[str, Trained]) -> Iterator[Chart | Listing]:
    checked = {name: model.showers.validation for name, model in models.items() if model.showers.validation}
    if run.summary["evaluation"] or not checked:
        return
    yield listings.validation_listing({name: each.figures for name, each in checked.items()})
    if curves := {f"validation bricks of {name}": each.curves for name, each in checked.items() if each.curves}:
        yield quality.classifier_chart(curves, "validation")


def _validation_text(summary: Mapping[str, Any]) -> str:
    source = (
        "simulated showers laid into your own background" if summary["calibrated_on"] else "of the model's training"
    )
    return f"Your bricks have no truth, so these figures are from the validation bricks, which are {source}."


def _truth(run: RunFolder) -> Iterator[Chart | Listing]:
    if not run.summary["evaluation"]:
        return
    evaluation = store.read_json(run.file("evaluation"), "evaluation")
    yield listings.merit_listing(evaluation["overall"], evaluation["bricks"])
    if evaluation["curves"]:
        yield quality.classifier_chart({"test bricks": evaluation["curves"]})
    if evaluation["efficiencies"]:
        yield quality.efficiency_chart(evaluation["efficiencies"])
        yield from quality.resolution_charts(evaluation["showers"], evaluation["efficiencies"])


def _classifier(models: Mapping[str, Trained]) -> Iterator[Chart]:
    if models:
        yield quality.importance_chart(
            {f"Track classifier in {name}": each.tracks.forest for name, each in models.items()}
        )


def _comparisons(run: RunFolder) -> Iterator[Chart | Listing]:
    if run.bricks and comparisons.PICTURED & run.summary["comparisons"].keys():
        yield comparisons.clusterings_chart(store.load(run.file("clusterings"), "clusterings", comparisons.Clusterings))
    for study, variants in run.summary["comparisons"].items():
        yield listings.comparison_listing(study, variants)
        if any("found" in variant["figures"] for variant in variants):
            yield comparisons.comparison_chart(study, variants)


def _measured(run: RunFolder) -> Iterator[Chart | Listing]:
    injected = {sample: each["rows"] for sample, each in run.summary["injection"].items()}
    if injected:
        yield listings.injection_listing(injected)
        yield injection.injection_chart(injected)
    events = {sample: each.get("events", {}) for sample, each in run.summary["injection"].items()}
    if events := {sample: table for sample, table in events.items() if table.get("rows") or table.get("others")}:
        yield listings.injected_event_listing(events)
    if electrons := {sample: table["rows"] for sample, table in events.items() if table["rows"]}:
        yield injection.injected_event_chart(electrons)
    if run.summary["false_rate"]:
        yield listings.shuffle_listing(run.summary["false_rate"])
    if rates := false_electrons(run.summary):
        yield listings.false_electron_listing(rates)


def _calorimeter(run: RunFolder, settings: ReportSettings) -> Iterator[Chart | Listing]:
    figures = run.summary["calorimeter"]
    if not figures:
        return
    labelled = {sample: each for sample, each in figures.items() if each.get("scan")}
    columns = [Column("events", "Events"), Column("hits", "Hits"), Column("clusters", "Clusters")]
    if labelled:
        columns += [Column("efficiency", "Efficiency", digits=3), Column("purity", "Purity", digits=3)]
        columns.append(Column("f1", "F1", digits=3, error="f1_error"))
    yield listings.sample_listing("hits", "Calorimeter samples", "calorimeter/ has every cluster.", figures, *columns)
    yield calorimeter.event_chart(event_view(run, settings.hits))
    if labelled:
        yield calorimeter.scan_chart(labelled)
