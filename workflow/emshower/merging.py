"""Join the results of a brick's tiles, some rows at a time."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import Alignment, Regions
from emshower.data.arrays import I32, I64
from emshower.data.errors import InputError
from emshower.data.results import Showers
from emshower.data.tiles import Members, TileSummary
from emshower.data.tracks import BACKGROUND
from emshower.formats import store
from emshower.physics.brick.verdict import alignment_problems, verdict
from emshower.physics.tiles import seams

BLOCK_ROWS = 1 << 24


class _Tile(NamedTuple):
    summary: TileSummary
    group: Any  # in the file
    first_shower: int
    starts: dict[str, I64]  # where each block of rows begins in `scores` and in `members`


class Merged:
    """The showers of a brick of `rows` rows, from the files that hold its tiles. These must stay open."""

    def __init__(self, files: Sequence[store.Reader], rows: int) -> None:
        self.edges, self.tiles, count = np.append(np.arange(0, rows, BLOCK_ROWS), rows), [], 0
        file_of = {int(number): file for file in files for number in file.file.get("tiles", ())}
        for number, file in sorted(file_of.items()):
            name = f"tiles/{number}"
            starts = {key: np.searchsorted(file.file[f"{name}/{key}/row"], self.edges) for key in ("scores", "members")}
            self.tiles.append(_Tile(file.get(f"{name}/summary", TileSummary), file.file[name], count, starts))
            count += len(self.tiles[-1].summary.owned)
        self.summaries = [tile.summary for tile in self.tiles]
        self.done = [summary for summary in self.summaries if not summary.refusal]
        if not self.done:
            raise InputError(self.summaries[0].refusal)
        every = Showers._make(map(np.concatenate, zip(*(tile.showers or () for tile in self.done), strict=True)))
        shared = (seams.shared_tracks(*self._members(block)[:2]) for block in self._blocks())
        kept = seams.distinct(every.tracks, np.concatenate([summary.owned for summary in self.done]), shared)
        self.number: I32 = np.where(kept, np.cumsum(kept) - 1, BACKGROUND).astype(np.int32)
        size = sum(np.bincount(self._claims(block).shower, minlength=kept.sum()) for block in self._blocks())
        self.showers = Showers._make(column[kept] for column in every)._replace(tracks=np.asarray(size, np.int32))

    def _blocks(self) -> range:
        return range(len(self.edges) - 1)

    def _parts(self, key: str, block: int, *names: str) -> Iterator[tuple[Any, ...]]:
        for tile in self.tiles:
            start, stop = tile.starts[key][block : block + 2]
            if stop > start:
                yield tile, *(tile.group[f"{key}/{name}"][start:stop] for name in names)

    def _members(self, block: int) -> Members:
        parts = self._parts("members", block, *Members._fields)
        numbered = ((row, shower + tile.first_shower, score) for tile, row, shower, score in parts)
        return Members._make(map(np.concatenate, zip(Members.none(), *numbered, strict=True)))

    def _claims(self, block: int) -> Members:
        row, shower, score = self._members(block)
        kept = self.number[shower] >= 0
        return seams.strongest_claims(Members(row[kept], self.number[shower[kept]], score[kept]))

    def tracks(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """The first row of each block, and its columns."""
        for block, (first, stop) in enumerate(itertools.pairwise(self.edges.tolist())):
            score, shower = np.zeros(stop - first, np.float32), np.full(stop - first, BACKGROUND, np.int32)
            for _, row, values in self._parts("scores", block, "row", "score"):
                score[row.astype(np.int64) - first] = values
            claims = self._claims(block)
            row = claims.row - first
            score[row], shower[row] = np.fmax(score[row], claims.score), claims.shower
            yield first, {"score": score, "shower": shower}

    def unaligned(self) -> Regions:
        return Regions._make(map(np.concatenate, zip(*(tile.unaligned or () for tile in self.done), strict=True)))

    def verdict(self, alignment: Alignment) -> str:
        """`alignment` is the sample window's."""
        return verdict([*alignment_problems(alignment), *self._problems()], alignment)

    def _problems(self) -> list[str]:
        """Each kind of problem once, in the words of the first tile that has it."""
        kinds: dict[str, list[str]] = {}
        for summary in self.summaries:
            refused = [f"Refused, so that its scores are NaN: {summary.refusal}."] if summary.refusal else []
            for problem in (*refused, *summary.problems):
                kinds.setdefault(re.sub(r"[\d\W]|films?|\bto\b", "", problem)[:30], []).append(problem)
        if len(self.tiles) == 1:
            return [first for first, *_ in kinds.values()]
        return [f"In {len(each):,} of {len(self.tiles):,} tiles, such as: {each[0]}" for each in kinds.values()]
