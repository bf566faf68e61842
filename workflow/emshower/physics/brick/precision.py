"""Whether a brick lists base tracks more than once, and how far the measurements of one track differ.

Such doubles are told from real pairs on *lone* tracks, away from beams and shower cores. Doubles of those lie within
the microscope's precision of each other, in every direction, with nothing just beyond. A photon's pair opens from film
to film, so real pairs are about as common just beyond any distance as within it, and chance pairs are commoner.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I64, Mask
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline, kernel

MOST_COPIES = 4  # at the corner of four views
LONE_DISTANCE, LONE_KINK = 60.0, 0.1  # um, slope; a lone track has no more than its copies this near
REACH, BEND = (1.5, 20.0), (1.5e-3, 0.04)  # um, slope; from a file rounded to um and mrad, to a poor microscope
SIGMAS = 4.3  # reach and bend in standard deviations: twice the radius that holds 90 % of a Gaussian in a plane
RUN = 32  # the steepest of so many tracks is sampled, which in a beam is seldom one of its muons
FEWEST_DIRECTIONS, DIRECTION_CELL = 15, 0.02  # a real pair that stays together keeps to a few such cells of slope
MOST_BEYOND = 0.1  # pairs out to twice the reach, per double; a pair that opens as z^1.5 gives 2^(2/3) - 1 = 0.6
SIDEBAND = 3.0  # reaches within which unrelated neighbours are counted


class LoneTracks(NamedTuple):
    """Sampled lone tracks that have a neighbour. A row lists the neighbours, and is padded with infinity."""

    track: I64
    offset: F32  # um
    kink: F32
    listed: F32  # um; the distance between the positions as listed, which may be at different z

    def take(self, rows: Mask | np.bool_) -> "LoneTracks":
        return LoneTracks._make(column[rows] for column in self)


class Precision(NamedTuple):
    """How the measurements of one track differ."""

    reach: float  # um; the largest offset
    bend: float  # the largest kink
    window: float  # um; how far in x and y the search must look
    copies: int  # the most measurements of one track


def lone_tracks(tracks: BaseTracks, size: int) -> LoneTracks:
    """Of about `size` tracks, taken evenly from the whole stack."""
    stride = max(len(tracks.x) // size, 1)
    sample = _steepest(tracks.tx, tracks.ty, stride, min(stride, RUN))
    offset, kink, listed = np.full((3, len(sample), MOST_COPIES - 1), np.inf, np.float32)
    found = _list_neighbours(tracks, LoneTracks(sample, offset, kink, listed))
    return LoneTracks(sample[:found], offset[:found], kink[:found], listed[:found])


def measure_precision(tracks: BaseTracks, lone: LoneTracks) -> Precision | None:
    """None if the lone tracks show no doubles."""
    reach, bend = _peak(lone)
    # Views and cells may differ in precision, so the tracks outside the first peak may show a second.
    rest = lone.take(~_within(lone, reach, bend).any(axis=1))
    wider_reach, wider_bend = np.maximum(_peak(rest), (reach, bend)).tolist()
    if shows_doubles(tracks, rest, wider_reach, wider_bend):
        reach, bend = wider_reach, wider_bend
    elif not shows_doubles(tracks, lone, reach, bend):
        return None
    inside = _within(lone, reach, bend)
    # Three or four copies must be seen in more than the odd real pair whose two tracks were both doubled.
    copies = 1 + int(np.quantile(inside.sum(axis=1)[inside.any(axis=1)], 0.995, method="lower"))
    window = max(SIDEBAND * reach, 1.5 * float(lone.listed[inside].max()))
    return Precision(reach, bend, window, MOST_COPIES if copies > 2 else 2)


def _peak(lone: LoneTracks) -> tuple[float, float]:
    """Reach and bend. Each round takes a multiple of a quantile of the pairs that the last one let in."""
    reach, bend = max(REACH), max(BEND)
    # The median finds the peak among real pairs, and the later rounds follow its tail.
    for quantile, multiple in ((0.5, 2 * SIGMAS), *[(0.9, 2)] * 3):
        inside = _within(lone, reach, bend)
        if np.count_nonzero(inside) < FEWEST_DIRECTIONS:
            break
        offset, kink = multiple * np.quantile([lone.offset[inside], lone.kink[inside]], quantile, axis=1)
        reach, bend = float(np.clip(offset, *REACH)), float(np.clip(kink, *BEND))
    return reach, bend


def _within(lone: LoneTracks, reach: float, bend: float) -> Mask:
    return (lone.offset < reach) & (lone.kink < bend)


def shows_doubles(tracks: BaseTracks, lone: LoneTracks, reach: float, bend: float) -> bool:
    """Whether there are pairs within reach and bend in many directions, and few out to twice as far."""
    doubled = lone.track[_within(lone, reach, bend).any(axis=1)]
    beyond = np.count_nonzero(_within(lone, 2 * reach, 2 * bend).any(axis=1)) - len(doubled)
    directions = np.unique(np.round((tracks.tx[doubled] + 1j * tracks.ty[doubled]) / DIRECTION_CELL))
    return len(directions) >= FEWEST_DIRECTIONS and bool(beyond < MOST_BEYOND * len(doubled))


@inline
def offset_between(dx: float, dy: float, dz: float, tx: float, ty: float) -> float:
    """In um. A second measurement at another z may have moved along the track, or only its z may be in error."""
    return np.sqrt(min(dx * dx + dy * dy, (dx - tx * dz) ** 2 + (dy - ty * dz) ** 2))


@kernel
def _steepest(tx: F32, ty: F32, stride: int, run: int) -> I64:
    """The steepest of `run` tracks in a row, every `stride` tracks."""
    chosen = np.empty(len(tx) // stride, np.int64)
    for k in range(len(chosen)):
        best, most = 0, -1.0
        for i in range(k * stride, k * stride + run):
            square = tx[i] * tx[i] + ty[i] * ty[i]
            best, most = (i if square > most else best), max(square, most)
        chosen[k] = best
    return chosen


@kernel
def _list_neighbours(tracks: BaseTracks, lone: LoneTracks) -> int:
    """Move the lone tracks that have a neighbour to the front of `lone`, fill their rows, and count them."""
    x, y, z, tx, ty = tracks.x, tracks.y, tracks.z, tracks.tx, tracks.ty
    near, count, film = np.empty(MOST_COPIES, np.int64), 0, 0
    for i in lone.track:
        while i >= tracks.first[film + 1]:
            film += 1
        found = 0
        for step, end in ((1, tracks.first[film + 1]), (-1, tracks.first[film] - 1)):
            j = i + step
            while j != end and found < MOST_COPIES and abs(y[j] - y[i]) < LONE_DISTANCE:
                if abs(x[j] - x[i]) < LONE_DISTANCE and np.hypot(tx[j] - tx[i], ty[j] - ty[i]) < LONE_KINK:
                    near[found] = j
                    found += 1
                j += step
        if 0 < found < MOST_COPIES:
            for k, j in enumerate(near[:found]):
                dx, dy = x[j] - x[i], y[j] - y[i]
                lone.offset[count, k] = offset_between(dx, dy, z[j] - z[i], tx[i], ty[i])
                lone.kink[count, k], lone.listed[count, k] = np.hypot(tx[j] - tx[i], ty[j] - ty[i]), np.hypot(dx, dy)
            lone.track[count] = i
            count += 1
    return count
