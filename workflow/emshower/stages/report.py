"""The report, and its charts as files."""

import json
import os

from emshower.config import ROOT, flattened, read_yaml
from emshower.plots.description import Section
from emshower.plots.listings import time_listing
from emshower.report.content import displayed, run_page, write_page
from emshower.report.folder import RunFolder
from emshower.report.record import run_times, versions
from emshower.stages.job import Job, note


def report(job: Job, samples: list[str], simulated: list[str]) -> None:
    folder = RunFolder(job.folder)
    page = run_page(folder, job.settings.report)
    if simulated:
        page = page._replace(remarks=[f"Simulated by this run: {', '.join(simulated)}.", *page.remarks])
    variants = [each["folder"] for study in folder.summary["comparisons"].values() for each in study]
    settings = {key: value if isinstance(value, str) else json.dumps(value) for key, value in flattened(job.config)}
    environments = sorted(ROOT.glob("envs/*.yaml")) if "EMSHOWER_PYTHON" in os.environ else []  # which they set
    pins = {f"envs/{path.name}": ", ".join(map(str, read_yaml(path)["dependencies"])) for path in environments}
    made_from = job.provenance.record("report")
    record = {
        "Versions": versions() | pins,
        "Settings": settings,
        "Made from": {"format_version": made_from["format_version"], "seed": made_from["seed"], **made_from["inputs"]},
    }
    times = Section("run", "The run", [time_listing(run_times(folder.path, set(samples), variants))])
    write_page(job.output("page"), page._replace(sections=[*page.sections, times], record=record))


def figures(job: Job) -> None:
    from emshower.plots.paper import draw
    from emshower.report.figures import ENDINGS, brick_charts, run_charts, save_figures

    folder, settings, listing = RunFolder(job.folder), job.settings.report, job.output("folder") / "contents.json"
    charts = [chart for place in displayed(folder, settings)[:1] for chart in brick_charts(folder, place, settings)]
    charts += run_charts(folder, settings)
    for chart in charts:
        note(chart.name)
        save_figures({chart.name: draw(chart)}, listing.parent)
    contents = {
        "files": [listing.name, *(f"{chart.name}.{ending}" for chart in charts for ending in ENDINGS)],
        "captions": {chart.name: chart.caption for chart in charts},
    }
    listing.parent.mkdir(exist_ok=True)
    listing.write_text(json.dumps(contents | job.provenance.record("figures"), indent=1) + "\n")
