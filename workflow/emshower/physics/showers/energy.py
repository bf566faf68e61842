"""Energy from the number of tracks, corrected for leakage, lost films and efficiency."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats, Mask
from emshower.data.background import Background
from emshower.data.models import Counts, EnergyModel, Form, Profile, Shape
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import inline, kernel
from emshower.physics.showers.aiming import aimed, grouped
from emshower.physics.showers.halo import (
    SPILL_POWER,
    TX,
    TY,
    Axes,
    X,
    Y,
    Z,
    axes_of,
    axis_of,
    form_of,
    line_of,
    locate,
    radii,
    width,
)
from emshower.physics.showers.profile import (
    LAST_FILMS,
    LEAK,
    NARROWER,
    Reading,
    core_form,
    expected_tracks,
    first_films,
    measured_at,
    read_energy,
)
from emshower.physics.showers.sharing import Members
from emshower.physics.tracking.pairs import RESOLUTION, norm

STIFF = 0.06  # scatter
# The relative error that unrelated tracks give the count of a whole shower: this at least, and this times the cube of
# the share of its tracks that are in doubt. As measured from showers alone to 1,000 muons per mm^2.
SPOILT = (0.03, 4.0)
WORTH_AIMING = 2.0  # that error squared over the variance of the count; the core then has about a tenth of the weight
CORE_SCALE_ERROR = 0.05  # of the library's scale for cores, before training showers correct it
# What is expected of the weights of `_conditions` before any shower is seen, as standard deviations about 0: in the
# shift of log(energy), and in its pull. A pull is about the variance over that of the energies, which is near 1.
SHIFTS, PULLS = (0.05, 0.5, 0.1), (0.05, 1.0, 0.2)
MOST_PULL = 0.35  # no more is undone, or noise would be magnified
FEWEST_SHOWERS = 25  # for more than a constant factor
LIBRARY, PER_TRACK, CONSTANT = range(3)  # the columns of `Estimate.variances`


class Estimate(NamedTuple):
    """Per shower, by the library alone."""

    energy: F64  # from all its tracks
    core: F64  # from those of its core, which background and other showers spoil less
    trust: F64  # the weight of the latter
    terms: F64  # what the trained correction uses
    variances: F64  # the library's relative variance, 1 / tracks, and 1
    containment: F64  # the share of its tracks expected inside the volume


@inline
def _beyond(gap: float, scale: float) -> float:
    """The share of a shower's tracks beyond an edge `gap` from its axis."""
    tail = np.exp(-((abs(gap) / scale) ** SPILL_POWER)) / 2
    return tail if gap > 0 else 1 - tail


@kernel
def _inside(
    axes: Axes, breadth: float, first: I64, depths: int, background: Background, like: I64, pitch: float
) -> F64:
    """The share of each shower's tracks that lies in the scanned area, in each film from its `first` on.

    A film's area is that of film `like`. It is a sum of quadrants, one for each corner of its outline.
    `breadth` is that of the part of the shower that counts, over the whole's.
    """
    start = axes.start
    share, x, y = np.zeros((len(start), depths)), background.x.edges, background.y.edges
    across, along = np.empty(len(x)), np.empty(len(y))
    for film in range(len(like)):
        covered, corners = background.coverage[like[film]], []
        for row in range(len(y)):
            for column in range(len(x)):
                step = covered[row, column] - covered[row - 1, column]
                step -= covered[row, column - 1] - covered[row - 1, column - 1]
                if step:
                    corners.append((row, column, step))
        for shower in np.flatnonzero((first <= film) & (first + depths > film)):
            depth, form = film - first[shower] + 0.5, form_of(axes.forms, int(shower))
            scale, across[:], along[:] = (
                breadth * form.spill * pitch * width(form, depth) * radii(form, depth)[1],
                -1,
                -1,
            )
            at_x, at_y = (
                start[shower, X] + start[shower, TX] * depth * pitch,
                start[shower, Y] + start[shower, TY] * depth * pitch,
            )
            for row, column, step in corners:
                if across[column] < 0:
                    across[column] = _beyond(x[column] - at_x, scale)
                if along[row] < 0:
                    along[row] = _beyond(y[row] - at_y, scale)
                share[shower, film - first[shower]] += step * across[column] * along[row]
    return np.maximum(share, 0)


