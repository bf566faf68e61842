"""A run's results -> report.html."""

import json
from pathlib import Path

from emshower.config import flattened
from emshower.plots.description import Section
from emshower.plots.listings import time_listing
from emshower.report.content import run_page, write_page
from emshower.report.folder import ReportSettings, RunFolder
from emshower.report.record import run_times, versions
from emshower.stages.job import Job


def run(job: Job) -> None:
    folder = RunFolder(Path())
    page = run_page(folder, job.section("report", ReportSettings))
    if job.params["simulated"]:
        page = page._replace(remarks=[f"Simulated by this run: {', '.join(job.params['simulated'])}.", *page.remarks])
    variants = [each["folder"] for study in folder.summary["comparisons"].values() for each in study]
    times = time_listing(run_times(folder.path, set(job.params["samples"]), variants))
    settings = {key: value if isinstance(value, str) else json.dumps(value) for key, value in flattened(job.config)}
    made_from = job.provenance.record()
    checksums = {name: value for name, value in made_from["inputs"].items() if Path(name) not in job.inputs["web"]}
    record = {
        "Versions": versions()
        | {f"envs/{name}": ", ".join(map(str, pins)) for name, pins in job.params["pins"].items()},
        "Settings": settings,
        "Made from": {"format_version": made_from["format_version"], "seed": made_from["seed"], **checksums},
    }
    sections = [*page.sections, Section("run", "The run", [times])]
    write_page(job.output("page"), page._replace(sections=sections, record=record))
