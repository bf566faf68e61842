"""FEDRA brick folders. Rows run by ascending plate, then by file and entry, and include the couples that are cut."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.arrays import I64
from emshower.data.errors import InputError
from emshower.data.tracks import Tracks
from emshower.formats.files import check_rows
from emshower.formats.tables.table import Columns
from emshower.formats.tracks.fedra.couples import couple_chunks
from emshower.formats.tracks.fedra.cut import parse_cut
from emshower.formats.tracks.fedra.folder import Source, folder_sources
from emshower.formats.tracks.fedra.parts import PLACE, Repeats
from emshower.formats.tracks.fedra.truth import UNCODED, Truths
from emshower.formats.tracks.layouts import ignored_roles
from emshower.formats.tracks.stream import Piece, Stream
from emshower.settings.reading import InputSettings

_CHI2, _ID = "eCHI2P", "s.eID"


def _tracks(source: Source, couples: Columns, kept: I64, first_entry: int, names: Sequence[str]) -> Tracks:
    x, y, tx, ty, *chi2 = measured = [couples[name].take(kept) for name in names]
    for name, values in zip(names, measured, strict=True):
        if not np.isfinite(values).all():
            raise InputError(
                f"{source.file.path}, entry {first_entry + kept[~np.isfinite(values)][0]}: {name} is not finite; add "
                f"`&& abs({name})<1e9` to input.fedra.cut"
            )
    known = [values.astype(np.float32, copy=False) for values in chi2 if not (values < 0).any()]
    return Tracks(*source.plate.to_brick(x, y, tx, ty), *known)


def _tags(source: Source, couples: Columns, first_entry: int, named: bool, further: Sequence[str]) -> Columns:
    entry = first_entry + np.arange(len(couples["s.eX"]))
    tags: dict[str, Any] = {
        "plate": source.file.scan.plate,
        "id": couples.get(_ID, entry),
        "entry": entry,
        "pid": source.place,
    }
    tags |= {"file": source.file.path.name} if named else {}
    return {name: np.broadcast_to(own, len(entry)) for name, own in tags.items()} | {n: couples[n] for n in further}


def fedra_stream(folder: Path, settings: InputSettings, max_rows: int, tags: Sequence[str] | None) -> Stream:
    cut = parse_cut(settings.fedra.cut)
    sources, notes = folder_sources(folder, settings.fedra, cut)
    total, brick = sum(source.rows for source in sources), sources[0].file.scan.brick
    check_rows(folder, total, max_rows)
    truths = Truths([source.file.path for source in sources], settings)
    measured = PLACE if "chi2" in ignored_roles(settings.columns) else (*PLACE, _CHI2)
    required = {*measured, *cut.fields, *(tags or ()), *(truths.fields if truths.named else ())}
    optional = [*truths.fields, *([] if tags is None else [_ID])]
    films = [list(film) for _, film in itertools.groupby(sources, lambda source: source.file.scan.plate)]

    def film_pieces(film: list[Source], first: int, rows: int, counts: dict[str, int]) -> Iterator[Piece]:
        with contextlib.closing(Repeats()) if film[-1].part else contextlib.nullcontext() as repeats:
            for source in film:
                entry = 0
                for couples in couple_chunks(source.file.path, required, optional, rows):
                    size = len(couples["s.eX"])
                    passed = np.flatnonzero(cut.passed(couples, size))
                    kept = repeats.fresh(source.part, couples, passed) if repeats else passed
                    tracks, shower = _tracks(source, couples, kept, entry, measured), truths.showers(couples, kept)
                    own = None if tags is None else _tags(source, couples, entry, len(sources) > len(films), tags)
                    yield Piece(first, size, tracks, kept, np.broadcast_to(brick, len(kept)), shower, None, own)
                    first, entry = first + size, entry + size
                    counts["passed"] += len(passed)
                    counts["repeated"] += len(passed) - len(kept)
                    counts["unset"] += tracks.chi2 is None and _CHI2 in measured

    def pieces(rows: int) -> Iterator[Piece]:
        first, counts = 0, dict.fromkeys(("passed", "repeated", "unset"), 0)
        for film in films:
            yield from film_pieces(film, first, rows, counts)
            first += sum(source.rows for source in film)
        if not counts["passed"]:
            raise InputError(
                f"{folder}: none of the {total:,} couples passes {settings.fedra.cut!r}; loosen input.fedra.cut"
            )
        remarks = {
            f"{counts['passed']:,} of {total:,} couples pass the cut.": True,
            f"{counts['repeated']:,} of them repeat another file's, as cells overlap; they are cut.": counts[
                "repeated"
            ],
            "eCHI2P is unset in some couples, so chi2 is not used.": counts["unset"],
            UNCODED: truths.uncoded,
        }
        notes.extend(remark for remark, holds in remarks.items() if holds and remark not in notes)

    plates = {brick: {source.file.scan.plate: source.plate.z for source in sources}}
    return Stream(
        str(folder), "FEDRA folder (ROOT)", notes, total, pieces, published=True, always_labelled=True, plates=plates
    )
