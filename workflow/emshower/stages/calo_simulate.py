"""A simulated calorimeter sample, written as the CSV that a user would bring."""

import numpy as np

from emshower.config import typed
from emshower.data.hits import OverlaySettings
from emshower.formats.hits.library import read_showers
from emshower.formats.hits.results import write_csv
from emshower.physics.calorimeter.overlay import simulate_events
from emshower.stages.job import Job


def run(job: Job) -> None:
    rng = np.random.default_rng([job.params["seed"], *job.wildcards["sample"].encode()])
    settings = typed(OverlaySettings, job.config["calorimeter"]["simulate"])
    hits, particle = simulate_events(read_showers(job.input("library")), settings, rng)
    columns = {name: getattr(hits, name) for name in ("event", "layer", "x", "y", "z", "energy")}
    write_csv(job.output("hits"), {**columns, "particle": particle})
