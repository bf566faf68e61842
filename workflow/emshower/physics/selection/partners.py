"""A plain tracker's view of base tracks, which stands for the unknown one that selected a file's."""

import numpy as np

from emshower.data.arrays import F32, I64
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.tracking.pairs import band, project


@kernel
def _search(
    start: int, stop: int, tracks: BaseTracks, rows: I64, films: I64, reach: float, aside: float, found: I64, gap: F32
) -> None:
    for k in range(start, stop):
        i, film = rows[k], films[k]
        if not (0 <= film < len(tracks.first) - 1 and tracks.first[film] < tracks.first[film + 1]):
            continue
        depth = abs(tracks.z[tracks.first[film]] - tracks.z[i])
        low, high = band(tracks, film, project(tracks, i, tracks.z[tracks.first[film]])[1], 0.75 * reach * depth)
        least = reach**2
        for j in range(low, high):
            half = (tracks.z[j] - tracks.z[i]) / 2
            dx = (tracks.x[j] - tracks.x[i] - aside) / half - tracks.tx[i] - tracks.tx[j]
            dy = (tracks.y[j] - tracks.y[i]) / half - tracks.ty[i] - tracks.ty[j]
            square = dx**2 + dy**2 + (tracks.tx[j] - tracks.tx[i]) ** 2 + (tracks.ty[j] - tracks.ty[i]) ** 2
            if square < least:
                least, found[k], gap[k] = square, j, np.sqrt(square)


def nearest(tracks: BaseTracks, rows: I64, films: I64, reach: float, aside: float = 0.0) -> tuple[I64, F32]:
    """For each of `rows`, the best partner on its one of `films` and their mismatch; -1 and infinity beyond `reach`.

    The mismatch is the kink and the offset midway over half the distance, in quadrature. With `aside`, each track
    looks that many micrometres beside itself, where it has only chance partners.
    """
    found, gap = np.full(len(rows), -1), np.full(len(rows), np.inf, np.float32)
    spread(_search, len(rows), tracks, rows, films, float(reach), float(aside), found, gap, grain=256)
    return found, gap


def least_mismatch(tracks: BaseTracks, rows: I64, films: int, reach: float, aside: float = 0.0) -> F32:
    """With any track on the next `films` films that hold tracks, to either side."""
    filled = np.flatnonzero(np.diff(tracks.first))
    place = np.searchsorted(tracks.first[filled], rows, "right") - 1 + films
    padded = np.pad(filled, films, constant_values=-1)
    steps = [sign * step for step in range(1, films + 1) for sign in (-1, 1)]
    return np.asarray(np.min([nearest(tracks, rows, padded[place + step], reach, aside)[1] for step in steps], axis=0))
