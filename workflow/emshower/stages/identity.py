"""New classifiers of what started a shower."""

from pathlib import Path

from emshower.formats import store
from emshower.identity import train_identity
from emshower.stages.job import Job, note


def identity(job: Job) -> None:
    start = Path(job.settings.relative_to or ".").resolve()
    model = train_identity(job.settings, start, note)
    # Checksums identify the libraries; their folder would only tie a shared file to one machine.
    inputs = {"/".join(Path(path).parts[-3:]): checksum for path, checksum in job.provenance.inputs.items()}
    settings = {key: value for key, value in job.config.items() if key != "relative_to"}
    store.save(job.output("model"), "identity", model, store.Provenance(settings, job.seed, inputs))
