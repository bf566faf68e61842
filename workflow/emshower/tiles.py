"""The steps of the reconstruction on one tile of a large brick. docs/tiles.md describes the method."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.alignment import Alignment
from emshower.data.arrays import F32, I64, Ints, Mask
from emshower.data.errors import InputError, in_input
from emshower.data.models import Trained
from emshower.data.results import Showers
from emshower.data.tiles import Members, RowScores, TileResult, TileSummary, Window, square
from emshower.data.tracks import Brick, Tracks
from emshower.formats.cells import Cells
from emshower.physics.alignment.measuring import measure_alignment
from emshower.physics.brick.verdict import alignment_problems
from emshower.physics.compute.gathering import gather, rows_of
from emshower.physics.tiles import coarse, seams
from emshower.physics.tiles.windows import held, in_window, row_order
from emshower.settings import Settings
from emshower.settings.reconstruction import AlignSettings
from emshower.steps import Products
from emshower.training import use_model

LEAST_SCORE = 1e-4  # below it a score is stored as 0, which lets the background compress
SLACK = 0.25  # of the margin: two tiles may place a start this differently, and one of them must report it
FOLLOWED_RADII, FOLLOWED_MARGINS = 4.0, 1.25  # half the side of a shower's own window is at least these
PER_TRACK = 5000  # tracks in that window, at most, for each of the shower's; among more, a wide halo is only chance


class Found(NamedTuple):
    showers: Showers
    members: Members

    def only(self, chosen: Ints) -> "Found":
        number = np.full(len(self.showers.x), -1, np.int32)
        number[chosen] = np.arange(len(chosen))
        row, shower, score = self.members
        kept = number[shower] >= 0
        showers = Showers._make(column[chosen] for column in self.showers)
        return Found(showers, Members(row[kept], number[shower[kept]], score[kept]))


class Tiler(NamedTuple):
    cells: Cells
    films: coarse.Films
    models: Sequence[Trained]
    settings: Settings

    def tile(self, number: int) -> TileResult:
        """The scores of the tile's own tracks, and the showers that start in it."""
        tiling = self.cells.contents.tiling
        core = tiling.tile(number)
        brick, rows = self._read(core.grown(tiling.margin))
        own = held(core, *brick["brick"].tracks[:3])
        film_tracks = coarse.film_counts(self.films, brick["brick"].tracks.z, own)
        try:
            found, model = self._reconstruct(brick, rows)
        except InputError as error:
            unknown = self._by_row(rows, np.full(len(rows), np.nan, np.float32), own)
            summary = TileSummary(film_tracks, np.empty(0, bool), str(in_input(error, rows)))
            return TileResult(summary, unknown, Members.none())
        result, regions = brick["result"], brick["alignment"].regions
        reach, problems = seams.reach_of(brick["aligned"], result), brick["problems"]
        scores = self._by_row(rows, result.score, own & (result.score >= LEAST_SCORE))
        present = np.bincount(result.shower[own & (result.shower >= 0)], minlength=len(result.showers.x)) > 0
        problems = _tile_problems(result.verdict, problems, brick["alignment"])
        # If the tile's films lie in place, so do those of a window that reaches out of it.
        in_place = brick["alignment"].verdict == "well aligned"
        settings = replace(self.settings, align=AlignSettings(enabled=False)) if in_place else self.settings
        del brick, rows, own, result  # a shower's own window may be as large
        parts = list(self._replace(settings=settings)._settled(core, found, reach, present))
        showers, members = _joined(parts)
        about = model.showers.assumed.detector, model.showers.energy_source == "library", len(parts) - 1
        owned = core.holds(showers.x, showers.y, showers.z)
        return TileResult(
            TileSummary(film_tracks, owned, "", showers, regions, tuple(problems), *about), scores, members
        )

    def _by_row(self, rows: I64, score: F32, chosen: Mask) -> RowScores:
        index = rows_of(chosen, True)
        index = index[row_order(gather(rows, index))]
        row = gather(rows, index)
        return RowScores(row.astype(np.uint32) if self.cells.contents.rows <= 2**32 else row, gather(score, index))

    def _settled(self, core: Window, found: Found, reach: seams.Reach, present: Mask) -> Iterator[Found]:
        """The showers that the tile sees whole; then, one by one, those that no tile does, each from its own window."""
        tiling, showers = self.cells.contents.tiling, found.showers
        worth = np.sqrt(np.minimum(showers.tracks * (PER_TRACK / self.settings.tiles.tracks), 1)) * tiling.side / 2
        reach = reach._replace(radius=np.minimum(reach.radius, worth / FOLLOWED_RADII))
        near = core.grown(SLACK * tiling.margin).holds(showers.x, showers.y, showers.z)
        whole = seams.whole_in(core.grown(tiling.margin), showers, reach)
        yield found.only(np.flatnonzero(near & whole))
        for shower in np.flatnonzero(~whole & (near | present)):
            cut = found.only(np.array([shower]))
            x, y, z, tx, ty = (float(column[0]) for column in cut.showers[:5])
            home = tiling.tile(tiling.owner(x, y, z))
            if seams.whole_in(home.grown(tiling.margin), showers, reach)[shower]:
                continue
            half = min(max(FOLLOWED_RADII * reach.radius[shower], FOLLOWED_MARGINS * tiling.margin), tiling.side / 2)
            try:
                again, _ = self._reconstruct(*self._read(square(x, y, z, tx, ty, half)))
                again = again.only(seams.same_as(cut.members.row, again.members, len(again.showers.x)))
            except InputError:
                again = cut.only(np.empty(0, np.int64))
            # What was seen only where it touches an edge is kept if it starts here.
            yield again if len(again.showers.x) or home != core else cut

    def _read(self, window: Window) -> tuple[Products, I64]:
        tracks, rows = read_window(self.cells, self.films, window)
        return Products(self.settings, brick=Brick(tracks, detector=self.cells.contents.detector), origins=None), rows

    def _reconstruct(self, brick: Products, rows: I64) -> tuple[Found, Trained]:
        """Each product is dropped as soon as no later step needs it."""
        brick["stack"]
        del brick["brick"]
        brick["alignment"] = measure_alignment(brick["stack"], self.settings.align, mapped=True)
        brick["chains"]
        del brick["links"], brick["beam"]
        model = use_model(brick, self.models)
        brick["problems"], brick["cores"]
        del brick["stack"], brick["features"]
        result = brick["result"]
        member = np.flatnonzero(result.shower >= 0)
        return Found(result.showers, Members(rows[member], result.shower[member], result.score[member])), model


