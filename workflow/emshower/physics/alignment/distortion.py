"""Each film's smooth local distortion, from the offsets that the affine maps leave."""

from typing import NamedTuple

import numpy as np

from emshower.data.alignment import Distortion
from emshower.data.arrays import F64, I32, Points
from emshower.data.stack import Geometry
from emshower.physics.alignment.formulas import grid_cell, interpolated
from emshower.physics.alignment.pairs import Pairs, Residuals
from emshower.physics.alignment.relation import outside_beam, square, stiffness
from emshower.physics.compute.kernels import each, inline, kernel

MATCHES_PER_CELL = (24, 6)  # these give a node to about a third of one match's error, and to two thirds
FINEST_SPACING = 750.0  # um; follows distortions with wavelengths from 3 mm
MOST_NODES = 2**16  # per film
ROUNDS = 10
PEAK_BINS = 12  # across the window
PEAK_SIGNIFICANCE = 5.0  # standard deviations
HELD_TO_ZERO = 1.0  # matches' worth, so that nodes at the rim of the scanned area stay tame


class LocalFit(NamedTuple):
    distortion: Distortion
    pairs: Pairs  # with their distortions, and the sharper weights that those allow
    resolution: F64  # of each gap's stiff tracks: r.m.s. offset along one axis, um
    kink_resolution: F64


def grid_spacings(geometry: Geometry, match_area: float) -> list[float]:
    """The spacings worth trying, widest first, in um. `match_area` is the um^2 that hold one match."""
    finest = max(FINEST_SPACING, np.sqrt(geometry.width * geometry.height / MOST_NODES))
    return sorted({float(max(np.sqrt(count * match_area), finest)) for count in MATCHES_PER_CELL}, reverse=True)


def fit_distortion(geometry: Geometry, pairs: Pairs, left: Residuals, spacing: float, max_kink: float) -> LocalFit:
    """Fit a field to each gap, and add the fields up."""
    shape = (int(geometry.height / spacing) + 2, int(geometry.width / spacing) + 2)
    steps = np.zeros((len(pairs.before), *shape), np.complex128)
    result = pairs._replace(distortion=np.empty_like(left.offset), weight=pairs.weight.copy())

    def fit(gap: int) -> tuple[float, float]:
        return _fit_field(left, result, gap, max_kink, spacing, steps)

    resolution, kink_resolution = np.transpose(each(fit, range(len(steps))))
    field, piece = np.zeros((len(geometry.film_z), *shape), np.complex64), np.arange(len(geometry.film_z))
    for before, after, step in zip(pairs.before, pairs.after, steps, strict=True):
        field[after], piece[after] = field[before] + step, piece[before]
    for first in np.unique(piece[pairs.after]):  # films that are aligned to each other keep their mean frame
        field[piece == first] -= field[piece == first].mean(axis=0)
    return LocalFit(Distortion(field.real.copy(), field.imag.copy(), spacing), result, resolution, kink_resolution)


