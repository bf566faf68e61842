"""What `injection` and `false_rate` share: a sample's bricks to make copies of, and the model to try them with."""

from collections.abc import Iterator

import numpy as np

from emshower.api import Model
from emshower.data.detector import Detector
from emshower.data.errors import InputError
from emshower.data.settings import Settings
from emshower.data.tracks import Brick
from emshower.formats.model import load_shower_model, load_track_model
from emshower.physics.calibration.survey import Survey, survey, tracks_of
from emshower.physics.tracking.scoring import check_suits
from emshower.stages.align import aligned_stack
from emshower.stages.bricks import opened
from emshower.stages.job import Job, note
from emshower.stages.placement import Placement


def model_of(job: Job) -> Model:
    config = dict.fromkeys(Settings._fields) | job.config
    return Model(load_track_model(job.input("tracks")), load_shower_model(job.input("showers")), config)


def surveyed_bricks(job: Job, model: Model) -> Iterator[tuple[Brick, Survey, np.random.Generator]]:
    """Each aligned brick that the model suits, what it tells about its scanning, and random numbers of its own."""
    refusals = []
    with opened(job, "stack", "alignment") as (stacks, alignments):
        for index in range(len(stacks)):
            stack, number = aligned_stack(stacks, alignments, index), stacks.brick(index, "placement", Placement).number
            note(f"brick {index + 1} of {len(stacks)}")
            try:
                check_suits(model.tracks, stack.geometry)
            except InputError as refusal:
                refusals.append(refusal)
                continue
            found = survey(stack, job.section("detector", Detector).response, job.settings)
            rng = np.random.default_rng([job.config["seed"], index, *job.wildcards["sample"].encode()])
            yield Brick(tracks_of(stack.segments), number=number), found, rng
        if len(refusals) == len(stacks):
            raise refusals[0]
