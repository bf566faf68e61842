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
_UNMOVED = Plate(0.0, np.eye(3), 1.0, np.eye(3))

Pair = tuple[int, int]


class Step(NamedTuple):
    """From one film to another. The shrinkage and the slope affine are the first film's; None if no line gives them."""

    dz: float
    position: F64
    shrinkage: float | None = None
    slope: F64 | None = None
    earlier: tuple[F64, ...] = ()  # the positions that the passes before the last one gave


def read_step(path: Path) -> Step:
    with readable(path, "text"):
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    passes: dict[str, list[list[float]]] = {}
    for number, line in enumerate(lines, 1):
        key, *words = line.partition("#")[0].split() or [""]
        # Layers 1 and 2 are the film's emulsions. Each pass is appended, so a later line replaces an earlier one.
        if key in _COUNTS and words[:1] not in (["1"], ["2"]):
            try:
                values = [float(word) for word in words[1 : 1 + _COUNTS[key]]]
            except ValueError:
                values = []
            if len(values) < _COUNTS[key] or not all(map(math.isfinite, values)):
                raise InputError(f"{path}, line {number}: {key} needs a layer and {_COUNTS[key]} number(s); correct it")
            passes.setdefault(key, []).append(values)
    if missing := [key for key in ("ZLAYER", "AFFXY") if key not in passes]:
        raise InputError(f"{path}: has no {missing[0]} line, so the film has no alignment; align the two films again")
    *earlier, position = (affine(*values) for values in passes["AFFXY"])
    dz, shrinkage = passes["ZLAYER"][-1][0], passes["SHRINK"][-1][0] if "SHRINK" in passes else None
    slope = affine(*passes["AFFTXTY"][-1]) if "AFFTXTY" in passes else None
    if not (dz and is_sound(position) and (slope is None or is_sound(slope)) and (shrinkage is None or shrinkage > 0)):
        raise InputError(f"{path}: its last pass is impossible; align the two films again")
    return Step(dz, position, shrinkage, slope, tuple(earlier))


def _grown(reference: int, steps: Mapping[Pair, Step], known: Mapping[int, Plate]) -> dict[int, Plate]:
    """Every plate aligned to `reference`, by the step between the nearest plates where there is a choice."""
    plates, used = {reference: known.get(reference, _UNMOVED)._replace(local=None)}, []
    while edge := [pair for pair in steps if (pair[0] in plates) != (pair[1] in plates)]:
        used.append(min(edge, key=lambda pair: (abs(pair[0] - pair[1]), -pair[0])))
        (first, second), (dz, position, *_) = used[-1], steps[used[-1]]
        if first in plates:
            old, new, position = plates[first], second, np.asarray(np.linalg.inv(position), np.float64)
        else:
            old, new, dz = plates[second], first, -dz
        plates[new] = known.get(new, _UNMOVED)._replace(z=old.z + dz, position=old.position @ position, local=None)
    for pair in used:
        given = {name: getattr(steps[pair], name) for name in ("shrinkage", "slope")}
        plates[pair[0]] = plates[pair[0]]._replace(**{name: own for name, own in given.items() if own is not None})
    return plates


def chain_steps(steps: Mapping[Pair, Step], films: Collection[int], known: Mapping[int, Plate]) -> dict[int, Plate]:
    """The chain of plates that holds most of `films`. Its highest plate lies as it is `known` to, or else at z = 0."""
    left = {plate for pair in steps for plate in pair}
    chains: list[dict[int, Plate]] = []
    while left:
        chains.append(_grown(max(left), steps, known))
        left -= chains[-1].keys()
    return max(chains, key=lambda chain: len(chain.keys() & set(films)), default={})
