"""The config of a run with a model that is already trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emshower.config import Config, flattened, merged
from emshower.data.errors import InputError

FILES = ("tracks.h5", "showers.h5")
FIXED = ("detector", "neighbours", "chains", "model", "refine")
RECORDED = (*FIXED, "align", "score", "cluster", "showers")
_FREE = ("refine.enabled",)


def recorded_settings(folder: Path) -> Config:
    from emshower.formats import store

    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder}: not a model, as it has no {name}; give the model/ folder of an earlier run")
    with store.Reader(folder / "showers.h5") as reader:
        provenance = reader.provenance
    partners = [checksum for name, checksum in provenance.inputs.items() if Path(name).name == "tracks.h5"]
    if partners and store.recorded_checksum(folder / "tracks.h5") not in partners:
        raise InputError(f"{folder}: its two files come from different trainings; finish the run that was training it")
    return {section: provenance.settings[section] for section in RECORDED if section in provenance.settings}


def refuse_contradictions(recorded: Config, changes: Mapping[str, Any], folder: Path) -> None:
    """Raise an InputError that names the first of `changes` that would need a new training."""
    trained = dict(flattened(recorded))
    for key, value in flattened(merged({}, changes)):
        if key.partition(".")[0] in FIXED and key not in _FREE and trained.get(key, value) != value:
            raise InputError(
                f"{key}={value} contradicts the model in {folder}, which was trained with {key}={trained[key]}; "
                "leave it out, or train anew by leaving out --model"
            )
