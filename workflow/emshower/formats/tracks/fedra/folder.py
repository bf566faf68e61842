"""What is read of a FEDRA folder: each film's files and alignment, and a word on every file that is not."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emshower.data.errors import InputError
from emshower.formats.sources import CoupleFile, FedraFiles, fedra_files
from emshower.formats.tables.table import SLAB_ROWS
from emshower.formats.tracks.fedra.alignment import WHOLE, Alignment, find_alignment
from emshower.formats.tracks.fedra.couples import count_couples, couple_chunks
from emshower.formats.tracks.fedra.cut import Cut
from emshower.formats.tracks.fedra.parts import film_parts
from emshower.formats.tracks.fedra.plate import Plate, named_plates
from emshower.settings.reading import FedraSettings

_MOST_NAMED = 3


class Source(NamedTuple):
    file: CoupleFile
    part: int  # of its film; the files of one tree share it
    rows: int
    plate: Plate
    place: int  # of its film in the scan set


def _chosen(folder: Path, files: FedraFiles, version: str | None) -> list[CoupleFile]:
    """The couples of a version. A cell that has only a set takes those of the whole films."""
    if not files.couples:
        raise InputError(
            f"{folder}: is a folder without FEDRA films such as p057/21.57.0.0.cp.root; "
            "give a brick's own folder, or a file"
        )
    if len(bricks := sorted({file.scan.brick for file in files.couples})) > 1:
        raise InputError(f"{folder}: holds films of the bricks {bricks}; give each brick its own folder")
    scanned = {file.scan.version for file in files.couples}
    aligned = {scan.version for scan in (*files.sets, *itertools.chain(*files.steps))} if WHOLE in scanned else set()
    if version and version not in scanned | aligned:
        known = ", ".join(sorted(scanned | aligned)[:20])
        raise InputError(f"{folder}: holds the scan versions and cells {known}; set input.fedra.version to one")
    wanted = {version if version in scanned else WHOLE} if version else scanned
    return [file for file in files.couples if file.scan.version in wanted]


def _file_notes(folder: Path, read: list[CoupleFile], left_out: dict[str, list[Path]]) -> Iterator[str]:
    for reason, paths in left_out.items():
        names = ", ".join(str(path.relative_to(folder)) for path in paths[:_MOST_NAMED])
        more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
        yield from [f"Not read, as {reason}: {names}{more}."] if paths else []
    if split := [plate for plate, count in Counter(file.scan.plate for file in read).items() if count > 1]:
        yield f"{len(split)} film(s) are joined from {sum(file.scan.plate in split for file in read):,} files."
    known = {file[:5] for file in read}
    if gaps := {file.scan.plate for file in read if file.sequel and (*file[:4], file.sequel - 1) not in known}:
        yield f"A file is missing or empty before one that continues it, on {named_plates(gaps)}."


def folder_sources(folder: Path, settings: FedraSettings, cut: Cut) -> tuple[list[Source], list[str]]:
    """The files in the order of their rows, and the notes."""
    files = fedra_files(folder)
    counts = {file: count_couples(file.path) for file in _chosen(folder, files, settings.version)}
    left_out = {
        "their names or places tell no film": files.strays,
        "they are of other versions or cells": [file.path for file in files.couples if file not in counts],
    }
    by_plate = itertools.groupby((file for file in counts if counts[file]), lambda file: file.scan.plate)
    films = {plate: film_parts(own, cut, left_out) for plate, own in by_plate}
    if not films:
        raise InputError(f"{folder}: every cp.root file is empty; link the films again")
    read = [(file, number) for parts in films.values() for number, part in enumerate(parts) for file in part]
    scans = {file.scan for file, _ in read}
    commonest, in_cells = Counter(scan.version for scan in sorted(scans)).most_common(1)[0][0], len(scans) > len(films)

    def is_simulated() -> bool:
        return not any(couples["eN1"].any() for couples in couple_chunks(read[0][0].path, ["eN1"], [], SLAB_ROWS))

    @functools.cache
    def aligned(*versions: str) -> Alignment:
        own = [scan for scan in scans if scan.version == versions[0]] if each_its_own else scans
        others = (scan.version for scan in files.sets if versions[0] == WHOLE and not settings.version)
        return find_alignment(folder, files, [*versions, WHOLE, *others], own, settings.alignment, is_simulated)

    # Cells are one brick, in the whole films' alignment. Only where there is none does each keep its own.
    each_its_own = in_cells and all(scan.version != WHOLE for scan in (*files.sets, *itertools.chain(*files.steps)))
    common, sources = settings.version or (WHOLE if in_cells else commonest), []
    for file, part in read:
        plates, order, notes = aligned(file.scan.version if each_its_own else common)
        sources.append(Source(file, part, counts[file], plates[file.scan.plate], order.index(file.scan.plate)))
    notes = [*(["Each cell has its own alignment."] if each_its_own else notes)]
    notes += _file_notes(folder, [file for file, _ in read], left_out)
    if settings.version and settings.version != commonest:
        notes.append(f"Cell {settings.version} has no couples of its own, so whole films are read; --region cuts them.")
    listed = {file.scan.plate for file in counts}
    if lost := {*range(min(listed), max(listed)), *plates} - listed:
        notes.append(f"No cp.root file for {named_plates(lost)}.")
    if empty := listed - films.keys():
        notes.append(f"No couples on {named_plates(empty)}.")
    return sources, notes
