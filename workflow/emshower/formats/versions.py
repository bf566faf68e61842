"""The format version of each kind of stored file, and the migrations that bring an older one up to it.

A migration changes plain values as they are read: dictionaries, lists, arrays and scalars. The file stays as it is.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from emshower.data.alignment import FILM_COLUMNS, unmeasured
from emshower.data.errors import InputError
from emshower.data.library import unrelated
from emshower.data.models import EnergyModel, Form
from emshower.data.tracks import MUON
from emshower.settings.detector import Cell
from emshower.sources import RESOURCES

Values = dict[str, Any]
Step = dict[str, Callable[[Values, Values], None]]  # each takes a value, and the settings that its file records

# The order in which the fields of models were written. Later files record their own.
FIELDS_OF_VERSION_1 = """
    forest seeds pairs calibration cut pitch density leftover confidence electron profile acceptance energy core_energy
    energy_source feature threshold leaf linear names importance booster tracks low high features weights biases slope
    offset variance leakage efficiency
"""

# Its trees learnt against this one mean shower, whatever the detector and the size.
_FORM_OF_VERSION_1 = (0.25, 0.113, 0.7, 0.012, 0.0, 0.35, 0.0, 0.243, 0.003, 0.025, 25.0, 2.0)

_NO_VERDICT = "The version that made this result gave no verdict; run it again for one."
_FEATURE_WORDS = {
    "tracklet_place": "track_position",
    "tracklet_": "track_",
    "evidence": "log_likelihood_ratio",
    "room_before": "films_upstream",
    "room_after": "films_downstream",
    "remoteness": "axis_distance",
}


class Bundled(NamedTuple):
    """Stands for the value of a bundled file, where an older file lacks one."""

    path: Path
    kind: str


def _feature_names(model: Values) -> None:
    for forest in (part for part in model.values() if isinstance(part, dict) and "names" in part):
        for old, new in _FEATURE_WORDS.items():
            forest["names"] = [name.replace(old, new) for name in forest["names"]]


def _track_model(model: Values, _: Values) -> None:
    """Version 1 recorded neither films nor muons, so such a model is refused for neither."""
    _feature_names(model)
    known = {"pitch": model.pop("pitch"), "density": model.pop("density")}
    known["has_chi2"] = "chi2" in model["forest"]["names"]
    model["least"] = known | {"films": 1, "area": 0.0, "muons": 0.0}
    model["most"] = known | {"films": 2**15, "area": math.inf, "muons": math.inf}


def _shower_model(model: Values, settings: Values) -> None:
    _feature_names(model)
    detector = settings["detector"]
    pitch = msgspec.convert(detector["cell"], Cell).pitch()
    model["assumed"] = {"detector": detector["name"], "pitch": pitch, "guessed": False, "learnt_ratio": math.nan}
    # Only the library could give this table, and without it the check of the detector cannot tell.
    empty = np.empty((0, 0, 0), np.float32)
    model["profile"]["development"] = {"ratio": np.empty(0), "tracks": empty, "log_lever": empty}
    profile = model["profile"]
    whole = {name: profile.pop(name) for name in ("tracks", "variance", "leakage")}
    whole["tracks"] = np.diff(whole["tracks"], axis=0, prepend=0)
    profile.update(angle=profile.pop("acceptance"), whole=whole, core=whole, efficiency_loss=0.0)
    profile.update(core_radius=0.0, core_hole=0.0)  # an empty core gets no weight
    for name in ("energy", "core_energy"):
        model[name].update(core_offset=0.0, **EnergyModel._field_defaults)
    unknown = whole | {"variance": np.full_like(whole["variance"], np.inf)}
    model["tube"] = {"counts": unknown, "offset": 0.0}
    reference = dict(zip(Form._fields, _FORM_OF_VERSION_1, strict=True))
    model["shape"] = {"size": np.ones(1), "forms": np.array([_FORM_OF_VERSION_1]), "reference": reference}
    model["identity"] = Bundled(RESOURCES / "identity.h5", "identity")
    if not len(model["electron"]["booster"]):  # it saw one kind of particle at most, so it can tell nothing
        model["electron"]["leaf"] = 0 * model["electron"]["leaf"]


def _settings(settings: Values, _: Values) -> None:
    """A model records every key. Those that stood at the defaults of a narrower alignment take today's."""
    settings.setdefault("refine", {})["kind"] = "trees"  # its other parts were fitted without a network
    for key, default in {"max_shift": 200, "max_rotation": 0.003, "min_matches": 30}.items():
        if settings.get("align", {}).get(key) == default:
            del settings["align"][key]
    if settings.get("detector", {}).get("muon_library") == "snd_muons.h5":  # what is not recorded would be OPERA's
        settings["detector"] = {"event_library": "snd_events.h5", "electron_energy": 50} | settings["detector"]


