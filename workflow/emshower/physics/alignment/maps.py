"""Each film's affine map, by least squares on all matches at once, and the frame that they are given in.

Matches measure only the steps between films. They cannot tell a shift, turn, shear or stretch of the whole brick, and
their errors would add up along it. So each film's residuals are also held to be no larger than the steps suggest, which
gives the films' mean frame. A slip is exempt from that, and moves all the films behind it.
"""

from typing import Any

import numpy as np

from emshower.data.alignment import AFFINE, FILM_MAP, RIGID, film_centre
from emshower.data.arrays import F64, I64, Mask
from emshower.data.stack import Stack
from emshower.physics.alignment.banded import solve_banded
from emshower.physics.alignment.pairs import Pairs, Residuals, residuals
from emshower.physics.alignment.relation import TERMS, add_residual, square, terms
from emshower.physics.compute.kernels import kernel

NAMES = (*RIGID, *AFFINE)
OWN, SLIP = len(NAMES), 3  # unknowns of a film: its map, and the dx, dy and rotation of a slip in front of it
ONE, X, Y, TX, TY = range(TERMS)
OFFSET_X, OFFSET_Y, KINK_X, KINK_Y = range(4)
# Beyond any real film; they only keep a step finite that the matches leave open.
LARGEST = {"dx": 1e4, "dy": 1e4, "rotation": 0.1, "dtx": 0.1, "dty": 0.1, "shrinkage": 0.1, "dz": 300.0}
LARGEST |= {"scale_x": 0.01, "scale_y": 0.01, "shear": 0.01}
SLIP_RATIO = 5.0  # to the median step, which independent errors exceed less than once in 1,000 films
SMALLEST_SLIP = 3.0  # um
FEWEST_FRONT_FILMS = 3  # fewer films before a slip are themselves off
FEWEST_FOR_TREND = 8  # gaps
ROBUST_VARIANCE = 2.0  # weights that follow the residuals make a fit about this much less certain than they say
MOST_ROUNDS = 5  # of Gauss-Newton; each leaves an error of about the rotation times its own change
SETTLED = 10.0  # um
FINEST_OFFSET, FINEST_KINK = 0.1, 1e-4  # um and slope; for tracks that are given without errors


def no_maps(films: int) -> Any:
    return np.zeros(films, FILM_MAP)


def fit_maps(stack: Stack, pairs: Pairs, free: tuple[str, ...]) -> Any:
    """A FILM_MAP record for each film, of which only the fields named in `free` are fitted, beside slips."""
    geometry, centre = stack.geometry, film_centre(stack.geometry)
    films, fitted = len(geometry.film_z), np.isin(NAMES, free)
    gaps = (geometry.film_z[pairs.after] - geometry.film_z[pairs.before]).astype(np.float64)
    ends = _derivatives(gaps)

    def measure(maps: F64) -> tuple[F64, F64, F64, F64]:
        left = residuals(stack.base_tracks, pairs, maps.view(FILM_MAP)[:, 0], centre)
        normal, target = _normal_equations(ends, *moments(pairs, left, centre))
        steps, errors = _steps(normal, target, fitted | (np.arange(OWN) < SLIP))
        return normal, target, steps + maps[pairs.after] - maps[pairs.before], errors

    own, slips, maps = np.zeros((films, OWN)), np.zeros((films, SLIP)), np.zeros((films, OWN))
    normal, target, steps, errors = measure(maps)
    common = _common_slope_errors(steps, errors, gaps) * fitted
    maps += common
    for turn in range(MOST_ROUNDS):
        if turn or common.any():
            normal, target, steps, errors = measure(maps)
        slipped = _slipped(steps, errors, abs(centre) / np.sqrt(3))
        freedom = np.zeros((films, OWN + SLIP))
        freedom[:, :OWN] = _sizes(steps, errors, slipped) * fitted
        freedom[pairs.after[slipped], OWN:] = [LARGEST[name] for name in NAMES[:SLIP]]
        now = np.hstack([own, slips])
        own, slips = np.hsplit(now + _solve(pairs.before, pairs.after, normal, target, freedom, now), [OWN])
        carried = _carried(slips, pairs)
        last, maps = maps, common + own + carried - carried[_front(pairs, slipped)]
        if _moved(maps - last, abs(centre)).max() < SETTLED:
            break
    maps[~geometry.scanned] = 0
    return maps.view(FILM_MAP)[:, 0]


