"""The scanned volume, its acceptance and its density, measured from the tracks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emshower.data.arrays import F32, F64, I64, Mask
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import kernel

SAMPLE = 30_000
SMALLEST_SIDE = 10_000.0  # um; a file that lists one shower says nothing of the area scanned around it
SMALLEST_ACCEPTANCE = 0.3  # likewise for its slopes
SMALLEST_DENSITY = 1e-3  # per mm^2 per film; keeps likelihood ratios finite where there is no background
NARROW = 0.2  # a smaller spread of slopes is no scanned background
TRACKS_PER_CELL = 60
PROBES, NEAR, FAR = 200, 4, 32  # tracks around which the density is measured, out to these two numbers of neighbours
UNEVEN = 2.5  # the two densities differ by more for one track in ten of an even background, and most of a shower
EVEN_SHARE = 0.55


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
    slope = np.sort(np.sqrt(tx * tx + ty * ty))
    acceptance = max(float(slope[int(0.999 * (len(slope) - 1))]), SMALLEST_ACCEPTANCE)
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
    near, far = _neighbour_areas(tracks, film, rows)
    even = (far < UNEVEN * near * FAR / NEAR) & (far * UNEVEN > near * FAR / NEAR)
    if even.mean() < EVEN_SHARE:
        return None
    density = np.sort((FAR - 1 / 3) / far[even])  # the median of a gamma distribution lies a third below its mean
    return Density(float(density[len(density) // 2]), float(density[len(density) // 4]))


@kernel
def _neighbour_areas(tracks: BaseTracks, film: I64, rows: I64) -> tuple[F64, F64]:
    """The circles around each of `rows` that hold NEAR and FAR other tracks of its film, in mm^2."""
    near, far, squares = np.empty(len(rows)), np.empty(len(rows)), np.empty(FAR, np.float32)
    x, y = tracks.x, tracks.y
    for k, i in enumerate(rows):
        squares[:] = np.inf
        low, high = tracks.first[film[k]], tracks.first[film[k] + 1]
        for away in range(1, high - low):
            searching = False
            for j in (i - away, i + away):
                if low <= j < high and (y[j] - y[i]) ** 2 < squares[-1]:
                    searching, square, at = True, (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2, FAR - 1
                    if square < squares[-1]:
                        while at and squares[at - 1] > square:
                            squares[at], at = squares[at - 1], at - 1
                        squares[at] = square
            if not searching:
                break
        near[k], far[k] = np.pi * squares[NEAR - 1] / 1e6, np.pi * squares[-1] / 1e6
    return near, far


def extent(values: F32, smallest: float) -> tuple[float, float]:
    """The low edge and the span, without far strays."""
    ordered = np.sort(values)
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    margin = 0.5 * (high - low)
    near = ordered[(ordered >= low - margin) & (ordered <= high + margin)]
    span = float(near[-1] - near[0])
    padding = max(smallest - span, 0) / 2
    return float(np.float32(near[0] - padding)), max(span + 2 * padding, 500.0)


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
