"""From features to whole showers, and each input row's score and shower."""

import functools
from pathlib import Path

import numpy as np

from emshower.data.errors import InputError
from emshower.data.models import ShowerModel
from emshower.data.placement import About
from emshower.data.results import Reconstruction, rescaled
from emshower.data.tracks import BACKGROUND, Origins
from emshower.formats.cells import read_contents
from emshower.formats.reco import BrickResult, Remarks, write_reco
from emshower.stages.job import Bricks, Job
from emshower.stages.tiles import merge
from emshower.steps import Products
from emshower.training import use_model

score = cluster = functools.partial(Job.make, final=False)


def showers(job: Job) -> None:
    if job.inputs["tiles"] and (contents := read_contents(job.input("cells"))):
        merge(job, contents)
        return
    with job.bricks() as bricks:
        about: About = bricks.files["stack"].get("about", About)
        placements = [bricks.placement(index) for index in range(len(bricks))]
        origins, models = _origins(job, bricks), bricks.every_model(job.inputs["more"])

        def reconstruct(index: int, brick: Products) -> tuple[Reconstruction, ShowerModel]:
            brick["origins"], model = origins[index], use_model(brick, models)
            return brick["result"], model.showers

        results = job.in_turn(lambda i: bricks.attempt(functools.partial(reconstruct, i), i, final=True), len(bricks))
        # Rows that a quality cut removed belong to no brick, and keep these values.
        score, shower = np.zeros(about.rows, np.float32), np.empty(0, np.int32)
        if len(placements) > 1 or placements[0].scattered is not None or placements[0].tracks != about.rows:
            shower = np.full(about.rows, BACKGROUND, np.int32)
        rows, refusals, verdicts, used, first = [], [], [], [], 0
        for index, (place, made) in enumerate(zip(placements, results, strict=True)):
            brick, found = bricks[index], None if isinstance(made, InputError) else made[0]
            used += [] if isinstance(made, InputError) else [made[1]]
            verdicts.append(found.verdict if found else f"Refused: {made}.")
            refusals.append("" if found else str(made))
            own = found and rescaled(found.showers, job.settings.energy.scale)
            rows.append(BrickResult(place.number, place.tracks, brick["stack"], brick["alignment"], own))
            if found is None:
                score[place.rows] = np.nan
            elif len(shower) == 0:
                score, shower = found.score, found.shower  # the file is one brick: no copy is needed
            else:
                score[place.rows] = found.score
                shower[place.rows] = np.where(found.shower < 0, found.shower, found.shower + first)
                first += len(found.showers.x)
    if all(refusals):
        raise InputError(refusals[0])
    detector = ", ".join(dict.fromkeys(model.assumed.detector for model in used))
    library, aligned = any(model.energy_source == "library" for model in used), [row.alignment.verdict for row in rows]
    remarks = Remarks(
        about.format, about.notes, detector, library, aligned, refusals, verdicts, job.settings.energy.scale
    )
    write_reco(job.output("reco"), {"score": score, "shower": shower}, rows, remarks, job.provenance)


def _origins(job: Job, bricks: Bricks) -> list[Origins | None]:
    """Each brick's known origins: from the user's table, or the true ones in a comparison that asks for them."""
    if not job.stamps:
        truths = (bricks[index].get("truth") for index in range(len(bricks)))
        known = [truth and truth.origins for truth in truths]
        if "truth" in bricks.files and not any(known):
            raise InputError("it has no known origins to start from; give --origins, or leave out the study `origins`")
        return known
    from emshower.formats.origins import origins_of, read_origins

    (table,), numbers = job.stamps, [bricks.placement(index).number for index in range(len(bricks))]
    found = read_origins(Path(table), job.settings.input)
    if None in found and len(numbers) > 1:
        raise InputError(f"{table}: the sample has {len(numbers)} bricks; add a column `brick` to the origins")
    if None not in found and not set(found) & set(numbers):
        raise InputError(f"{table}: none of its bricks is in the sample, whose first is brick {numbers[0]}")
    return [origins_of(found, number) for number in numbers]
