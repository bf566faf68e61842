"""FEDRA brick folders. Rows run by ascending plate, then by entry, and include the couples that the cut removes."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, Sample, Tracks
from emshower.formats.files import check_rows
from emshower.formats.sources import FedraFiles, ScanId, fedra_files
from emshower.formats.tables.table import Columns
from emshower.formats.tracks.fedra.affpar import chain_steps
from emshower.formats.tracks.fedra.couples import count_couples, couple_chunks
from emshower.formats.tracks.fedra.cut import Cut, parse_cut
from emshower.formats.tracks.fedra.plate import Plate
from emshower.formats.tracks.fedra.scanset import read_set
from emshower.formats.tracks.stream import PIECE_ROWS, Piece, Stream, joined_pieces
from emshower.settings.reading import FedraSettings

_MEASURED = ("s.eX", "s.eY", "s.eTX", "s.eTY", "eCHI2P")


def _plates(numbers: Iterable[int]) -> str:
    return "plate(s) " + ", ".join(map(str, sorted(numbers)))


def _version(scan: ScanId) -> str:
    return f"v{scan.major}.{scan.minor}"


def _one_scan(folder: Path, version: str | None) -> FedraFiles:
    """The folder's files that belong to the chosen scan."""
    files = fedra_files(folder)
    if not files.couples:
        raise InputError(
            f"{folder}: is a folder without FEDRA films such as p057/21.57.0.0.cp.root; "
            "give a brick's own folder, or a file"
        )
    bricks = sorted({scan.brick for scan in files.couples})
    if len(bricks) > 1:
        raise InputError(f"{folder}: holds films of the bricks {bricks}; give each brick its own folder")
    versions = sorted({_version(scan) for scan in files.couples})
    chosen = version or versions[0]
    if chosen not in versions or (version is None and len(versions) > 1):
        raise InputError(f"{folder}: holds the scan versions {', '.join(versions)}; set input.fedra.version to one")

    def wanted(*scans: ScanId) -> bool:
        return all(scan.brick == bricks[0] and _version(scan) == chosen for scan in scans)

    return FedraFiles(
        {scan: path for scan, path in sorted(files.couples.items()) if wanted(scan)},
        {scan: path for scan, path in files.sets.items() if wanted(scan)},
        {pair: path for pair, path in files.steps.items() if wanted(*pair)},
    )


def _nominal(plates: dict[int, Plate], films: list[int]) -> list[int]:
    """Films that sit exactly as the next one does, which no measured alignment gives."""
    known = [film for film in films if film in plates]
    return [a for a, b in pairwise(known) if np.array_equal(plates[a].position, plates[b].position)]


def _alignment(folder: Path, files: FedraFiles, films: list[int], route: str, notes: list[str]) -> dict[int, Plate]:
    plates: dict[int, Plate] = {}
    source = "no set.root" if route == "set" else "no aff.par files"
    if files.sets and route != "aff":
        path = files.sets[min(files.sets)]
        plates, source = read_set(path, notes), path.name
    unaligned = {*films} - plates.keys() or _nominal(plates, films)
    if files.steps and route != "set" and unaligned:
        steps = {(first.plate, second.plate): path for (first, second), path in files.steps.items()}
        plates, source = chain_steps(steps, films, notes), "AFF/*.aff.par"
    elif unaligned and plates.keys() >= {*films}:
        a_film = next(path for scan, path in files.couples.items() if scan.plate in films)
        simulated = not any(couples["eN1"].any() for couples in couple_chunks(a_film, ["eN1"], [], PIECE_ROWS))
        if route == "auto" and not simulated:
            raise InputError(
                f"{folder}: no alignment for {_plates(unaligned)}: {source} has only nominal positions for them; align "
                "the films, or set input.fedra.alignment=set if they are already in the brick's frame"
            )
        notes.append(f"{source} has only nominal positions for {_plates(unaligned)}.")
    if missing := {*films} - plates.keys():
        raise InputError(
            f"{folder}: no alignment for {_plates(missing)} (read {source}); align them so that set.root or a chain "
            "of AFF/*.aff.par files holds them, or move their cp.root files away"
        )
    notes.append(f"Alignment from {source}.")
    return plates


def _piece(path: Path, couples: Columns, cut: Cut, plate: Plate, first_row: int, first_entry: int, brick: int) -> Piece:
    rows = len(couples["s.eX"])
    kept = np.flatnonzero(cut.passed(couples, rows))
    x, y, tx, ty, chi2 = measured = [couples[name][kept] for name in _MEASURED]
    for name, values in zip(_MEASURED, measured, strict=True):
        if len(bad := kept[~np.isfinite(values)]):
            raise InputError(
                f"{path}, entry {first_entry + bad[0]}: {name} is not finite; add `&& abs({name})<1e9` to "
                "input.fedra.cut"
            )
    event = couples["s.eMCEvt"][kept] if "s.eMCEvt" in couples else np.full(len(kept), BACKGROUND)
    tracks = Tracks._make([*plate.to_brick(x, y, tx, ty), None if (chi2 < 0).any() else chi2.astype(np.float32)])
    shower = np.maximum(event, BACKGROUND).astype(np.int32)
    return Piece(first_row + first_entry, rows, tracks, kept, np.broadcast_to(brick, len(kept)), shower, None)


def fedra_stream(folder: Path, settings: FedraSettings, max_rows: int) -> Stream:
    cut = parse_cut(settings.cut)
    files = _one_scan(folder, settings.version)
    counts = {scan.plate: count_couples(path) for scan, path in files.couples.items()}
    total = sum(counts.values())
    check_rows(folder, total, max_rows)
    films = [plate for plate, count in counts.items() if count]
    if not films:
        raise InputError(f"{folder}: every cp.root file is empty; link the films again")
    notes: list[str] = []
    plates = _alignment(folder, files, films, settings.alignment, notes)
    if lost := {*range(min(counts), max(counts)), *plates} - counts.keys():
        notes.append(f"No cp.root file for {_plates(lost)}.")
    if empty := counts.keys() - {*films}:
        notes.append(f"No couples on {_plates(empty)}.")

    def pieces(rows: int) -> Iterator[Piece]:
        first_row, kept, has_chi2 = 0, 0, True
        for scan, path in files.couples.items():
            entry, chunks = 0, couple_chunks(path, {*_MEASURED, *cut.fields}, ["s.eMCEvt"], rows)
            for couples in chunks if counts[scan.plate] else ():
                piece = _piece(path, couples, cut, plates[scan.plate], first_row, entry, scan.brick)
                entry, kept = entry + piece.rows, kept + len(piece.tracks.x)
                has_chi2 &= piece.tracks.chi2 is not None
                yield piece
            first_row += counts[scan.plate]
        if not kept:
            raise InputError(f"{folder}: none of the {total:,} couples passes {settings.cut!r}; loosen input.fedra.cut")
        remarks = [f"{kept:,} of {total:,} couples pass the cut."]
        remarks += [] if has_chi2 else ["eCHI2P is unset in some couples, so chi2 is not used."]
        notes.extend(remark for remark in remarks if remark not in notes)

    return Stream(str(folder), "FEDRA folder (ROOT)", notes, total, pieces, published=True, always_labelled=True)


def read_fedra(folder: Path, settings: FedraSettings, max_rows: int) -> Sample:
    return joined_pieces(fedra_stream(folder, settings, max_rows))