def _common_slope_errors(steps: F64, errors: F64, gaps: F64) -> F64:
    """A step that all gaps share is put down to the slopes, so that the films keep their places. Returns a map."""
    rate, common = steps / gaps[:, None], np.zeros(OWN)
    middle = np.median(rate, axis=0)
    scatter = 1.86 * np.median(np.abs(rate - middle), axis=0) / np.sqrt(len(rate))  # of a Gaussian's median
    error = np.maximum(scatter, np.median(errors / gaps[:, None], axis=0) / 2)  # biases do not average out
    for place, slope in (("dx", "dtx"), ("dy", "dty"), ("dz", "shrinkage")):
        if len(rate) >= FEWEST_FOR_TREND and abs(middle[NAMES.index(place)]) > SLIP_RATIO * error[NAMES.index(place)]:
            common[NAMES.index(slope)] = -middle[NAMES.index(place)]
    return common


def _derivatives(gaps: F64) -> F64:
    """Each gap's residuals, term by term, per unit of the earlier film's map, the later one's, and its slip."""
    step, mean = np.zeros((2, 4, TERMS, OWN))
    for table, name, *entries in (
        (step, "dx", (OFFSET_X, ONE, 1)),
        (step, "dy", (OFFSET_Y, ONE, 1)),
        (step, "rotation", (OFFSET_X, Y, -1), (OFFSET_Y, X, 1), (KINK_X, TY, -1), (KINK_Y, TX, 1)),
        (step, "dtx", (KINK_X, ONE, 1)),
        (step, "dty", (KINK_Y, ONE, 1)),
        (step, "scale_x", (OFFSET_X, X, 1)),
        (step, "scale_y", (OFFSET_Y, Y, 1)),
        (step, "shear", (OFFSET_X, Y, 1), (OFFSET_Y, X, 1)),
        (step, "shrinkage", (KINK_X, TX, 1), (KINK_Y, TY, 1)),
        (step, "dz", (OFFSET_X, TX, 1), (OFFSET_Y, TY, 1)),
        # An error of slope moves a track in the midplane too, and both films' errors add up there.
        (mean, "dtx", (OFFSET_X, ONE, -1)),
        (mean, "dty", (OFFSET_Y, ONE, -1)),
        (mean, "shrinkage", (OFFSET_X, TX, -1), (OFFSET_Y, TY, -1)),
    ):
        for residual, term, sign in entries:
            table[residual, term, NAMES.index(name)] = sign
    lever = mean * gaps[:, None, None, None] / 2
    return np.concatenate([lever - step, lever + step, 0 * lever[..., :SLIP] + step[..., :SLIP]], axis=-1)


@kernel
def moments(pairs: Pairs, left: Residuals, centre: complex) -> tuple[F64, F64, F64]:
    """Per gap, the weighted sums of terms times terms, of terms times residuals, and of squared offsets and kinks."""
    gaps = len(pairs.before)
    gram, moment, squares = np.zeros((gaps, TERMS, TERMS)), np.zeros((gaps, TERMS, 4)), np.zeros((gaps, 2))
    for gap in range(gaps):
        sums = moment[gap]
        for k in range(pairs.first[gap], pairs.first[gap + 1]):
            own, weight = terms(left.position[k] - centre, complex(left.slope[k]), pairs.beam[gap]), pairs.weight[k]
            for i in range(TERMS):
                for j in range(TERMS):
                    gram[gap, i, j] += weight * own[i] * own[j]
                add_residual(sums, i, weight * own[i], left.offset[k], left.kink[k])
            squares[gap, 0] += weight * square(np.complex128(left.offset[k]))
            squares[gap, 1] += weight * square(np.complex128(left.kink[k]))
    return gram, moment, squares


def explained_squares(gram: F64, moment: F64) -> F64:
    """Per gap, the part of the `moments`' squared offsets and kinks that a fit of their terms explains."""
    ridge = 1e-9 * (gram + 1) * np.eye(gram.shape[1])
    return (moment * np.linalg.solve(gram + ridge, moment)).sum(axis=1).reshape(-1, 2, 2).sum(axis=2)


def _normal_equations(ends: F64, gram: F64, moment: F64, squares: F64) -> tuple[F64, F64]:
    """Each gap's matrix and right-hand side. Its residuals weigh by their variance about the best affine relation."""
    unexplained = squares - explained_squares(gram, moment)
    variance = ROBUST_VARIANCE * unexplained / (2 * np.maximum(gram[:, ONE, ONE] - TERMS, 1))[:, None]
    weighted = ends / np.repeat(np.maximum(variance, [FINEST_OFFSET**2, FINEST_KINK**2]), 2, axis=1)[..., None, None]
    normal = (weighted.swapaxes(2, 3) @ gram[:, None] @ ends).sum(axis=1)
    return normal, np.einsum("grtu,gtr->gu", weighted, moment)


