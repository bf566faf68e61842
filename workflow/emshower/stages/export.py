"""A sample and its results -> a file in another format."""

from pathlib import Path

from emshower.data.reading import InputSettings
from emshower.formats.export import export
from emshower.formats.reco import read_reco
from emshower.formats.tracks import read_sample
from emshower.stages.job import Job


def run(job: Job) -> None:
    sample = read_sample(Path(job.params["source"]), job.section("input", InputSettings), job.settings.limits)
    tracks, showers = read_reco(job.input("reco"), "tracks", "showers")
    export(job.wildcards["kind"], job.output("table"), sample, tracks, showers, job.provenance.record())
