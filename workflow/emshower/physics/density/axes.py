"""The axis of a dense core, fitted to the base tracks around it without linking any."""

import numpy as np

from emshower.data.arrays import F64, I32, Mask
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.density.peaks import CELL, HALF_WINDOW, Peaks, significance
from emshower.physics.showers.halo import TX, Line, axis_of, line_of, relative
from emshower.physics.tracking.pairs import append_near, band, film_of, norm, project

TUBE = 2.5 * CELL  # um; holds the core wherever in its peak it lies
CONE = 0.06  # in slope; a core's tracks have over 0.2 GeV, and scatter by less
STEEPEST = 0.6  # slope of an axis
VOTERS = 48
BLEMISH, BLEMISH_FILMS = 0.9, 3  # a peak with this share of its tracks on so few films is a scratch; a shower is long
CONFIRMED = 5.0  # standard deviations of the tracks on an axis, over those beside it with the same slopes
# The scales of the weights in distance (um) and in slope, from a peak's size down to that of the hardest tracks.
SCALES = ((30.0, 0.02), (20.0, 0.015), (14.0, 0.012), (10.0, 0.01), (8.0, 0.008), (8.0, 0.008))
SAME = (20.0, 0.008)  # um and slope; two fits to one core differ by less
EARLIER = 0.04  # in log(tracks) a film; of two like fits the earlier is kept, as a core later splits into its branches
FILMS_FOLLOWED = 30  # from a peak; over more, an axis that is fitted there is too uncertain to compare


def core_axes(tracks: BaseTracks, geometry: Geometry, muon: Mask, peaks: Peaks, fewest: int) -> tuple[F64, I32, F64]:
    """For each core at its densest: a row of x, y, z, tx and ty, the film, and its tracks above the background."""
    lines, excess = np.empty((len(peaks.x), len(Line._fields))), np.zeros(len(peaks.x))
    spread(_fit_peaks, len(lines), tracks, geometry, muon, peaks, lines, excess, grain=16)
    order = np.flatnonzero(excess >= fewest)
    order = order[np.argsort(EARLIER * peaks.film[order] - np.log(excess[order]), kind="stable")]
    kept = order[distinct(lines[order], FILMS_FOLLOWED * geometry.pitch)]
    return lines[kept], peaks.film[kept], excess[kept]


@kernel
def distinct(lines: F64, reach: float) -> Mask:
    """The lines that do not lie on an earlier one, within `reach` um of its point."""
    keep, order = np.ones(len(lines), np.bool_), np.argsort(lines[:, TX], kind="mergesort")
    slopes = lines[order, TX]
    for a in range(len(lines)):
        if keep[a]:
            own = axis_of(lines, a)
            for b in order[np.searchsorted(slopes, own.tx - SAME[1]) : np.searchsorted(slopes, own.tx + SAME[1])]:
                dx, dy, kx, ky, depth = relative(axis_of(lines, b), own)
                near = norm(dx, dy) < SAME[0] + abs(depth) * SAME[1] / 8
                if b > a and near and abs(depth) < reach and norm(kx, ky) < SAME[1]:
                    keep[b] = False
    return keep


@kernel
def tube(tracks: BaseTracks, geometry: Geometry, axis: Line, low: int, high: int, radius: float, cone: float) -> I32:
    """The base tracks of the films `low` to `high` within `radius` um and `cone` in slope of an axis."""
    rows, count, xs = np.empty(256, np.int32), 0, tracks.x
    for film in range(max(low, 0), min(high + 1, len(geometry.film_z))):
        depth = geometry.film_z[film] - axis.z
        # A track may lie off its film's plane.
        x, reach = axis.x + axis.tx * depth, radius + 5
        begin, end = band(tracks, film, axis.y + axis.ty * depth, reach)
        if count + end - begin >= len(rows):
            kept, rows = rows[:count], np.empty(2 * (count + end - begin), np.int32)
            rows[:count] = kept
        for i in rows[count : append_near(xs[begin:end], begin, x, reach, rows, count)]:
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            rows[count] = i
            count += (dx * dx + dy * dy < radius**2) & (kx * kx + ky * ky < cone**2)
    return rows[:count]


