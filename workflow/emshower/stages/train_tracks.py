"""Labelled features -> the track classifier."""

from emshower.data.links import Features
from emshower.formats.model import save_track_model
from emshower.physics.tracking.scoring import train_tracks
from emshower.stages.job import Job
from emshower.stages.training import examples


def run(job: Job) -> None:
    bricks = examples(job, ["features"], lambda files, i, truth: (files[0].brick(i, "features", Features), truth))
    model = train_tracks(*bricks, job.settings.model, job.config["seed"])
    save_track_model(job.output("model"), model, job.provenance)
