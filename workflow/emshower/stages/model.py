"""The two models, and the bricks that self-calibration trains them on."""

import shutil
from pathlib import Path

from emshower.data.errors import InputError
from emshower.formats import store
from emshower.formats.library import read_library
from emshower.stages.job import Job, note
from emshower.steps import TYPES, Products


def calibrate(job: Job) -> None:
    from emshower.formats.tracks.native import write_native

    with job.bricks() as bricks:
        # A model refuses bricks far denser than the one that it was calibrated on, but not sparser ones.
        largest = max(range(len(bricks)), key=lambda index: bricks.placement(index).tracks)
        note(f"embedding showers in brick {bricks.placement(largest).number}")
        brick = bricks[largest]
    brick["library"] = read_library(job.input("library"), job.settings.detector.cell)
    for role, examples in zip(("train", "validation"), brick["examples"], strict=True):
        numbered = [example._replace(number=number) for number, example in enumerate(examples)]
        write_native(job.output(role), numbered, job.provenance.attributes("bricks"))


def train_tracks(job: Job) -> None:
    job.save("model", "track_model", _training(job)["track_model"])


def train_showers(job: Job) -> None:
    library, training = read_library(job.input("library"), job.settings.detector.cell), _training(job)
    training["library"] = library
    training["track_model"] = store.load(job.input("partner"), "track_model", TYPES["track_model"])
    job.save("model", "shower_model", training["shower_model"])


def _training(job: Job) -> Products:
    """The labelled bricks of both roles, without those that an earlier step refused."""
    roles: dict[str, list[Products]] = {"train": [], "validation": []}
    for role, found in roles.items():
        for sample in range(len(job.inputs[f"{role}_truth"])):
            with job.bricks(f"{role}_", sample) as bricks:
                found += [bricks[index] for index in range(len(bricks)) if not bricks.refusal(index)]
                if any(brick["truth"] is None for brick in found):
                    source = next(iter(bricks.files["truth"].provenance.inputs))
                    raise InputError(f"{source}: has no truth to train on; give labelled bricks, or leave out --train")
    note(f"learning from {len(roles['train']) + len(roles['validation'])} bricks")
    return Products(job.settings, **roles)


def import_model(job: Job) -> None:
    for source, target in zip(map(Path, job.stamps), job.outputs["model"], strict=True):
        with store.atomic(target) as partial:
            shutil.copyfile(source, partial)
