"""A quick look for the commonest case: no muons, and showers that run through the films as they lie."""

import itertools

import numpy as np

from emshower.data.arrays import F64, I64, U32
from emshower.data.stack import BaseTracks, Stack
from emshower.physics.alignment.searching import through_going
from emshower.physics.alignment.voting import BIN, widening
from emshower.physics.compute.grid import close_pairs
from emshower.physics.compute.kernels import each, kernel
from emshower.physics.tracking.pairs import kink, midplane_offset
from emshower.settings.reconstruction import AlignSettings

FEW, MANY = 10, 60  # links between two films: enough to show that they are in place, and to fit more than that
DIP = 0.2  # showers grow and fade far more slowly than by this factor from film to film
SIGNIFICANCE = 5.0  # standard deviations


def showers_in_place(stack: Stack, settings: AlignSettings) -> I64 | None:
    """Each film's stiff links to the one before; None if they are many, or give any reason to align the films."""
    tracks, geometry = stack.base_tracks, stack.geometry
    films = np.flatnonzero(geometry.scanned)

    def links(gap: tuple[int, int]) -> tuple[int, F64, F64]:
        up, down = (np.arange(*tracks.first[film : film + 2], dtype=np.uint32) for film in gap)
        z, reach = float(geometry.film_z[gap[0]] + geometry.film_z[gap[1]]) / 2, 1.5 * BIN * widening(gap[1] - gap[0])
        pairs, _ = close_pairs(tracks, up, down, z, reach, settings.max_kink, geometry.width)
        return _mean_residuals(tracks, pairs, tracks.first[gap[1]], len(down))

    count, mean, error = map(np.array, zip(*each(links, itertools.pairwise(films.tolist())), strict=True))
    tolerance = np.repeat([settings.shift_tolerance, settings.slope_tolerance], 2)
    behind, ahead = np.r_[0, count[:-1]], np.r_[count[1:], 0]
    per_film = count * np.diff(films)  # fewer tracks stay stiff across lost films
    if (
        np.sort(count)[3 * len(count) // 4] < FEW
        or np.median(count) >= MANY
        or through_going(count)
        or ((np.minimum(behind, ahead) >= FEW) & (per_film < DIP * np.minimum(behind, ahead))).any()
        or ((np.maximum(behind, ahead) >= MANY / 2) & (per_film < DIP * np.maximum(behind, ahead))).any()
        or (np.abs(mean) > np.maximum(tolerance, SIGNIFICANCE * error))[count >= 2 * FEW].any()
    ):
        return None
    matches = np.zeros(len(geometry.film_z), np.int64)
    matches[films[1:]] = count
    return matches


@kernel
def _mean_residuals(tracks: BaseTracks, pairs: U32, start: int, rows: int) -> tuple[int, F64, F64]:
    """The later film's tracks that have a partner; the mean of offset x, y and kink x, y; and the errors of those."""
    total, squares, count = np.zeros(4), np.zeros(4), 0
    seen = np.zeros(rows, np.bool_)
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        if not seen[b - start]:
            seen[b - start], count = True, count + 1
            (dx, dy), (kx, ky) = midplane_offset(tracks, a, b), kink(tracks, a, b)
            for column, value in enumerate((dx, dy, np.float64(kx), np.float64(ky))):
                total[column] += value
                squares[column] += value**2
    for column in range(4):
        total[column] /= max(count, 1)
        squares[column] = np.sqrt(max(squares[column] / max(count, 1) - total[column] ** 2, 0) / max(count, 1))
    return count, total, squares
