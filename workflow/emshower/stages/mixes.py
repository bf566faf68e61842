"""New versions of the models that are trained once, on a mix of simulated bricks."""

from collections.abc import Callable
from pathlib import Path

from emshower.formats import store
from emshower.stages.job import Job, note


def identity(job: Job) -> None:
    from emshower.identity import train_identity

    _train(job, "identity", train_identity)


def network(job: Job) -> None:
    from emshower.network import train_network

    _train(job, "network", train_network)


def _train(job: Job, kind: str, train: Callable[..., object]) -> None:
    model = train(job.settings, Path(job.settings.relative_to or ".").resolve(), note)
    # Checksums identify the libraries; their folder would only tie a shared file to one machine.
    inputs = {"/".join(Path(path).parts[-3:]): checksum for path, checksum in job.provenance.inputs.items()}
    settings = {key: value for key, value in job.config.items() if key != "relative_to"}
    store.save(job.output("model"), kind, model, store.Provenance(settings, job.seed, inputs))
