"""The format version of each kind of stored file, and the migrations that bring an older one up to it.

A migration changes plain values as they are read: dictionaries, lists, arrays and scalars. The file stays as it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from emshower.data.errors import InputError

# The order in which the fields of models were written. Later files record their own.
FIELDS_OF_VERSION_1 = """
    forest seeds pairs calibration cut pitch density leftover confidence electron profile acceptance energy core_energy
    energy_source feature threshold leaf linear names importance booster tracks low high features weights biases slope
    offset variance leakage efficiency
"""

_FEATURE_WORDS = {
    "tracklet_place": "track_position",
    "tracklet_": "track_",
    "evidence": "log_likelihood_ratio",
    "room_before": "films_upstream",
    "room_after": "films_downstream",
    "remoteness": "axis_distance",
}


def _feature_names(model: dict[str, Any]) -> None:
    for forest in (part for part in model.values() if isinstance(part, dict) and "names" in part):
        for old, new in _FEATURE_WORDS.items():
            forest["names"] = [name.replace(old, new) for name in forest["names"]]


def _track_model(model: dict[str, Any]) -> None:
    """Version 1 recorded neither films nor muons, so such a model is refused for neither."""
    _feature_names(model)
    known = {"pitch": model.pop("pitch"), "density": model.pop("density")}
    known["has_chi2"] = "chi2" in model["forest"]["names"]
    model["least"], model["most"] = known | {"films": 1, "muons": 0.0}, known | {"films": 2**15, "muons": float("inf")}


def _shower_model(model: dict[str, Any]) -> None:
    _feature_names(model)
    # Only the library could give this table, and without it the check of the detector cannot tell.
    empty = np.empty((0, 0, 0), np.float32)
    model["profile"]["development"] = {"ratio": np.empty(0), "tracks": empty, "log_lever": empty}
    if not len(model["electron"]["booster"]):  # it saw one kind of particle at most, so it can tell nothing
        model["electron"]["leaf"] = 0 * model["electron"]["leaf"]


def _base_tracks(stack: dict[str, Any]) -> None:
    stack["base_tracks"] = stack.pop("segments")


def _summary_2(summary: dict[str, Any]) -> None:
    work = {name: f"work/{{sample}}/{name}.h5" for name in ("stack", "truth", "events", "trees", "particles")}
    summary["inherited"] = []
    summary["files"] = {
        **work,
        "reco": "reco/{sample}.h5",
        "evaluation": "evaluation.json",
        "clusterings": "work/clusterings.h5",
    }


# For each kind, the steps from version 1 to 2, from 2 to 3 and so on. A kind that is not listed is at version 1.
# None stands for an intermediate that is simply made again.
MIGRATIONS: dict[str, list[Callable[[Any], None] | None]] = {
    "track_model": [_track_model],
    "shower_model": [_shower_model],
    "stack": [_base_tracks],
    "summary": [_summary_2],
    "links": [None],
    "chains": [None],
    "features": [None],
}


def current(kind: str) -> int:
    return 1 + len(MIGRATIONS.get(kind, ()))


def migrations(path: object, kind: str, version: Any) -> list[Callable[[Any], None]]:
    """What to apply, in order, to the value of this kind in a file of this version."""
    if version not in range(1, current(kind) + 1):
        raise InputError(
            f"{path}: has format version {version}, and {current(kind)} is the newest known; upgrade emshower"
        )
    needed = MIGRATIONS.get(kind, [])[int(version) - 1 :]
    if None in needed:
        raise InputError(f"{path}: is an intermediate file of an earlier version; repeat the run with `-- --forceall`")
    return list(filter(None, needed))
