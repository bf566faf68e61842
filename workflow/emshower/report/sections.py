"""The sections of the report that concern a run as a whole."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from emshower.data.models import Trained
from emshower.formats import store
from emshower.plots import calorimeter, comparisons, findings, injection, listings, quality
from emshower.plots.description import Chart, Column, Frame, Listing, Section
from emshower.report.events import event_view
from emshower.report.folder import RunFolder
from emshower.report.spectrum import peak_of
from emshower.report.summary_text import energy_remarks, false_electrons
from emshower.settings import ReportSettings

MOST_CLASSIFIERS = 4
MOST_SPECTRA = 50  # samples with one of their own


def sections(run: RunFolder, settings: ReportSettings) -> list[Section]:
    """Those that have something to show."""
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
    text = "Your bricks have no truth, so these figures are from bricks that the model's training held out."
    return text + " They are simulated showers, laid into your own background." * bool(summary["calibrated_on"])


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
    forests, trainings = {}, {}
    for name, (tracks, showers) in models.items():
        if tracks.network:
            trainings[f"Recurrent network in {name}"] = tracks.network.curves[-1]
        else:
            forests[f"Track classifier in {name}"] = tracks.forest
        if showers.network:
            trainings["Message passing, on simulation"], *adaptations = showers.network.curves
            trainings |= {f"Message passing, adapted in {name}": curves for curves in adaptations}
    if forests:
        yield quality.importance_chart(forests)
    if trainings:
        yield quality.training_chart(trainings)


def _comparisons(run: RunFolder) -> Iterator[Chart | Listing]:
    pictured = run.bricks and comparisons.PICTURED & run.summary["comparisons"].keys()
    if pictured and (found := store.load(run.file("clusterings"), "clusterings", comparisons.Clusterings)):
        yield comparisons.clusterings_chart(found)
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