@kernel
def _in_core(
    tracks: BaseTracks, track: I32, shower: I32, start: F64, form: Form, radius: float, hole: float, pitch: float
) -> Mask:
    result = np.empty(len(track), np.bool_)
    for k, i in enumerate(track):
        own, axis = line_of(tracks, i), axis_of(start, shower[k])
        result[k] = locate(own, axis, form, pitch)[1] < radius**2 and norm(own.tx - axis.tx, own.ty - axis.ty) >= hole
    return result


def estimate(members: Members, shape: Shape, profile: Profile) -> Estimate:
    chains, start, _, track, shower, weight = members
    links, count, depths = chains.links, len(start), profile.whole.tracks.shape[2]
    geometry, films = links.geometry, len(links.geometry.film_z)
    first = first_films(geometry, start[:, Z], depths)
    film = np.clip(first[:, None] + np.arange(depths), -1, films)
    # A lost film is no leak: it has the outline of the next scanned one.
    scanned = np.flatnonzero(geometry.scanned)
    like = scanned[np.minimum(np.searchsorted(scanned, np.arange(films)), len(scanned) - 1)]
    efficiency = float(np.nan_to_num(chains.efficiency, nan=profile.efficiency))
    at_film, tracks = links.tracks.film()[track], np.maximum(np.bincount(shower, weight, count), 1)
    cell = shower * depths + np.clip(at_film - first[shower], 0, depths - 1)
    axes, slope = axes_of(shape, np.ascontiguousarray(start), tracks), np.hypot(start[:, TX], start[:, TY])

    doubt = np.bincount(shower, weight * (1 - weight), count) / tracks
    spoilt = SPOILT[0] + SPOILT[1] * doubt**3
    # A core needs a well-aimed axis, which is worth the time only where the core will count.
    aiming = np.where((spoilt**2 * tracks > WORTH_AIMING)[shower], weight, 0)
    axes = axes._replace(start=aimed(links, axes, grouped(track, shower, aiming, count)))

    def read(counts: Counts, counted: Floats, breadth: float) -> Reading:
        inside = _inside(axes, breadth, first, depths, links.background, like, geometry.pitch)
        seen = inside * np.append(geometry.scanned, False)[film] * efficiency
        found = np.bincount(cell, counted, count * depths).reshape(count, depths).astype(np.float64)
        table = expected_tracks(profile, counts, slope, geometry.acceptance, efficiency, measured_at(chains))
        return read_energy(found, inside, seen, table, profile.energy, counts)

    near = weight * _in_core(
        links.tracks,
        track,
        shower,
        axes.start,
        core_form(shape.reference),
        profile.core_radius,
        profile.core_hole,
        geometry.pitch,
    )
    whole = read(profile.whole, weight, 1.0)
    core = read(profile.core, near, NARROWER * profile.core_radius / shape.reference.edge)

    def mean(values: Floats | Mask) -> F64:
        return np.bincount(shower, weight * values, count) / tracks

    # A shower that is still hard where it leaves has more energy than its tracks so far show.
    scatter = chains.linked.scatter[chains.linked.number[track]] + RESOLUTION
    last = at_film >= scanned[-LAST_FILMS:][0]
    leak, hardness = whole.shape[:, LEAK], mean(scatter < STIFF)
    leaving = (np.log1p(mean(last / scatter)), np.log1p(mean(last / scatter**2) / 30), mean(last))
    own = (np.log(whole.energy), hardness, leak * hardness, *leaving, doubt)
    terms = np.column_stack([*own, whole.shape[:, 1:]])
    # The core is part of the whole, so only the variance that it adds counts against it.
    added = np.maximum(core.variance - whole.variance, 0) + 1 / (np.bincount(shower, near, count) + 1e-3)
    trust = 1 / (1 + added / spoilt**2)
    variances = np.column_stack([whole.variance + trust**2 * added, 1 / tracks, np.ones(count)])
    return Estimate(whole.energy, core.energy, trust, terms, variances, whole.containment)


def _conditions(rough: Estimate) -> F64:
    """What an estimate's bias depends on, besides the energy."""
    return np.column_stack([np.ones(len(rough.trust)), rough.variances[:, LIBRARY], rough.trust])


