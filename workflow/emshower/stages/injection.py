"""A user's bricks with library showers added -> the efficiency and energy response, against energy and depth."""

import numpy as np

from emshower.api import reconstruct
from emshower.data.detector import Detector
from emshower.data.simulation import InjectSettings
from emshower.formats.library import read_library
from emshower.physics.calibration.injection import inject_showers, injection_table
from emshower.physics.evaluation.figures import tally_brick
from emshower.stages.job import Job, note
from emshower.stages.tables import write_json, write_rows
from emshower.stages.trials import model_of, surveyed_bricks


def run(job: Job) -> None:
    model, settings = model_of(job), job.section("inject", InjectSettings)
    library = read_library(job.input("library"), job.section("detector", Detector).cell)
    tallies = []
    for brick, found, rng in surveyed_bricks(job, model):
        front = float(np.nanmin(found.volume.film_z))
        for copy in inject_showers(brick, library, found.volume, found.response, found.chi2, settings, rng):
            assert copy.truth is not None
            tallies.append(tally_brick(copy.truth, reconstruct(copy, model), front=front))
            note(f"{len(tallies)} copies reconstructed")
    rows = injection_table(tallies, settings)
    write_json(job, "json", {"rows": rows})
    write_rows(job.output("csv"), rows)
