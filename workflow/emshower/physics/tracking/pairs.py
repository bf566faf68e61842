"""What two base tracks say about each other."""

import numpy as np

from emshower.data.arrays import F32, Real
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline

LEVER = 0.24  # midplane offset over kink for multiple scattering, in pitches per film crossed
RESOLUTION = 0.012  # the scatter that measurement errors alone give a link
MISS = 0.15  # a rough chance that scanning misses a track


@inline
def project(tracks: BaseTracks, i: int, z: Real) -> tuple[float, float]:
    """Where track `i` crosses the plane at `z`, in um."""
    step = z - tracks.z[i]
    return tracks.x[i] + tracks.tx[i] * step, tracks.y[i] + tracks.ty[i] * step


@inline
def midplane_offset(tracks: BaseTracks, a: int, b: int) -> tuple[float, float]:
    """From track `a` to track `b` in the plane midway between them, in um."""
    half = (tracks.z[b] - tracks.z[a]) / 2
    dx, dy = tracks.x[b] - tracks.x[a], tracks.y[b] - tracks.y[a]
    return dx - (tracks.tx[a] + tracks.tx[b]) * half, dy - (tracks.ty[a] + tracks.ty[b]) * half


@inline
def kink(tracks: BaseTracks, a: int, b: int) -> tuple[float, float]:
    """The change of slope from track `a` to track `b`."""
    return tracks.tx[b] - tracks.tx[a], tracks.ty[b] - tracks.ty[a]


@inline
def norm(x: float, y: float) -> float:
    return np.sqrt(x * x + y * y)


@inline
def scatter(tracks: BaseTracks, a: int, b: int, gap: int, pitch: float) -> float:
    """Kink and offset in one number, per plate crossed: about 12 MeV over the momentum, in lead."""
    dx, dy = midplane_offset(tracks, a, b)
    kx, ky = kink(tracks, a, b)
    return np.sqrt((kx * kx + ky * ky + (dx * dx + dy * dy) / (LEVER * pitch * gap) ** 2) / gap)


@inline
def log_likelihood_ratio(link_scatter: float, gap: int, missed: int, pitch: float, background: float) -> float:
    """Of a link against a chance pair, for `background` tracks per um^2 and slope squared.

    True links are spread evenly over about 3.5 units of log(scatter), in four dimensions.
    """
    true = 1 / (3.5 * 2 * np.pi**2 * (link_scatter**2 + RESOLUTION**2) ** 2)
    return np.log(true / (background * (LEVER * pitch * gap * gap) ** 2)) + missed * np.log(MISS)


@inline
def band(tracks: BaseTracks, film: int, y: float, reach: float) -> tuple[int, int]:
    """The rows of a film that lie within `reach` of `y`."""
    ys, start, stop = tracks.y, tracks.first[film], tracks.first[film + 1]
    return _first_above(ys, start, stop - start, y - reach), _first_above(ys, start, stop - start, y + reach)


@inline
def _first_above(ys: F32, low: int, count: int, y: float) -> int:
    while count > 0:
        half = (count + 1) // 2
        low, count = low + half * (ys[low + half - 1] < y), count - half
    return low
