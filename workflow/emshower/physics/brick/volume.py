"""The scanned volume, its acceptance and its density, measured from the tracks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emshower.data.arrays import F32, F64, I32, I64, Mask
from emshower.data.stack import BaseTracks, Geometry

SAMPLE = 30_000
SMALLEST_SIDE = 10_000.0  # um; a file that lists one shower says nothing of the area scanned around it
SMALLEST_ACCEPTANCE = 0.3  # likewise for its slopes
SMALLEST_DENSITY = 1e-3  # per mm^2 per film; keeps likelihood ratios finite where there is no background
NARROW = 0.2  # a smaller spread of slopes is no scanned background
FINEST_SLOPE, SLOPE_SPAN, SLOPE_BINS = 0.02, 4.6, 24  # bins that widen away from slope 0
TRACKS_PER_CELL = 60


def measure_volume(base_tracks: BaseTracks, film_z: F64, pitch: float) -> Geometry:
    """Describe sorted tracks that are still in the input's frame."""
    sample = slice(None, None, max(len(base_tracks.x) // SAMPLE, 1))
    x, y = base_tracks.x[sample], base_tracks.y[sample]
    tx, ty = base_tracks.tx[sample], base_tracks.ty[sample]
    one_shower = len(x) < SAMPLE and np.median(np.hypot(tx - np.median(tx), ty - np.median(ty))) < NARROW
    (left, width), (bottom, height) = (_extent(values, SMALLEST_SIDE * one_shower) for values in (x, y))
    slope = np.sort(np.sqrt(tx * tx + ty * ty))
    acceptance = max(float(slope[int(0.999 * (len(slope) - 1))]), SMALLEST_ACCEPTANCE)
    counts = np.diff(base_tracks.first)
    scanned = _scanned(counts)
    rank = np.repeat(np.cumsum(scanned) - 1, np.diff(-(-base_tracks.first // sample.step)))
    typical, quiet = _occupancy((x - left) / width, (y - bottom) / height, rank, int(scanned.sum()))
    mean = len(base_tracks.x) / scanned.sum() / (width * height / 1e6)
    density, background = (max(float(mean * share), SMALLEST_DENSITY) for share in (typical, quiet))
    origin = np.array([left, bottom, np.float32(film_z[0])], np.float64)
    local_z = (film_z - origin[2]).astype(np.float32)
    has_chi2 = len(base_tracks.chi2) > 0
    return Geometry(origin, local_z, counts, scanned, pitch, width, height, acceptance, density, background, has_chi2)


def phase_density(geometry: Geometry, density: float) -> float:
    """`density` tracks per mm^2, spread evenly over the accepted slopes: per um^2 and unit slope squared."""
    return density / 1e6 / (np.pi * geometry.acceptance**2)


def slope_crowding(every: BaseTracks, ignored: I32, tracks: BaseTracks, geometry: Geometry) -> F32:
    """How much denser the background is at each of `tracks`' slopes than an even one; knock-ons crowd along a beam."""
    count = len(every.x)
    sample = np.arange(0, count, (count - len(ignored)) // SAMPLE + 1)
    sample = sample[np.append(ignored, count)[np.searchsorted(ignored, sample.astype(np.int32))] != sample]
    edges = FINEST_SLOPE * np.sinh(np.linspace(-SLOPE_SPAN, SLOPE_SPAN, SLOPE_BINS + 1))

    def cell(tx: F32, ty: F32) -> I64:
        column, row = (
            (np.arcsinh(slope / FINEST_SLOPE) + SLOPE_SPAN) * (SLOPE_BINS / 2 / SLOPE_SPAN) for slope in (tx, ty)
        )
        return np.ravel_multi_index((column.astype(int), row.astype(int)), (SLOPE_BINS, SLOPE_BINS), mode="clip")

    even = len(sample) * np.outer(np.diff(edges), np.diff(edges)).ravel() / (np.pi * geometry.acceptance**2)
    found = np.bincount(cell(every.tx[sample], every.ty[sample]), minlength=SLOPE_BINS**2)
    return np.maximum((found + 5) / (even + 5), 0.5).astype(np.float32)[cell(tracks.tx, tracks.ty)]


def _extent(values: F32, smallest: float) -> tuple[float, float]:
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
    return counts > 0.05 * np.minimum(nearby[:-4], nearby[4:])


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
