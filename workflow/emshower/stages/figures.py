"""A run's results -> the report's charts as PDF and PNG files, and a list of them with their captions."""

import json
from pathlib import Path

from emshower.plots.paper import draw
from emshower.report.content import displayed
from emshower.report.figures import ENDINGS, brick_charts, run_charts, save_figures
from emshower.report.folder import ReportSettings, RunFolder
from emshower.stages.job import Job, note

CONTENTS = "contents.json"


def run(job: Job) -> None:
    folder, settings = RunFolder(Path()), job.section("report", ReportSettings)
    charts = [chart for place in displayed(folder, settings)[:1] for chart in brick_charts(folder, place, settings)]
    charts += run_charts(folder, settings)
    for chart in charts:
        note(chart.name)
        save_figures({chart.name: draw(chart)}, job.output("folder"))
    contents = {
        "files": [CONTENTS, *(f"{chart.name}.{ending}" for chart in charts for ending in ENDINGS)],
        "captions": {chart.name: chart.caption for chart in charts},
    }
    (job.output("folder") / CONTENTS).write_text(json.dumps(contents | job.provenance.record(), indent=1) + "\n")