def read_window(cells: Cells, films: coarse.Films, window: Window) -> tuple[Tracks, I64]:
    """The tracks that lie in the window once they are coarsely aligned, and their rows."""

    def corrected() -> Iterator[tuple[Tracks, I64]]:
        for tracks, rows in cells.around(window, coarse.largest_move(films, window, cells.contents.tiling.extent)):
            coarse.correct(films, *tracks[:5])
            yield tracks, rows

    return in_window(corrected(), window)


def _tile_problems(verdict: str, problems: list[str], alignment: Alignment) -> list[str]:
    """The verdict's sentences. A tile's own correction is not stored, so they must not promise that."""
    further = [] if verdict.startswith("Clean") else [verdict.removeprefix(" ".join(problems)).strip()]
    if alignment.applied:
        largest = max(np.abs(np.diff(alignment.dx + 1j * alignment.dy)).max(), alignment.local_shift.max())
        problems = [each for each in problems if each != list(alignment_problems(alignment))[-1]]
        further.append(f"Films were off by up to {largest:.0f} um more than films.csv says, and are corrected.")
    return [*problems, *filter(None, further)]


def _joined(parts: Sequence[Found]) -> Found:
    firsts = np.cumsum([0, *(len(part.showers.x) for part in parts[:-1])], dtype=np.int32)
    numbered = [part.members._replace(shower=part.members.shower + n) for part, n in zip(parts, firsts, strict=True)]
    members = Members._make(map(np.concatenate, zip(*numbered, strict=True)))
    order = row_order(members.row)
    showers = Showers._make(map(np.concatenate, zip(*(part.showers for part in parts), strict=True)))
    return Found(showers, Members._make(column[order] for column in members))
