"""The two models, and the bricks that self-calibration trains them on."""

import shutil
from pathlib import Path

import msgspec

from emshower.data.errors import InputError
from emshower.formats import store
from emshower.model import read_more
from emshower.stages.job import Job, note
from emshower.steps import TYPES, Products
from emshower.training import further_models


def calibrate(job: Job) -> None:
    from emshower.formats.tracks.native import write_native

    with job.bricks() as bricks:
        # A model refuses bricks far denser than the one that it was calibrated on, but not sparser ones.
        usable = (index for index in range(len(bricks)) if not bricks.refusal(index))
        largest = max(usable, key=lambda index: bricks.placement(index).tracks)
        note(f"embedding showers in brick {bricks.placement(largest).number}")
        brick = bricks[largest]
    brick["assumed"] = Products(job.settings, train=[brick])["assumed"]
    job.save("assumed", "assumed", brick["assumed"])
    for role, examples in zip(("train", "validation"), brick["examples"], strict=True):
        numbered = [example._replace(number=number) for number, example in enumerate(examples)]
        write_native(job.output(role), numbered, job.provenance.attributes("bricks"))


def recalibrate(job: Job) -> None:
    with job.bricks() as bricks:
        usable = (bricks[index] for index in range(len(bricks)) if not bricks.refusal(index))
        models = further_models(usable, bricks.every_model([]))
    note(f"{len(models)} further model(s)")
    job.save("more", "more_models", models)


def collect_models(job: Job) -> None:
    job.save("more", "more_models", read_more(job.inputs["more"]))


def train_tracks(job: Job) -> None:
    job.save("model", "track_model", _training(job)["track_model"])


def train_showers(job: Job) -> None:
    training = _training(job)
    training["track_model"] = store.load(job.input("partner"), "track_model", TYPES["track_model"])
    if job.inputs["assumed"]:
        training["assumed"] = store.load(job.input("assumed"), "assumed", TYPES["assumed"])
    model = training["shower_model"]
    # The model records the preset that was chosen for it, and the user's own library by the name that they gave.
    chosen = {"detector": msgspec.to_builtins(training["detector"])} if model.assumed.guessed else {}
    store.save(job.output("model"), "shower_model", model, job.provenance._replace(settings=job.config | chosen))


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
    given = {Path(source).name: Path(source) for source in job.stamps}
    for target in job.outputs["model"]:
        if target.name not in given:
            store.save(target, "more_models", [], job.provenance)
            continue
        with store.atomic(target) as partial:
            shutil.copyfile(given[target.name], partial)
