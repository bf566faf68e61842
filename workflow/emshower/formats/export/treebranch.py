"""FEDRA's shower tree, with every branch that its own finder writes. It reads only 32-bit numbers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.arrays import I64
from emshower.data.results import CALLED
from emshower.formats.export.rows import Result
from emshower.formats.export.trees import new_root
from emshower.formats.tables.table import Columns

MOST_MEMBERS = 10_000  # the length of FEDRA's buffers
UNSET = -999
_HADRONS = 0.01  # what FEDRA's stricter flag lets through
_FILMS = (15, 20, 30)  # within which it counts a shower's tracks
_INTEGERS = "number_eventb sizeb15 sizeb20 sizeb30 eProb90 eProb1 showerID isizeb brick"
_REALS = "output15 output20 output30 output50 E_MC purityb trackdensb"
_ENERGIES = "Energy EnergyUnCorrected EnergySigma EnergySigmaUnCorrected"
_TRACK_INTEGERS = "idb plateb nfilmb ntrace1simub ntrace2simub ntrace4simub mcDigitIndexTop mcDigitIndexBottom"
_TRACK_REALS = "xb yb zb txb tyb ntrace3simub chi2btkb deltarb deltathetab deltaxb deltayb tagprimary"
_PER_SHOWER = dict.fromkeys(_INTEGERS.split(), "int32") | dict.fromkeys(f"{_REALS} {_ENERGIES}".split(), "float32")
_PER_TRACK = dict.fromkeys(_TRACK_INTEGERS.split(), "int32") | dict.fromkeys(_TRACK_REALS.split(), "float32")


def _firsts(shower: I64) -> I64:
    """For each member, the row of its shower's first."""
    return np.searchsorted(shower, shower)


def _fitting(members: Columns) -> Columns:
    """Of a shower that is too large, the first track and those with the highest scores."""
    first, rows = _firsts(members["shower"]), np.arange(len(members["shower"]))
    order = np.lexsort((-members["score"], rows != first, members["shower"]))
    kept = np.sort(order[rows - first < MOST_MEMBERS])
    return {name: values[kept] for name, values in members.items()}


def _per_track(members: Columns) -> dict[str, Any]:
    """Distances are those from the first track's line."""
    first, ids = _firsts(members["shower"]), members["id"]
    x, y, z, tx, ty, film = (members[name] - members[name][first] for name in ("x", "y", "z", "tx", "ty", "film"))
    dx, dy = x - members["tx"][first] * z, y - members["ty"][first] * z
    return {
        **{f"{name}b": members[name] for name in ("x", "y", "z", "tx", "ty")},
        "idb": np.where(ids == ids.astype(np.int32), ids, UNSET) if ids.dtype.kind in "iu" else UNSET,
        "plateb": members.get("pid", members["film"]),
        "nfilmb": film + 1,
        "tagprimary": first == np.arange(len(first)),
        "chi2btkb": members.get("chi2", 0),
        **{"deltaxb": dx, "deltayb": dy, "deltarb": np.hypot(dx, dy), "deltathetab": np.hypot(tx, ty)},
    }


def _per_shower(number: I64, result: Result) -> dict[str, Any]:
    showers = {name: values[number] for name, values in result.showers.items()}
    density = dict(zip(result.bricks["brick"], result.bricks["density"], strict=True))
    electron, relative = showers["electron_probability"], showers["energy_error"] / showers["energy"]
    return {
        **{"number_eventb": 0, "isizeb": 1, "showerID": number, "brick": showers["brick"]},
        **dict(zip(_ENERGIES.split(), (showers["energy"], showers["energy"], relative, relative), strict=True)),
        **{f"output{films}": electron for films in (*_FILMS, 50)},
        "eProb90": electron >= CALLED,
        "eProb1": (electron >= CALLED) & (showers["hadron_probability"] < _HADRONS),
        "trackdensb": [density[brick] for brick in showers["brick"]],
    }


def write_treebranch(path: Path, batches: Iterable[Columns], result: Result) -> None:
    """`batches` hold whole showers' members, each shower's first track leading."""
    import awkward as ak

    def filled(types: dict[str, str], known: dict[str, Any], count: int) -> Columns:
        return {name: np.broadcast_to(known.get(name, UNSET), count).astype(kind) for name, kind in types.items()}

    with new_root(path, result.record) as file:
        types = _PER_SHOWER | {name: f"var * {kind}" for name, kind in _PER_TRACK.items()}
        tree = file.mktree("treebranch", types, "tree of branchtrack", counter_name=lambda _: "sizeb")
        for members in (_fitting(batch) for batch in batches if len(batch["shower"])):
            number, starts, sizes = np.unique(members["shower"], return_index=True, return_counts=True)
            tracks = filled(_PER_TRACK, _per_track(members), sizes.sum())
            within = {f"sizeb{films}": np.add.reduceat(1 * (tracks["nfilmb"] <= films), starts) for films in _FILMS}
            showers = filled(_PER_SHOWER, _per_shower(number, result) | within, len(number))
            tree.extend(showers | {name: ak.unflatten(values, sizes) for name, values in tracks.items()})