def _steps(normal: F64, target: F64, fitted: Mask) -> tuple[F64, F64]:
    """The later film's map less the earlier one's that each gap alone asks for, and its errors."""
    largest = np.array([LARGEST[name] for name in NAMES]) * fitted
    halves = np.vstack([-np.diag(largest), np.diag(largest), np.zeros((SLIP, OWN))]) / 2
    covariance = np.linalg.inv(halves.T @ normal @ halves + np.eye(OWN))
    steps = np.einsum("guv,gv->gu", covariance, target @ halves)
    return steps * largest, np.sqrt(np.einsum("guu->gu", covariance)) * largest


def _moved(maps: F64, radius: float) -> F64:
    """How far the maps' shifts and rotations move a track at `radius` from the centre, in um."""
    return np.linalg.norm(maps[:, :SLIP] * [1, 1, radius], axis=1)


def _slipped(steps: F64, errors: F64, radius: float) -> Mask:
    """The gaps whose step moves tracks far more than the others' do. `radius` is the tracks' r.m.s. from the centre."""
    moved, error = _moved(steps, radius), _moved(errors, radius)
    ordered = np.sort(moved)
    # Where a good part of the stack is in place, it sets the frame, even if most films are not.
    usual = min(ordered[(len(moved) - 1) // 2], 20 * ordered[len(moved) // 4])
    return moved > np.maximum(SLIP_RATIO * np.maximum(error, usual), SMALLEST_SLIP)


def _sizes(steps: F64, errors: F64, slipped: Mask) -> F64:
    """The r.m.s. of each residual over the films, beyond what the steps' errors explain."""
    steps = steps.copy()
    steps[slipped, :SLIP] = 0
    noise = np.mean(errors**2, axis=0)
    weight = 1 / (errors**2 + np.quantile(errors, 0.25, axis=0) ** 2 + 1e-30) ** 2  # some gaps leave some steps open
    independent = np.average(steps**2 - errors**2, axis=0, weights=weight) / 2
    # Residuals may also drift along the stack. Errors alone would give a sixth of this on average.
    drifting = np.var(np.cumsum(steps, axis=0), axis=0) - len(steps) * noise
    least = np.minimum(np.median(errors, axis=0) / 7, [LARGEST[name] / 300 for name in NAMES])
    return np.sqrt(np.maximum(np.maximum(independent, drifting), least**2))


def _solve(before: I64, after: I64, normal: F64, target: F64, freedom: F64, now: F64) -> F64:
    """The change of each film's unknowns, whose totals have Gaussian priors as wide as `freedom`."""
    used = np.union1d(before, after)
    start, stop = ((OWN + SLIP) * np.searchsorted(used, films)[:, None] for films in (before, after))
    index = np.hstack([start + np.arange(OWN), stop + np.arange(OWN + SLIP)])
    scale, (row, column) = freedom[used].ravel(), np.triu_indices(index.shape[1])
    # An unknown that has lost its freedom goes back to 0, which the others have to make up for.
    reset = np.where(scale > 0, 0, -now[used].ravel())
    target = (target - np.einsum("guv,gv->gu", normal, reset[index])) * scale[index]
    normal = normal * scale[index][:, :, None] * scale[index][:, None, :]
    width = int(np.ptp(index, axis=1).max()) + 1
    places = index[:, row] * (width - 1) + index[:, column]
    band = (
        np.bincount(places.ravel(), normal[:, row, column].ravel(), len(scale) * width)
        .astype(np.float64)
        .reshape(-1, width)
    )
    band[:, 0] += 1
    right = np.bincount(index.ravel(), target.ravel(), len(scale)) - now[used].ravel() / np.where(scale, scale, np.inf)
    change = np.zeros_like(now)
    change[used] = (scale * solve_banded(band, right[:, None].copy())[:, 0] + reset).reshape(len(used), -1)
    return change


def _carried(slips: F64, pairs: Pairs) -> F64:
    """The sum of the slips in front of each film, as a map. A film without matches goes with the one before it."""
    aligned_to = dict(zip(pairs.after.tolist(), pairs.before.tolist(), strict=True))
    total = np.zeros((len(slips), OWN))
    for film in range(1, len(slips)):
        total[film, :SLIP] = total[aligned_to.get(film, film - 1), :SLIP] + slips[film]
    return total


def _front(pairs: Pairs, slipped: Mask) -> int:
    """A film of the first few in a row that have no slip between them."""
    for gap in range(len(slipped) - FEWEST_FRONT_FILMS + 2):
        if not slipped[gap : gap + FEWEST_FRONT_FILMS - 1].any():
            return int(pairs.before[gap])
    return int(pairs.before[0])
