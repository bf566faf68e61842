"""Choose a brick's tiles from an even sample of its tracks."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from emshower.data.arrays import F64, Floats
from emshower.data.tiles import Tiling, Window, square
from emshower.data.tracks import Tracks
from emshower.physics.brick.beam import Peak, highest_peak
from emshower.settings.reading import TileSettings

SAMPLE = 200_000  # tracks in which to look for a beam
FULL_BEAM = 0.3  # the share from which a track takes the most memory
UNLINKED_GAIN = 2.0  # times as many tracks fit in the same memory where hardly any of them link or shower
WORTH_CUTTING = 1.25  # tiles; a brick that is smaller needs no margins, and its steps are jobs of their own
MARGINS = (0.08, 0.05)  # of a tile's side: with no beam, and in a full one, where only narrow halos stand out
SAMPLE_SHARE = 0.3  # of a tile's tracks, in the window that films and models are measured in
STRAYS = 0.002  # share of the tracks on each side that says nothing about the extent
PLENTY = 5000  # points, which measure the side of the square that holds them to 1 %
SPARE = 0.97  # of a tile's tracks are aimed at, so that the sample's noise does not cut it again


def find_beam(tracks: Tracks) -> Peak:
    """Zeros if there is none. Its slopes are rounded, so that which tracks were sampled does not move the tiles."""
    peak = highest_peak(tracks.tx, tracks.ty, SAMPLE)
    return peak._replace(tx=round(peak.tx, 3), ty=round(peak.ty, 3)) if peak.is_beam() else Peak(0, 0, 0, 0)


def tracks_per_tile(beam: Peak, settings: TileSettings) -> float:
    """Memory goes to linked tracks and to showers, and a beam's muons make both."""
    linked = min(beam.share / FULL_BEAM, 1)
    return settings.tracks / (linked + (1 - linked) / UNLINKED_GAIN)


def fits_whole(count: int, sample: Tracks, settings: TileSettings) -> bool:
    """Whether `count` tracks like those of `sample` are better not cut."""
    return count <= WORTH_CUTTING * tracks_per_tile(find_beam(sample), settings)


def plan_tiles(sample: Tracks, count: int, settings: TileSettings) -> Tiling:
    """Tiles for a brick of `count` tracks, each of which holds no more than `settings` allows, with its margin."""
    beam, z = find_beam(sample), float(np.median(sample.z).round())
    plane = Window(-math.inf, math.inf, -math.inf, math.inf, z, beam.tx, beam.ty)
    points = np.stack(plane.projected(sample.x, sample.y, sample.z)).astype(np.float64)
    most = tracks_per_tile(beam, settings) * len(sample.x) / count  # of the sample's
    side = _side_holding(points, most)
    margin = (
        float(round(np.interp(beam.share, (0, FULL_BEAM), MARGINS) * side))
        if settings.margin == "auto"
        else settings.margin
    )
    boxes = np.array(list(_cut(np.reshape(plane[:4], (2, 2)), points, most, margin))).reshape(-1, 4)
    extent = Window._make([*_span(points[0]), *_span(points[1]), *plane[4:]])
    window = plane if len(boxes) == 1 else _densest(points, SAMPLE_SHARE * most, extent)
    return Tiling(boxes, z, beam.tx, beam.ty, margin, side, window, extent)


def _span(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [STRAYS, 1 - STRAYS]).tolist()
    beyond = (high - low) * STRAYS / (1 - 2 * STRAYS)
    return low - beyond, high + beyond


def _half_side(points: F64, centre: F64, count: float) -> float:
    """Of the square around `centre` that holds `count` of the points."""
    step = int(count // PLENTY) + 1
    distance = np.maximum(np.abs(points[0, ::step] - centre[0]), np.abs(points[1, ::step] - centre[1]))
    rank = min(int(count / step), len(distance) - 1)
    return float(np.partition(distance, rank)[rank])


def _probes(points: F64) -> F64:
    return points[:, np.random.default_rng(0).integers(points.shape[1], size=31)].T


def _side_holding(points: F64, count: float) -> float:
    """Of a square with `count` of the points, at a typical density, whatever the outline of the scan."""
    few = max(min(count, points.shape[1] / 64), 1)
    half = np.median([_half_side(points, centre, few) for centre in _probes(points)])
    return max(float(2 * half * math.sqrt(count / few)), 1.0)


def _densest(points: F64, count: float, extent: Window) -> Window:
    """A model refuses tiles far denser than its sample, but no sparser ones. Of places alike, the middle is taken."""
    centres = [np.array([extent.x_min + extent.x_max, extent.y_min + extent.y_max]) / 2, *_probes(points)]
    halves = np.array([_half_side(points, centre, count) for centre in centres])
    best = int(np.argmax(halves <= 1.1 * halves.min()))
    x, y = centres[best].round()
    return square(x, y, extent.z, extent.tx, extent.ty, round(halves[best]))


def _within(points: F64, box: F64) -> F64:
    return points[:, ((points >= box[:, :1]) & (points < box[:, 1:])).all(axis=0)]


def _cut(box: F64, points: F64, most: float, margin: float) -> Iterator[F64]:
    """Cut into strips with equally many points, and those in turn, until each fits with its margin."""
    seen = _within(points, box + np.array([-margin, margin]))
    own = _within(seen, box)
    if seen.shape[1] <= most or own.shape[1] < 2:
        yield box
        return
    spans = np.array([np.ptp(_span(values)) for values in own])
    if spans.max() < margin:  # cutting would hardly make its window smaller
        yield box
        return
    parts = _parts(spans, np.isfinite(box).sum(axis=1), spans.prod() * SPARE * most / own.shape[1], margin)
    axis = int(np.argmax(parts)) if parts[0] != parts[1] else int(np.argmax(spans))
    cuts = np.unique(np.quantile(own[axis], np.arange(1, max(parts[axis], 2)) / max(parts[axis], 2)))
    for edges in itertools.pairwise([box[axis, 0], *cuts[cuts > own[axis].min()], box[axis, 1]]):
        strip = box.copy()
        strip[axis] = edges
        yield from [strip] if (strip == box).all() else _cut(strip, seen, most, margin)


def _parts(spans: F64, inner_edges: Floats, area: float, margin: float) -> tuple[int, int]:
    """The numbers of parts along x and y whose windows are within `area`, and have the least of it in all."""
    parts = np.arange(1, 1001)
    width, height = (
        span / parts + margin * np.minimum(edges + parts - 1, 2) for span, edges in zip(spans, inner_edges, strict=True)
    )
    total = np.outer(
        *(span + margin * (edges + 2 * (parts - 1)) for span, edges in zip(spans, inner_edges, strict=True))
    )
    along_x, along_y = np.unravel_index(np.where(np.outer(width, height) <= area, total, np.inf).argmin(), total.shape)
    return int(parts[along_x]), int(parts[along_y])
