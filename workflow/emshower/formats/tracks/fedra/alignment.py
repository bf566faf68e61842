"""Which of a folder's alignments holds: that of `set.root` or of the `aff.par` files, and of which version."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64
from emshower.data.errors import InputError
from emshower.formats.sources import FedraFiles, ScanId
from emshower.formats.tracks.fedra.affpar import Pair, Step, chain_steps, read_step
from emshower.formats.tracks.fedra.plate import Plate, named_plates
from emshower.formats.tracks.fedra.scanset import read_set

WHOLE = "v0.0"  # the version of a whole film; SND@LHC gives its cells the others
# An aff.par file keeps six digits, which is half a micrometre across a film.
_DIGITS, _LENGTH = 1e-5, 0.5
_COPYING = 600  # seconds by which copying a folder may set its files' times apart


class Alignment(NamedTuple):
    plates: dict[int, Plate]
    order: list[int]  # of the plates in the set; ascending if there is none
    notes: list[str]


def _nominal(plates: Mapping[int, Plate], films: Collection[int]) -> list[int]:
    """Films that sit exactly as the next one does, which no measured alignment gives."""
    known = [film for film in sorted(films) if film in plates]
    return [a for a, b in pairwise(known) if np.array_equal(plates[a].position, plates[b].position)]


def _between(first: Plate, second: Plate) -> Step:
    return Step(second.z - first.z, np.linalg.inv(second.position) @ first.position)


def _leads(position: F64, first: Plate, second: Plate) -> bool:
    """FEDRA's two ways of making a set multiply the steps in opposite orders."""
    steps = _between(first, second).position, first.position @ np.linalg.inv(second.position)
    return any(np.allclose(position, step, _DIGITS, [_DIGITS, _DIGITS, _LENGTH]) for step in steps)


def _agrees(step: Step, first: Plate, second: Plate) -> bool:
    return (
        _leads(step.position, first, second)
        and abs(second.z - first.z - step.dz) < _LENGTH
        and (step.shrinkage is None or abs(step.shrinkage - first.shrinkage) < _DIGITS)
        and (step.slope is None or np.allclose(step.slope, first.slope, 0, _DIGITS))
    )


def _newer(path: Path, plates: dict[int, Plate], files: Mapping[Pair, Path], films: Collection[int]) -> Alignment:
    """The set at `path`, unless the aff.par files have a pass that it lacks."""
    steps = {pair: read_step(file) for pair, file in files.items()}
    own = {(a, b): _between(plates[a], plates[b]) for a, b in pairwise(plates)}
    # A file that ends on the identity was reset, and says nothing against a set.
    steps = {pair: s for pair, s in steps.items() if {*pair} - plates.keys() or (s.position != np.eye(3)).any()}
    ends = {pair: (plates[pair[0]], plates[pair[1]]) for pair in steps if {*pair} <= plates.keys()}
    other = [pair for pair in ends if (pair in own or pair[::-1] in own) and not _agrees(steps[pair], *ends[pair])]
    behind = any(_leads(position, *ends[pair]) for pair in other for position in steps[pair].earlier)
    # FEDRA can also refine a set alone. That one matches no pass, and is the later file.
    later = all(path.stat().st_mtime > files[pair].stat().st_mtime + _COPYING for pair in other)
    if {*films} <= plates.keys() and not _nominal(plates, films) and not behind and later:
        notes = [f"Alignment from {path.name}{', which is newer than the aff.par files' * bool(other)}."]
        return Alignment(plates, list(plates), notes)
    if not steps:
        return Alignment(plates, list(plates), [f"Alignment from {path.name}."])
    # A step over a film that was not aligned takes the place of the set's steps through it.
    spanned = {plate for a, b in steps for plate in range(min(a, b), max(a, b))}
    chained = chain_steps({pair: s for pair, s in own.items() if min(pair) not in spanned} | steps, films, plates)
    notes = ["Alignment from AFF/*.aff.par."]
    if other:
        notes.append(
            f"{path.name} is behind the aff.par files at {named_plates({pair[0] for pair in other})}, so it is not "
            "used; input.fedra.alignment=set would."
        )
    return Alignment(chained, list(plates if {*films} <= plates.keys() else sorted(chained)), notes)


def _of_version(files: FedraFiles, version: str, scans: Collection[ScanId], route: str) -> Alignment | None:
    """A film that was scanned again has a version of its own, and so have its steps."""
    films, brick = {scan.plate for scan in scans}, min(scans).brick
    sets = [path for scan, path in sorted(files.sets.items()) if (scan.brick, scan.version) == (brick, version)]
    pairs = [pair for pair in files.steps if pair[0].brick == brick and pair[0].plate != pair[1].plate]
    pairs = [pair for pair in pairs if version in (pair[0].version, pair[1].version)]
    pairs = [pair for pair in pairs if all(end.version == version or end in scans for end in pair)]
    pairs.sort(key=lambda pair: sum(end in scans for end in pair))
    steps = {(a.plate, b.plate): files.steps[a, b] for a, b in pairs if route != "set"}
    if sets and route != "aff":
        return _newer(sets[0], read_set(sets[0]), steps, films)
    if not steps:
        return None
    plates = chain_steps({pair: read_step(path) for pair, path in steps.items()}, films, {})
    return Alignment(plates, sorted(plates), ["Alignment from AFF/*.aff.par."])


def find_alignment(
    folder: Path,
    files: FedraFiles,
    versions: Sequence[str],
    scans: Collection[ScanId],
    route: str,
    is_simulated: Callable[[], bool],
) -> Alignment:
    """Of the first of `versions` that has one. Where the whole films were never aligned, a cell's will do."""
    films, found = {scan.plate for scan in scans}, None
    for version in dict.fromkeys(versions):
        own = _of_version(files, version, scans, route)
        measured = own and films <= own.plates.keys() and not _nominal(own.plates, films)
        found = own if measured else found or own
        if measured or (own and version != WHOLE):
            break
    absent = {"set": "no set.root", "aff": "no aff.par files"}.get(route, "no set.root and no aff.par files")
    plates, order, notes = found or Alignment({}, [], [f"There is {absent}."])
    if missing := films - plates.keys():
        raise InputError(
            f"{folder}: no alignment for {named_plates(missing)} ({notes[0].rstrip('.')}); align them so that "
            "set.root or a chain of AFF/*.aff.par files holds them, or move their cp.root files away"
        )
    if unaligned := _nominal(plates, films):
        if route == "auto" and not is_simulated():
            raise InputError(
                f"{folder}: is not aligned: it has only nominal positions for {named_plates(unaligned)}; align the "
                f"films, or set input.fedra.alignment={'set' if files.sets and 'set' in notes[0] else 'aff'} to "
                "take them as they lie"
            )
        notes.append(f"There are only nominal positions for {named_plates(unaligned)}.")
    if mapped := sum(plates[film].local is not None for film in films):
        notes.append(f"The local correction maps of {mapped} plate(s) are applied.")
    return Alignment(plates, order, notes)