def _library(library: Values, _: Values) -> None:
    """Version 1 gave a muon's showers the code 0 and only a depth. They start on the muon's nearest track."""
    pdg, offsets, index = library["pdg"], library["offsets"], np.arange(len(library["pdg"]))
    fired = np.maximum.accumulate(np.where(pdg != 0, index, 0))
    follows = (pdg == 0) & (abs(pdg[fired]) == MUON)
    library.update(unrelated(len(pdg)), follows=follows, pdg=np.where(follows, MUON, pdg).astype(np.int32))
    library["vertex_tracks"][follows] = 1
    muon, z = fired[follows], -library["depth"][follows]
    row = offsets[muon] + np.clip(np.rint(z / library["pitch"]), 0, np.diff(offsets)[muon] - 1).astype(np.int64)
    for name in "xy":
        lever = z - library["pitch"] * library["layer"][row]
        library[f"start_{name}"][follows] = library[name][row] + library[f"t{name}"][row] * lever


def _stack(stack: Values, _: Values) -> None:
    stack.update(base_tracks=stack.pop("segments"), beam=1, detector="")


def _bricks(columns: Values, _: Values) -> None:
    columns["beam"] = np.ones(len(columns["brick"]), np.int64)


def _films(columns: Values, _: Values) -> None:
    blank = unmeasured(len(columns["film"]), "")
    columns["plate"] = np.full(len(columns["film"]), -1)
    columns.update({name: getattr(blank, name) for name in FILM_COLUMNS if name not in columns})


def _showers(columns: Values, _: Values) -> None:
    """Version 1 weighed only an electron against a photon, and counted no vertex's tracks."""
    if "x" in columns:
        count = len(columns["x"])
        columns.update({name: np.zeros(count, bool) for name in ("incoming", "beyond_library")})
        columns.update({f"{name}_probability": np.full(count, np.nan) for name in ("hadron", "muon")})
        columns.update(
            photon_probability=1 - columns["electron_probability"], vertex_tracks=np.full(count, -1, np.int32)
        )


def _remarks(remarks: Values, _: Values) -> None:
    remarks.update(verdicts=[_NO_VERDICT] * len(remarks["refusals"]), energy_scale=1.0)


def _summary(summary: Values, _: Values) -> None:
    work = {name: f"work/{{sample}}/{name}.h5" for name in ("stack", "truth", "events", "trees", "particles")}
    summary.update(inherited=[], spectra={}, bricks=[brick | {"verdict": _NO_VERDICT} for brick in summary["bricks"]])
    summary["files"] = {
        **work,
        "reco": "reco/{sample}.h5",
        "evaluation": "evaluation.json",
        "clusterings": "work/clusterings.h5",
    }


# For each kind, the steps from version 1 to 2, from 2 to 3 and so on, each by the name of the value that it changes.
# A kind that is not listed is at version 1. None stands for an intermediate that is simply made again.
MIGRATIONS: dict[str, list[Step | None]] = {
    "track_model": [{"track_model": _track_model}],
    "shower_model": [{"shower_model": _shower_model, "settings": _settings}],
    "library": [{"library": _library}],
    "stack": [{"stack": _stack}],
    "reco": [{"bricks": _bricks, "films": _films, "showers": _showers, "remarks": _remarks}],
    "summary": [{"summary": _summary}],
    **{kind: [None] for kind in ("alignment", "links", "chains", "features")},
}


def current(kind: str) -> int:
    return 1 + len(MIGRATIONS.get(kind, ()))


def migrations(path: object, kind: str, version: Any) -> list[Step]:
    """What to apply, in order, to a file of this kind and version."""
    if version not in range(1, current(kind) + 1):
        raise InputError(
            f"{path}: has format version {version}, and {current(kind)} is the newest known; upgrade emshower"
        )
    needed = MIGRATIONS.get(kind, [])[int(version) - 1 :]
    if None in needed:
        raise InputError(f"{path}: is an intermediate file of an earlier version; repeat the run with `-- --forceall`")
    return list(filter(None, needed))
