"""The plates' positions from `AFF/*.aff.par`, each of which maps one film onto another."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64
from emshower.data.errors import InputError
from emshower.formats.files import readable
from emshower.formats.tracks.fedra.plate import Plate, affine, is_sound

_COUNTS = {"ZLAYER": 1, "AFFXY": 6, "AFFTXTY": 6, "SHRINK": 1}
_IDENTITY = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]


class _Step(NamedTuple):
    dz: float
    position: F64
    corrects_slopes: bool


def _read_step(path: Path) -> _Step:
    with readable(path, "text"):
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    last: dict[str, list[float]] = {}
    for number, line in enumerate(lines, 1):
        key, *words = line.partition("#")[0].split() or [""]
        # Layers 1 and 2 are the film's emulsions. Each pass is appended, so a later line replaces an earlier one.
        if key in _COUNTS and words[:1] not in (["1"], ["2"]):
            try:
                last[key] = [float(word) for word in words[1 : 1 + _COUNTS[key]]]
            except ValueError:
                last[key] = []
            if len(last[key]) < _COUNTS[key] or not all(map(math.isfinite, last[key])):
                raise InputError(f"{path}, line {number}: {key} needs a layer and {_COUNTS[key]} number(s); correct it")
    if missing := [key for key in ("ZLAYER", "AFFXY") if key not in last]:
        raise InputError(f"{path}: has no {missing[0]} line, so the film has no alignment; align the two films again")
    position = affine(*last["AFFXY"])
    if not is_sound(position) or last["ZLAYER"] == [0]:
        raise InputError(f"{path}: its last AFFXY or ZLAYER is impossible; align the two films again")
    corrects_slopes = last.get("AFFTXTY", _IDENTITY) != _IDENTITY or last.get("SHRINK", [1]) != [1]
    return _Step(last["ZLAYER"][0], position, corrects_slopes)


def _grown(reference: int, steps: Mapping[tuple[int, int], _Step]) -> dict[int, Plate]:
    """Every plate aligned to `reference`, by the step between the nearest plates where there is a choice."""
    plates = {reference: Plate(0.0, np.eye(3), 1.0, np.eye(3))}
    while edge := [pair for pair in steps if (pair[0] in plates) != (pair[1] in plates)]:
        first, second = min(edge, key=lambda pair: (abs(pair[0] - pair[1]), -pair[0]))
        dz, position, _ = steps[first, second]
        if first in plates:
            known, new, position = plates[first], second, np.asarray(np.linalg.inv(position), np.float64)
        else:
            known, new, dz = plates[second], first, -dz
        plates[new] = known._replace(z=known.z + dz, position=known.position @ position)
    return plates


def chain_steps(files: Mapping[tuple[int, int], Path], films: Collection[int], notes: list[str]) -> dict[int, Plate]:
    """The chain of plates that holds most of `films`, with its highest plate at z = 0."""
    steps = {pair: _read_step(path) for pair, path in files.items()}
    left = {plate for pair in steps for plate in pair}
    chains: list[dict[int, Plate]] = []
    while left:
        chains.append(_grown(max(left), steps))
        left -= chains[-1].keys()
    if any(step.corrects_slopes for step in steps.values()):
        notes.append(
            "The aff.par files' AFFTXTY and SHRINK lines are not applied; only set.root has their final values."
        )
    if unmoved := sum(np.array_equal(step.position, np.eye(3)) for step in steps.values()):
        notes.append(f"{unmoved} aff.par file(s) end on the identity, as they do before the films are aligned.")
    return max(chains, key=lambda chain: len(chain.keys() & set(films)), default={})
