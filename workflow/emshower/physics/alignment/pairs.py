"""All of a brick's matches in one table, and what is left of their offsets and kinks under a correction."""

from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import linear_maps
from emshower.data.arrays import F64, I32, I64, Mask, Points
from emshower.data.stack import BaseTracks
from emshower.physics.alignment.formulas import mapped
from emshower.physics.alignment.matching import Matches
from emshower.physics.compute.kernels import kernel, spread

LEAST_WEIGHT = 0.01


class Pairs(NamedTuple):
    """Gap `g`, between the films `before[g]` and `after[g]`, holds the pairs `first[g]:first[g + 1]`."""

    before: I64
    after: I64
    beam: Points
    window: F64
    first: I64
    up: I32
    down: I32
    held_out: Mask
    weight: F64
    distortion: Points  # the part of its offset that a local field explains, um

    def take(self, rows: I64) -> "Pairs":
        columns = {name: getattr(self, name)[rows] for name in ("up", "down", "held_out", "weight", "distortion")}
        return self._replace(first=np.searchsorted(rows, self.first), **columns)

    def weighty(self) -> "Pairs":
        """Those that count in a fit; lighter ones would only cost time."""
        return self.take(np.flatnonzero(self.weight > LEAST_WEIGHT))

    def gap(self) -> I64:
        """Each pair's gap."""
        return np.repeat(np.arange(len(self.before)), np.diff(self.first))


class Residuals(NamedTuple):
    """Each pair's position and offset in the midplane (um), its mean slope, and its kink."""

    position: Points
    slope: Points
    offset: Points
    kink: Points


def join_matches(matches: list[Matches]) -> Pairs:
    return Pairs(
        distortion=np.zeros(sum(len(each.up) for each in matches), np.complex64),
        first=np.cumsum([0, *(len(each.up) for each in matches)]),
        **{name: np.array([getattr(each, name) for each in matches]) for name in ("before", "after")},
        **{name: np.array([getattr(each.relation, name) for each in matches]) for name in ("beam", "window")},
        **{
            name: np.concatenate([getattr(each, name) for each in matches])
            for name in ("up", "down", "held_out", "weight")
        },
    )


def residuals(tracks: BaseTracks, pairs: Pairs, maps: Any, centre: complex) -> Residuals:
    """The pairs once each film's FILM_MAP, and each pair's distortion, is taken out."""
    result = Residuals._make(np.empty(len(pairs.up), np.complex64) for _ in Residuals._fields)
    spread(_residuals, len(pairs.before), tracks, pairs, linear_maps(maps, centre), result, grain=8)
    np.subtract(result.offset, pairs.distortion, out=result.offset)
    return result


@kernel
def _residuals(start: int, stop: int, tracks: BaseTracks, pairs: Pairs, maps: Any, out: Residuals) -> None:
    x, y, z, tx, ty = tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty
    ups, downs, (position, mean_slope, offset, kink) = pairs.up, pairs.down, out
    for gap in range(start, stop):
        before, after = maps[pairs.before[gap]], maps[pairs.after[gap]]
        for k in range(pairs.first[gap], pairs.first[gap + 1]):
            a, b = ups[k], downs[k]
            up, up_z, up_slope = mapped(complex(x[a], y[a]), z[a], complex(tx[a], ty[a]), before)
            down, down_z, down_slope = mapped(complex(x[b], y[b]), z[b], complex(tx[b], ty[b]), after)
            slope = (up_slope + down_slope) * 0.5
            position[k], mean_slope[k] = (up + down) * 0.5, slope
            offset[k], kink[k] = down - up - slope * (down_z - up_z), down_slope - up_slope
