"""The affine relation between a stiff track's places in two films, fitted among chance pairs."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, Points
from emshower.data.stack import BaseTracks
from emshower.physics.alignment.banded import solve_banded
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.tracking.pairs import kink, midplane_offset, project

BEAM_WIDTH = 0.06  # slope; holds the beam's soft tracks too
TERMS = 5  # 1, x, y, tx and ty
# How far each term's offset may be from the peak's, where few or parallel tracks leave it open: um per unit.
FREEDOM = (100.0, 0.003, 0.003, 30.0, 30.0)
ROUNDS = 8
SIGNIFICANCE = 4.0  # about that many standard deviations


class Relation(NamedTuple):
    """The midplane offset and the kink of a stiff track, each as coefficients of its `terms` in the earlier film."""

    offset: Points
    kink: Points
    centre: complex
    beam: complex  # the median slope
    z: float  # of the midplane
    window: float  # um; how far from the expected offset partners are looked for

    def largest_offset(self, radius: float) -> float:
        """About the most that is expected within `radius` of the centre, in um."""
        shift, along_x, along_y, *_ = np.abs(self.offset)
        return float(shift + radius * max(along_x, along_y))


@inline
def square(value: complex) -> float:
    return value.real**2 + value.imag**2


@inline
def outside_beam(slope: complex, beam: complex) -> bool:
    return square(slope - beam) > BEAM_WIDTH**2


@inline
def terms(position: complex, slope: complex, beam: complex) -> tuple[float, float, float, float, float]:
    """What offsets and kinks depend on. Within a beam, slopes differ by their errors, which would fake a dependence."""
    slope = slope if outside_beam(slope, beam) else beam
    return 1.0, position.real, position.imag, slope.real, slope.imag


@inline
def stiffness(bend: complex, max_kink: float) -> float:
    """A weight that fades for soft tracks, whose offsets are broad."""
    return 1 / (1 + square(bend) * (3 / max_kink) ** 2)


@inline
def predicted(coefficients: Points, values: tuple[float, float, float, float, float]) -> complex:
    # No loop, which would count references to the array.
    level, along_x, along_y, with_tx, with_ty = (
        coefficients[0],
        coefficients[1],
        coefficients[2],
        coefficients[3],
        coefficients[4],
    )
    _, x, y, tx, ty = values
    return complex(
        level.real + along_x.real * x + along_y.real * y + with_tx.real * tx + with_ty.real * ty,
        level.imag + along_x.imag * x + along_y.imag * y + with_tx.imag * tx + with_ty.imag * ty,
    )


@inline
def add_residual(targets: F64, term: int, factor: float, offset: complex, bend: complex) -> None:
    """Add to one term's row, whose columns are offset x, y and kink x, y."""
    targets[term, 0] += factor * offset.real
    targets[term, 1] += factor * offset.imag
    targets[term, 2] += factor * bend.real
    targets[term, 3] += factor * bend.imag


@kernel
def fit_relation(
    tracks: BaseTracks, up: I32, down: I32, relation: Relation, seed: Relation, max_kink: float
) -> tuple[Relation, F64, float]:
    """Expectation maximisation, for a Gaussian peak on a flat background within the window around `relation`.

    Returns the new relation, each pair's weight, and the most that any pair's expected offset has moved, in um.
    """
    old, offsets, kinks = relation.offset, relation.offset.copy(), relation.kink.copy()
    _, _, centre, beam, z, window = relation
    place, slope = np.empty(len(up), np.complex128), np.empty(len(up), np.complex128)
    offset, bend = np.empty(len(up), np.complex128), np.empty(len(up), np.complex128)
    # Chance pairs have one share in the beam and another outside it, so each group has its own peak and background.
    inner, outer = np.zeros(2), np.zeros(2)  # in the halves of the window's area
    for k in range(len(up)):
        a, b = up[k], down[k]
        offset[k], bend[k] = complex(*midplane_offset(tracks, a, b)), complex(*kink(tracks, a, b))
        # With the mean slope, chance pairs bend neither way, even where slopes are unevenly common.
        place[k], slope[k] = (
            complex(*project(tracks, a, z)) - centre,
            complex(tracks.tx[a], tracks.ty[a]) + bend[k] * 0.5,
        )
        own, group = terms(place[k], slope[k], beam), int(outside_beam(slope[k], beam))
        stiff, far = (
            stiffness(bend[k] - predicted(kinks, own), max_kink),
            2 * square(offset[k] - predicted(old, own)) > window**2,
        )
        inner[group] += stiff * (not far)
        outer[group] += stiff * far
    weight, spread, true, flat = np.zeros(len(up)), window / 3, inner.copy(), np.empty(2)
    flat[0], flat[1] = (outer[0] + 0.5) / (np.pi * window**2 / 2), (outer[1] + 0.5) / (np.pi * window**2 / 2)
    if inner[1] - outer[1] < min(SIGNIFICANCE * np.sqrt(outer[1]), inner[0] - outer[0]):
        true[1] = 0  # chance pairs alone would pass for a measurement of shrinkage and z
    for _ in range(ROUNDS):
        normal, targets, squares = np.zeros((TERMS, TERMS)), np.zeros((TERMS, 4)), 0.0
        height = (true[0] / (2 * np.pi * spread**2), true[1] / (2 * np.pi * spread**2))
        true[:] = 1e-9
        for k in range(len(up)):
            own, group = terms(place[k], slope[k], beam), int(outside_beam(slope[k], beam))
            miss, turn = offset[k] - predicted(offsets, own), bend[k] - predicted(kinks, own)
            weight[k] = 0
            if square(miss) < 20 * spread**2 and height[group] > 1e-6 * flat[group]:
                peak = height[group] * np.exp(-square(miss) / (2 * spread**2))
                weight[k] = w = stiffness(turn, max_kink) * peak / (peak + flat[group])
                true[group] += w
                squares += w * square(miss)
                for i in range(TERMS):
                    for j in range(i, TERMS):
                        normal[i, j - i] += w * own[i] * own[j]
                    add_residual(targets, i, w * own[i], miss, turn)
        for i in range(TERMS):
            prior = (spread / FREEDOM[i]) ** 2
            normal[i, 0] += prior
            add_residual(targets, i, prior, seed.offset[i] - offsets[i], seed.kink[i] - kinks[i])
        change = solve_banded(normal, targets)
        for i in range(TERMS):
            offsets[i] += complex(change[i, 0], change[i, 1])
            kinks[i] += complex(change[i, 2], change[i, 3])
        spread = min(max(np.sqrt(squares / (2 * (true[0] + true[1]))), window / 50), window / 3)
    moved = 0.0
    for k in range(len(up)):
        own = terms(place[k], slope[k], beam)
        moved = max(moved, square(predicted(offsets, own) - predicted(old, own)))
    return Relation(offsets, kinks, centre, beam, z, window), weight, np.sqrt(moved)