@kernel
def refit(tracks: BaseTracks, rows: I32, axis: Line, distance: float, angle: float, opening: float) -> Line:
    """A step of least squares with Cauchy weights, whose scale grows from `distance` by `opening` downstream."""
    total = first = second = 1e-12
    sum_x = sum_y = turn_x = turn_y = 0.0
    for i in rows:
        dx, dy, kx, ky, depth = relative(line_of(tracks, i), axis)
        per_area = 1 / (distance**2 + (opening * max(depth, 0)) ** 2)
        weight = 1 / (1 + (dx * dx + dy * dy) * per_area + (kx * kx + ky * ky) / angle**2) ** 2
        near, aimed = weight * per_area, weight / angle**2
        total, first, second = total + near, first + near * depth, second + near * depth**2 + aimed
        sum_x, sum_y = sum_x + near * dx, sum_y + near * dy
        turn_x, turn_y = turn_x + near * dx * depth + aimed * kx, turn_y + near * dy * depth + aimed * ky
    scale = 1 / max(total * second - first**2, 1e-24)
    x, y = axis.x + (second * sum_x - first * turn_x) * scale, axis.y + (second * sum_y - first * turn_y) * scale
    tx, ty = axis.tx + (total * turn_x - first * sum_x) * scale, axis.ty + (total * turn_y - first * sum_y) * scale
    return Line(x, y, axis.z, tx, ty)


@kernel
def _direction(tracks: BaseTracks, geometry: Geometry, muon: Mask, x: float, y: float, film: int) -> Line:
    """The commonest slopes among the tracks of three films that point at a peak; NaN if none does."""
    z, rows = geometry.film_z[film], [0 for _ in range(0)]
    for other in range(max(film - 1, 0), min(film + 2, len(geometry.film_z))):
        reach = 1.5 * CELL + STEEPEST * abs(geometry.film_z[other] - z)
        begin, end = band(tracks, other, y, reach)
        at_x = tracks.x[begin:end] + tracks.tx[begin:end] * (z - tracks.z[begin:end])
        near = np.empty(end - begin + 1, np.int32)
        for i in near[: append_near(at_x, begin, x, 1.5 * CELL, near, 0)]:
            if abs(project(tracks, i, z)[1] - y) < 1.5 * CELL and abs(tracks.x[i] - x) < reach and not muon[i]:
                rows.append(i)
    best, tx, ty = 0.0, np.nan, np.nan
    for a in rows[:: len(rows) // VOTERS + 1]:
        votes = 0.0
        for b in rows:
            votes += 1 / (1 + (norm(tracks.tx[a] - tracks.tx[b], tracks.ty[a] - tracks.ty[b]) / SCALES[0][1]) ** 2) ** 2
        if votes > best:
            best, tx, ty = votes, tracks.tx[a], tracks.ty[a]
    return Line(x, y, np.float64(z), tx, ty)


@kernel
def _fit_peaks(
    start: int, stop: int, tracks: BaseTracks, geometry: Geometry, muon: Mask, peaks: Peaks, lines: F64, excess: F64
) -> None:
    for peak in range(start, stop):
        film = peaks.film[peak]
        axis = _direction(tracks, geometry, muon, peaks.x[peak], peaks.y[peak], film)
        if np.isnan(axis.tx):
            continue
        for scales in (SCALES[:3], SCALES[3:]):
            rows = tube(tracks, geometry, axis, film - HALF_WINDOW - 1, film + HALF_WINDOW + 1, TUBE, CONE)
            rows = rows[~muon[rows]]
            for distance, angle in scales:
                axis = refit(tracks, rows, axis, distance, angle, 0.0)
        inside, outside, by_film = 0, 0, np.zeros(2 * HALF_WINDOW + 3)
        for i in rows:
            dx, dy, kx, ky, _ = relative(line_of(tracks, i), axis)
            if norm(kx, ky) < CONE / 2:
                inside, outside = inside + (norm(dx, dy) < CELL), outside + (norm(dx, dy) > 1.5 * CELL)
                by_film[film_of(tracks, i) - film + HALF_WINDOW + 1] += norm(dx, dy) < CELL
        if np.sort(by_film)[-BLEMISH_FILMS:].sum() > BLEMISH * inside:
            continue
        expected = outside * CELL**2 / (TUBE**2 - (1.5 * CELL) ** 2)
        excess[peak] = (inside - expected) * (significance(inside, expected) >= CONFIRMED)
        for column, value in enumerate(axis):
            lines[peak, column] = value
