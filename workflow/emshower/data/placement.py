"""Where a sample's bricks lie in its file, and what else `ingest` learnt about it."""

from typing import NamedTuple

from emshower.data.arrays import I64
from emshower.data.tracks import Brick


class About(NamedTuple):
    rows: int
    format: str
    notes: list[str]


class Placement(NamedTuple):
    """A brick's number and its rows in the file: `scattered`, or else `tracks` rows from `first`."""

    number: int
    first: int
    tracks: int
    scattered: I64 | None

    @classmethod
    def of(cls, brick: Brick) -> "Placement":
        rows, count = brick.rows, len(brick.tracks.x)
        if rows is None or count == 0:
            return cls(brick.number, 0, count, None)
        in_a_run = bool((rows[1:] - rows[:-1] == 1).all())
        return cls(brick.number, int(rows[0]), count, None if in_a_run else rows)

    @property
    def rows(self) -> slice | I64:
        return slice(self.first, self.first + self.tracks) if self.scattered is None else self.scattered
