"""The scanned volume, its acceptance and its density, measured from the tracks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emshower.data.arrays import F32, F64, I64, Mask
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import kernel, spread

SAMPLE = 30_000
SMALLEST_SIDE = 10_000.0  # um; a file that lists one shower says nothing of the area scanned around it
SMALLEST_ACCEPTANCE = 0.3  # likewise for its slopes
SMALLEST_DENSITY = 1e-3  # per mm^2 per film; keeps likelihood ratios finite where there is no background
NARROW = 0.2  # a smaller spread of slopes is no scanned background
TRACKS_PER_CELL = 60
PROBES, NEAR, FAR = 200, 4, 32  # tracks around which the density is measured, out to these two numbers of neighbours
UNEVEN = 2.5  # the two densities differ by more for one track in ten of an even background, and most of a shower
EVEN_SHARE = 0.55
RUN = 64  # tracks that are compared together, in vector instructions


class Density(NamedTuple):
    """Of the background, per mm^2 per film."""

    typical: float
    sparse: float  # the lower quartile


def measure_volume(base_tracks: BaseTracks, film_z: F64, pitch: float) -> Geometry:
    """Describe sorted tracks that are still in the input's frame."""
    sample = slice(None, None, max(len(base_tracks.x) // SAMPLE, 1))
    x, y = base_tracks.x[sample], base_tracks.y[sample]
    tx, ty = base_tracks.tx[sample], base_tracks.ty[sample]
    one_shower = len(x) < SAMPLE and np.median(np.hypot(tx - np.median(tx), ty - np.median(ty))) < NARROW
    (left, width), (bottom, height) = (extent(values, SMALLEST_SIDE * one_shower) for values in (x, y))
    steep = int(0.999 * (len(tx) - 1))
    acceptance = max(float(np.partition(np.sqrt(tx * tx + ty * ty), steep)[steep]), SMALLEST_ACCEPTANCE)
    counts = np.diff(base_tracks.first)
    scanned = _scanned(counts)
    if even := even_density(base_tracks):
        density = background = even.typical
    else:
        rank = np.repeat(np.cumsum(scanned) - 1, np.diff(-(-base_tracks.first // sample.step)))
        typical, quiet = _occupancy((x - left) / width, (y - bottom) / height, rank, int(scanned.sum()))
        mean = len(base_tracks.x) / scanned.sum() / (width * height / 1e6)
        density, background = (max(float(mean * share), SMALLEST_DENSITY) for share in (typical, quiet))
    origin = np.array([left, bottom, np.float32(film_z[0])], np.float64)
    local_z = (film_z - origin[2]).astype(np.float32)
    has_chi2 = len(base_tracks.chi2) > 0
    return Geometry(origin, local_z, counts, scanned, pitch, width, height, acceptance, density, background, has_chi2)


def even_density(tracks: BaseTracks) -> Density | None:
    """The density around tracks whose neighbours are spread evenly; None if most are not, as with showers alone.

    It comes from distances between tracks, so the outline of the scan does not matter. Each film counts alike.
    """
    films = np.flatnonzero(np.diff(tracks.first) > 0)
    film = films[np.arange(PROBES) * len(films) // PROBES]
    # Multiples of the golden ratio spread the probes over each film's rows.
    rows = tracks.first[film] + (np.arange(1, PROBES + 1) * 0.618034 % 1 * np.diff(tracks.first)[film]).astype(np.int64)
    near, far = np.empty((2, PROBES))
    spread(_neighbour_areas, PROBES, tracks, film, rows, near, far, grain=50)
    even = (far < UNEVEN * near * FAR / NEAR) & (far * UNEVEN > near * FAR / NEAR)
    if even.mean() < EVEN_SHARE:
        return None
    density = np.sort((FAR - 1 / 3) / far[even])  # the median of a gamma distribution lies a third below its mean
    return Density(float(density[len(density) // 2]), float(density[len(density) // 4]))


@kernel
def _neighbour_areas(start: int, stop: int, tracks: BaseTracks, film: I64, rows: I64, near: F64, far: F64) -> None:
    """The circles around each of `rows` that hold NEAR and FAR other tracks of its film, in mm^2."""
    x, y, squares, run = tracks.x, tracks.y, np.empty(FAR, np.float32), np.empty(RUN, np.float32)
    for k in range(start, stop):
        i, squares[:] = rows[k], np.inf
        low, high, left, right = tracks.first[film[k]], tracks.first[film[k] + 1], i, i + 1
        while left > low or right < high:  # the next run of tracks, on the side where it is nearer in y
            down = right == high or (left > low and y[i] - y[left - 1] < y[right] - y[i])
            if (y[left - 1 if down else right] - y[i]) ** 2 >= squares[-1]:
                break
            first, last = (max(left - RUN, low), left) if down else (right, min(right + RUN, high))
            left, right, own_x, own_y, worst, nearer = min(left, first), max(right, last), x[i], y[i], squares[-1], 0
            for j in range(np.uint64(last - first)):
                run[j] = (x[np.uint64(first) + j] - own_x) ** 2 + (y[np.uint64(first) + j] - own_y) ** 2
                nearer += run[j] < worst
            for j in range(last - first if nearer else 0):
                if run[j] < squares[-1]:
                    at = FAR - 1
                    while at and squares[at - 1] > run[j]:
                        squares[at], at = squares[at - 1], at - 1
                    squares[at] = run[j]
        near[k], far[k] = np.pi * squares[NEAR - 1] / 1e6, np.pi * squares[-1] / 1e6


def extent(values: F32, smallest: float) -> tuple[float, float]:
    """The low edge and the span, without far strays."""
    outer = len(values) // 200
    low, high = (np.partition(values, rank)[rank] for rank in (outer, -1 - outer))
    margin = 0.5 * (high - low)
    near = values[(values >= low - margin) & (values <= high + margin)]
    span = float(near.max() - near.min())
    padding = max(smallest - span, 0) / 2
    return float(np.float32(near.min() - padding)), max(span + 2 * padding, 500.0)


def _scanned(counts: I64) -> Mask:
    """A film counts as lost if it holds far fewer tracks than the films on both sides of it."""
    nearby = sliding_window_view(np.pad(counts, 3), 3).max(axis=1)
    usual = 4 * np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]  # a film between two fogged ones is not lost
    return counts > 0.05 * np.minimum(np.minimum(nearby[:-4], nearby[4:]), usual)


def _occupancy(x: F32, y: F32, film: I64, films: int) -> tuple[float, float]:
    """A typical and a quiet cell's count over the mean count, for points in the unit square of each film."""
    side = max(int((len(x) / TRACKS_PER_CELL) ** (1 / 3)), 3)
    thick = max(films // side, 1)
    shape, whole = (films // thick, side, side), film < films // thick * thick
    cell = np.ravel_multi_index([film // thick, (x * side).astype(int), (y * side).astype(int)], shape, mode="clip")
    counts = np.sort(np.bincount(cell[whole], minlength=np.prod(shape)))
    typical, low, mean = counts[len(counts) // 2], counts[len(counts) // 6], len(x) * thick / films / side**2
    # Even background fluctuates down by about one standard deviation in a sixth of the cells.
    return typical / mean, min(low + np.sqrt(low), typical) / mean