def corrected(rough: Estimate, model: EnergyModel) -> tuple[F64, F64]:
    """Energies and their standard deviations, in GeV."""
    terms = np.clip(rough.terms, model.low, model.high)
    whole = rough.energy * np.exp((terms * model.weights).sum(axis=1) + model.offset)
    energy = whole ** (1 - rough.trust) * (rough.core * np.exp(model.core_offset)) ** rough.trust
    shift, pull = ((_conditions(rough) * weights).sum(axis=1) for weights in (model.shift, model.pull))
    pull = np.clip(pull, 0, MOST_PULL)
    size = np.log(energy / model.usual) - shift
    energy *= np.exp(pull * np.clip(size / (1 - pull), *model.sizes) - shift)
    return energy, energy * np.sqrt((rough.variances * model.variance).sum(axis=1)) / (1 - pull)


def _without_bias(rough: Estimate, true: F64, model: EnergyModel) -> EnergyModel:
    """A regression pulls an uncertain estimate towards the usual energy, and small showers are found more often when
    they fluctuate upwards. Both show in the misses against the true energy."""
    energy, error = corrected(rough, model)
    miss, error, usual = np.log(energy / true), error / energy, float(np.exp(np.log(true).mean()))
    size, conditions = np.log(true / usual), _conditions(rough)
    terms = np.column_stack([conditions, -size[:, None] * conditions])
    weighted = terms / (error**2 + miss**2 / 9)[:, None]
    prior = np.diag(np.array([*SHIFTS, *PULLS]) ** -2)
    weights = np.linalg.solve(np.einsum("ki,kj", weighted, terms) + prior, np.einsum("ki,k", weighted, miss))
    shift, pull = np.split(weights, 2)
    return model._replace(usual=usual, sizes=np.array([size.min(), size.max()]), shift=shift, pull=pull)


def robust_offset(miss: F64, error: F64, expected: float) -> float:
    """A robust mean, which is `expected` to lie that near to 0.

    Showers that mostly leak out are found more often if they fluctuate upwards, so their large errors count here.
    """
    middle = np.median(miss)
    weight = 1 / (error * max(float(np.quantile(abs(miss - middle) / error, 0.683)), 1)) ** 2
    return float(weight @ np.clip(miss, middle - 2 * error, middle + 2 * error) / (weight.sum() + expected**-2))


def fit_energy(rough: Estimate, true: F64, *, measured: bool) -> EnergyModel:
    """Learn the correction. Unless `measured`, `true` is the library's estimate too, and its variance is added."""
    from scipy.optimize import nnls
    from sklearn.linear_model import RidgeCV

    zero, library_only = np.zeros(rough.terms.shape[1]), np.array([1.0, 0, 0])
    if not len(true):
        return EnergyModel(zero, zero, zero, 0.0, 0.0, library_only)
    target = np.log(true / rough.energy)
    weights, miss = zero, target - np.median(target)
    terms, plain = rough.terms, np.sqrt(rough.variances[:, LIBRARY])
    if len(true) >= FEWEST_SHOWERS:
        scale, trust = terms.std(axis=0) + 1e-6, 1 / plain**2
        trust /= 1 + (miss / plain) ** 2 / 9  # a shower stuck to another must not pull the fit
        ridge = RidgeCV(np.geomspace(5, 1000, 8)).fit(terms / scale, target, trust / trust.mean())
        miss = target - ridge.predict(terms / scale)
        weights, miss = ridge.coef_ / scale, miss * np.sqrt(len(miss) / (len(miss) - len(scale) / 2))
    offset = robust_offset(target - (terms * weights).sum(axis=1), plain, np.inf)
    core_miss = np.log(true / rough.core)
    core_offset = robust_offset(core_miss, plain / np.sqrt(rough.trust + 1e-9), CORE_SCALE_ERROR)
    miss += rough.trust * (core_miss - core_offset - miss)
    variance = nnls(rough.variances / plain[:, None] ** 2, np.minimum((miss / plain) ** 2, 9))[0] + [1e-3, 0, 0]
    pulls = np.abs(miss) / np.sqrt((rough.variances * variance).sum(axis=1))
    variance *= np.quantile(pulls, 0.683) * np.sqrt(np.mean(np.minimum(pulls, 4) ** 2))
    # A few showers cannot measure a variance, so the library's counts as ten of them.
    own = len(true) / (len(true) + 10)
    variance = own * variance + (1 - own) * library_only if measured else variance + library_only
    model = EnergyModel(terms.min(axis=0), terms.max(axis=0), weights, offset, core_offset, variance)
    return _without_bias(rough, true, model)
