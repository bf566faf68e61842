"""Cores -> whole showers, and each input row's score and shower."""

from pathlib import Path

import numpy as np

from emshower.data.errors import InputError
from emshower.data.links import Chains, Cores, Scores
from emshower.data.results import Reconstruction
from emshower.data.stack import Alignment, Stack
from emshower.data.tracks import BACKGROUND, Origins
from emshower.formats.model import load_shower_model
from emshower.formats.reco import BrickResult, Remarks, write_reco
from emshower.formats.store import Reader
from emshower.physics.showers.finding import find_showers
from emshower.stages.align import aligned_stack
from emshower.stages.bricks import in_turn, opened
from emshower.stages.job import Job
from emshower.stages.placement import About, Placement


def run(job: Job) -> None:
    model = load_shower_model(job.input("model"))
    with opened(job, "stack", "alignment", "chains", "scores", "cores") as (stacks, alignments, chains, scores, cores):
        about: About = stacks.get("about", About)
        placements = [stacks.brick(index, "placement", Placement) for index in range(len(stacks))]
        refusals = [scores.brick(index, "refusal", str) or "" for index in range(len(stacks))]
        origins = _origins(job, [place.number for place in placements])

        def reconstruct(index: int) -> tuple[BrickResult, Reconstruction | None]:
            own, found = chains.brick(index, "chains", Chains), None
            if not refusals[index]:
                parts = scores.brick(index, "scores", Scores), cores.brick(index, "cores", Cores)
                stack = aligned_stack(stacks, alignments, index)
                found = find_showers(stack, own, *parts, model, job.settings, origins[index])
            geometry, alignment = (
                stacks.brick(index, "stack", Stack).geometry,
                alignments.brick(index, "alignment", Alignment),
            )
            place = placements[index]
            return BrickResult(place.number, place.tracks, geometry, alignment, found and found.showers), found

        # Rows that a quality cut removed belong to no brick, and keep these values.
        score, shower = np.zeros(about.rows, np.float32), np.empty(0, np.int32)
        if len(placements) > 1 or placements[0].scattered is not None or placements[0].tracks != about.rows:
            shower = np.full(about.rows, BACKGROUND, np.int32)
        bricks, first = [], 0
        for place, (brick, found) in zip(placements, in_turn(reconstruct, len(stacks), job.threads), strict=True):
            bricks.append(brick)
            if found is None:
                score[place.rows] = np.nan
            elif len(shower) == 0:
                score, shower = found.score, found.shower  # the file is one brick: no copy is needed
            else:
                score[place.rows] = found.score
                shower[place.rows] = np.where(found.shower < 0, found.shower, found.shower + first)
                first += len(found.showers.x)

    verdicts = [brick.alignment.verdict for brick in bricks]
    remarks = Remarks(
        about.format, about.notes, job.config["detector"]["name"], model.energy_source == "library", verdicts, refusals
    )
    write_reco(job.output("reco"), {"score": score, "shower": shower}, bricks, remarks, job.provenance)


def _origins(job: Job, numbers: list[int]) -> list[Origins | None]:
    """Each brick's known origins: from the user's table, or the true ones in a comparison that asks for them."""
    if job.params["stamps"]:
        from emshower.formats.origins import origins_of, read_origins

        (table,) = job.params["stamps"]
        found = read_origins(Path(table))
        if None in found and len(numbers) > 1:
            raise InputError(f"{table}: the sample has {len(numbers)} bricks; add a column `brick` to the origins")
        if None not in found and not set(found) & set(numbers):
            raise InputError(f"{table}: none of its bricks is in the sample, whose first is brick {numbers[0]}")
        return [origins_of(found, number) for number in numbers]
    if job.inputs["truth"]:
        with Reader(job.input("truth"), "truth") as reader:
            return [reader.get(f"bricks/{index}/truth/origins", Origins) for index in range(len(numbers))]
    return [None] * len(numbers)
