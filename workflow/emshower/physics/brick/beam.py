"""The peak that a beam's muons make among the slopes."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import Floats

PEAK = 0.02  # in slope: the side of a square that holds a beam's muons, as measured
BEAM = 0.05  # a square with this share of the tracks is a beam; an even background puts a few in 10,000 there
_BINS = round(4 / PEAK)  # of half that side, from a slope of -1 to 1


class Peak(NamedTuple):
    tx: float
    ty: float
    width: float  # the median distance from its middle
    share: float  # of the tracks

    def is_beam(self) -> bool:
        return self.share > BEAM


def peak_of(tx: Floats, ty: Floats) -> Peak:
    """Of slopes that all belong to it."""
    x, y = float(np.median(tx)), float(np.median(ty))
    return Peak(x, y, float(np.median(np.hypot(tx - x, ty - y))), 1.0)


def highest_peak(tx: Floats, ty: Floats, most: int) -> Peak:
    """The fullest square among an even sample of at `most` so many slopes."""
    slopes = np.array([column[:: len(tx) // most + 1] for column in (tx, ty)], np.float64)
    column, row = np.clip((slopes + 1) * (_BINS / 2), 0, _BINS - 1).astype(np.int64)
    counts = np.bincount(column * _BINS + row, minlength=_BINS**2).reshape(_BINS, _BINS)
    counts = counts[1:, 1:] + counts[1:, :-1] + counts[:-1, 1:] + counts[:-1, :-1]
    corner = np.unravel_index(counts.argmax(), counts.shape)
    near = (np.abs(column - corner[0] - 0.5) < 2) & (np.abs(row - corner[1] - 0.5) < 2)
    return peak_of(*slopes[:, near])._replace(share=float(counts.max() / len(near))) if near.any() else Peak(0, 0, 0, 0)
