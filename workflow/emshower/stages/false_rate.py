"""A user's bricks with their films shuffled -> how many showers are found by chance."""

from emshower.api import reconstruct
from emshower.data.simulation import InjectSettings
from emshower.physics.calibration.injection import chance_rate, shuffle_films
from emshower.stages.job import Job
from emshower.stages.tables import write_json
from emshower.stages.trials import model_of, surveyed_bricks


def run(job: Job) -> None:
    model = model_of(job)
    counts = [
        len(reconstruct(shuffle_films(brick, found.volume, rng), model).showers.x)
        for brick, found, rng in surveyed_bricks(job, model)
        for _ in range(job.section("inject", InjectSettings).shuffles)
    ]
    write_json(job, "json", chance_rate(counts))
