"""What two base tracks say about each other."""

import numpy as np

from emshower.data.arrays import F32, I32, Real, Whole
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline, kernel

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
def film_of(tracks: BaseTracks, i: int) -> int:
    return int(np.searchsorted(tracks.first, i, side="right") - 1)


@inline
def band(tracks: BaseTracks, film: int, y: float, reach: float) -> tuple[int, int]:
    """The rows of a film that lie within `reach` of `y`."""
    return between(tracks.y, tracks.first[film], tracks.first[film + 1], y - reach, y + reach)


@inline
def between(ys: F32, start: int, stop: int, bottom: float, top: float) -> tuple[int, int]:
    """The part of the ascending `ys[start:stop]` from `bottom` up to `top`. Halved together, their reads overlap."""
    low, high, count = start, start, stop - start
    while count > 0:
        half = (count + 1) // 2
        low += half * (ys[np.uint64(low + half - 1)] < bottom)
        high += half * (ys[np.uint64(high + half - 1)] < top)
        count -= half
    return low, high


@inline
def next_near(xs: F32, low: int, high: int, x: float, reach: float) -> int:
    """The first row of `xs[low:high]` within `reach` of `x`, or `high`. For so few that most runs of 32 hold none."""
    centre, most = np.float32(x), np.float32(reach)
    while low < high:
        found = False
        for k in range(np.uint64(low), np.uint64(min(low + 32, high))):
            found |= abs(xs[k] - centre) < most
        if found:
            while not abs(xs[np.uint64(low)] - centre) < most:
                low += 1
            return low
        low += 32
    return high


@kernel
def append_near(xs: F32, first: int, x: float, reach: float, rows: I32, count: int) -> Whole:
    """Put the rows of the `xs` within `reach` of `x` after `rows[:count]`, and count all. `xs` begin at row `first`.

    Few of a band's tracks are near in x too, so their marks are passed over eight at a time, as one number.
    `rows` needs room for one more.
    """
    centre, most, words = np.float32(x), np.float32(reach), np.zeros(len(xs) // 8 + 1, np.uint64)
    near, marked, found, at = words.view(np.uint8), np.empty(len(words), np.uint32), np.uint64(0), np.uint64(count)
    for k in range(len(xs)):
        near[k] = abs(xs[k] - centre) < most
    for word in range(len(words)):
        marked[found] = word
        found += np.uint64(words[word] > 0)
    for word in marked[:found]:
        for k in range(8):
            rows[at] = first + 8 * word + k
            at += np.uint64(near[8 * word + k])
    return np.int64(at)


@kernel
def in_square(tracks: BaseTracks, film: int, x: float, y: float, reach: float) -> I32:
    """The rows of a film that lie within `reach` of a point, in x and in y."""
    low, high = band(tracks, film, y, reach)
    rows = np.empty(high - low + 1, np.int32)
    return rows[: append_near(tracks.x[low:high], low, x, reach, rows, 0)]