@kernel
def _fit_field(
    left: Residuals, pairs: Pairs, gap: int, max_kink: float, spacing: float, steps: Points
) -> tuple[float, float]:
    """Fill in one gap's field, and its pairs' distortions and weights; return the resolutions of offset and kink.

    Each round weighs the pairs as a Gaussian peak on a flat background, and moves each node by the mean of what is
    left around it. That fits broad features first, so stopping early smooths the field.
    """
    part, window, beam = slice(pairs.first[gap], pairs.first[gap + 1]), pairs.window[gap], pairs.beam[gap]
    position, slope, measured, kink = left.position[part], left.slope[part], left.offset[part], left.kink[part]
    held_out, distortion, weights = pairs.held_out[part], pairs.distortion[part], pairs.weight[part]
    field, (_, rows, columns), latest = steps[gap : gap + 1], steps.shape, np.zeros(len(held_out))
    used, count, flat = np.empty(len(held_out), np.int32), 0, 0.5
    for k in range(len(held_out)):
        if not held_out[k]:
            used[count], count = k, count + 1
            flat += stiffness(kink[k], max_kink) * (2 * square(measured[k]) > window**2)
    flat, spread, true, kinks = flat / (np.pi * window**2 / 2), window / 3, count / 2, 0.0
    if 2 * _start_at_peaks(position, measured, used[:count], window, spacing, field[0]) > rows * columns:
        spread = window / 6
    total, pull = np.zeros((rows, columns)), np.zeros((rows, columns), np.complex128)
    mean_kink = 0j  # weights that stayed centred on the last fit would hand its error on to the next
    for _ in range(ROUNDS):
        height, squares, true, kinks, kept = true / (2 * np.pi * spread**2), 0.0, 1e-9, 0.0, 0
        total[:], pull[:], bends = 0, 0, 0j
        for k in used[:count]:
            cell = row, column, up, across = grid_cell(position[k], spacing, rows, columns)
            miss = measured[k] - interpolated(field, 0, cell)
            latest[k] = 0
            if square(miss) < 25 * spread**2:  # a pair beyond this is not looked at again
                used[kept], kept = k, kept + 1
                peak = height * np.exp(-square(miss) / (2 * spread**2))
                latest[k] = weight = stiffness(kink[k] - mean_kink, max_kink) * peak / (peak + flat)
                true, squares, kinks = true + weight, squares + weight * square(miss), kinks + weight * square(kink[k])
                bends += weight * kink[k]
                for v in range(2):
                    for u in range(2):
                        share = weight * (up if v else 1 - up) * (across if u else 1 - across)
                        total[row + v, column + u] += share
                        pull[row + v, column + u] += share * miss
        for v in range(rows):
            for u in range(columns):
                field[0, v, u] += (pull[v, u] - HELD_TO_ZERO * field[0, v, u]) / (total[v, u] + HELD_TO_ZERO)
        # The peak narrows slowly, so that the first rounds reach the few places that are far off.
        spread = min(max(np.sqrt(squares / (2 * true)), 0.7 * spread, window / 50), window / 3)
        count, mean_kink = kept, bends / true
    spread = max(np.sqrt(squares / (2 * true)), window / 50)
    field *= _signal_share(field[0], total, spread)
    for k in range(len(held_out)):
        distortion[k] = interpolated(field, 0, grid_cell(position[k], spacing, rows, columns))
        if not outside_beam(slope[k], beam):  # outside it, chance has another share
            weights[k] = latest[k]
    return spread, max(np.sqrt(kinks / (2 * true)), max_kink / 100)


@kernel
def _start_at_peaks(position: Points, offset: Points, used: I32, window: float, spacing: float, field: Points) -> int:
    """Set each node to the commonest offset around it, where one stands out; returns how many do.

    Among many chance pairs, a fit that starts at zero would not reach a peak near the window's edge.
    """
    (rows, columns), side, found = field.shape, 2 * window / PEAK_BINS, 0
    counts = np.zeros((rows, columns, PEAK_BINS, PEAK_BINS), np.uint16)
    for k in used:
        row, column, up, across = grid_cell(position[k], spacing, rows, columns)
        v, u = (offset[k].imag + window) / side, (offset[k].real + window) / side
        if 0 <= v < PEAK_BINS and 0 <= u < PEAK_BINS:
            counts[row + (up > 0.5), column + (across > 0.5), int(v), int(u)] += 1
    for row in range(rows):
        for column in range(columns):
            own, best, total, peak = counts[row, column], 0, 0, 0j
            for i in range(1, PEAK_BINS):
                for j in range(1, PEAK_BINS):
                    box = int(own[i, j] + own[i - 1, j] + own[i, j - 1] + own[i - 1, j - 1])
                    total += box
                    if box > best:
                        best, peak = box, complex(j * side - window, i * side - window)
            chance = total / (np.pi / 4 * PEAK_BINS**2)
            if best > chance + PEAK_SIGNIFICANCE * np.sqrt(chance + 1):
                field[row, column], found = peak, found + 1
    return found


@inline
def _signal_share(field: Points, weight: F64, resolution: float) -> float:
    """The share of a field's power that its errors do not explain, as in James and Stein's estimator."""
    power, noise = 1e-9, 0.0
    for v in range(field.shape[0]):
        for u in range(field.shape[1]):
            power += weight[v, u] * square(field[v, u])
            noise += 2 * resolution**2 * weight[v, u] / (weight[v, u] + HELD_TO_ZERO)
    return max(1 - noise / power, 0.0)
