"""A model from elsewhere -> the same files in the output folder."""

import shutil

from emshower.formats.store import atomic
from emshower.stages.job import Job


def run(job: Job) -> None:
    for source, target in zip(job.params["stamps"], job.outputs["model"], strict=True):
        with atomic(target) as partial:
            shutil.copyfile(source, partial)
