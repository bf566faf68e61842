"""Labelled cores -> the models that refine them into showers and measure those."""

from emshower.data.links import Chains, Cores, Scores
from emshower.data.tracks import Truth
from emshower.formats.library import read_library
from emshower.formats.model import save_shower_model
from emshower.formats.store import Reader
from emshower.physics.showers.training import Clustered, train_showers
from emshower.stages.align import aligned_stack
from emshower.stages.job import Job
from emshower.stages.training import examples


def run(job: Job) -> None:
    train, validation = examples(job, ["stack", "alignment", "chains", "scores", "cores"], _clustered)
    # A brick that the track classifier refused has no scores.
    usable = ([brick for brick in part if brick[2] is not None] for part in (train, validation))
    model = train_showers(next(usable), next(usable), read_library(job.input("library")), job.settings)
    save_shower_model(job.output("model"), model, job.provenance)


def _clustered(files: list[Reader], index: int, truth: Truth) -> Clustered:
    stacks, alignments, chains, scores, cores = files
    return (
        aligned_stack(stacks, alignments, index),
        chains.brick(index, "chains", Chains),
        scores.brick(index, "scores", Scores),
        cores.brick(index, "cores", Cores),
        truth,
    )
