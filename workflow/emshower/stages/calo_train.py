"""Train the second step's network on a library."""

from emshower.config import typed
from emshower.data.hits import JoinSettings, JoinTraining
from emshower.formats import store
from emshower.formats.hits.library import read_showers
from emshower.physics.calorimeter.training import train_joiner
from emshower.stages.job import Job


def run(job: Job) -> None:
    section = job.config["calorimeter"]
    settings, joins = typed(JoinTraining, section["train"]), typed(JoinSettings, section["join"])
    joiner = train_joiner(read_showers(job.input("library")), settings, joins, job.params["seed"])
    # The library's checksum identifies it; its folder would only tie a shared model to one machine.
    provenance = job.provenance._replace(inputs={job.input("library").name: store.checksum(job.input("library"))})
    store.save(job.output("model"), "joiner", joiner, provenance)
