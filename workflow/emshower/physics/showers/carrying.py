"""Seeds whose first tracks were not clustered, or not scanned: the earlier start and the axis that fit them best."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats
from emshower.data.links import Links
from emshower.data.models import Form
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.clustering.groups import rows_by_label
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers.aiming import FEWEST_TRACKS, set_axis, weigh
from emshower.physics.showers.claiming import Pairs
from emshower.physics.showers.entering import entry_depth
from emshower.physics.showers.halo import Axes, Line, Z, axis_of, form_of, point_at
from emshower.physics.tracking.pairs import norm

AGES = (0.12, 0.25, 0.4, 0.6, 0.85, 1.15, 1.5)  # steps upstream that are tried, in depths of the shower's maximum
ROUNDS = 3
EVIDENCE = 8.0  # log-likelihood ratio for another start; linked tracks are not independent, so less is chance
ASTRAY = 0.01  # in slope: three times the error of the fit, so a first track that is farther off is not the primary
APART = 0.75  # the share of its tracks that it must hold against larger seeds
FIRST_FILMS, CROWD = 3, 1.1  # a shower from outside has so many tracks a film in its first films; an electron has one


def carried_back(links: Links, axes: Axes, track: I32, shower: I32, background: Floats, rivals: Floats) -> F64:
    """The starts of `axes`, each moved upstream or turned if its tracks are clearly likelier so.

    `track` may belong to `shower`, to `background` or to `rivals`, which are densities per um^2 and slope squared.
    """
    start, (order, first) = axes.start.copy(), rows_by_label(shower, len(axes.size))
    around = track[order], (background + rivals)[order].astype(np.float64), rivals[order].astype(np.float64), first
    entry = start[:, Z] + entry_depth(links, start)
    spread(_carry_back, len(start), links.tracks, links.geometry, axes, entry, around, start, grain=2)
    return start


@kernel
def larger_rivals(pairs: Pairs, own: I64, rivals: Pairs, size: F64) -> F64:
    """For each of `pairs`, the summed odds of its track's `rivals` that are larger than seed `own[shower]`.

    Smaller ones do not count, as they may be pieces of it.
    """
    total, first = np.zeros(len(pairs.track)), 0
    for k, i in enumerate(pairs.track):
        while first < len(rivals.track) and rivals.track[first] < i:
            first += 1
        seed, m = own[pairs.shower[k]], first
        while m < len(rivals.track) and rivals.track[m] == i:
            other = np.int64(rivals.shower[m])
            total[k] += rivals.odds[m] * ((size[other], other) > (size[seed], seed))
            m += 1
    return total


@kernel
def _fit(
    tracks: BaseTracks, geometry: Geometry, rows: I32, unrelated: F64, axis: Line, form: Form, front: float, size: float
) -> tuple[Line, F64, float]:
    """The likeliest axis from the same z, each track's probability, and the log-likelihood ratio against no shower."""
    density, ones = np.empty(len(rows)), np.ones(len(rows))
    for _ in range(ROUNDS):
        axis = weigh(tracks, geometry, rows, ones, unrelated / size, axis, form, front, density)
        size = (density / (density + unrelated / size)).sum() + 1
    odds = size * density / unrelated
    return axis, odds / (1 + odds), np.log1p(odds).sum() - size


@kernel
def _apart(chance: F64, unrelated: F64, rivals: F64) -> bool:
    """Whether a fit stands by itself. One to a piece of a larger shower takes what that has beyond the mean shower."""
    own = chance * unrelated
    return bool((chance * own / (own + (1 - chance) * rivals + 1e-300)).sum() > APART * chance.sum())


@kernel
def _carry_back(
    begin: int,
    stop: int,
    tracks: BaseTracks,
    geometry: Geometry,
    axes: Axes,
    entry: F64,
    around: tuple[I32, F64, F64, I64],
    start: F64,
) -> None:
    for shower in range(begin, stop):
        own, form, front = axis_of(axes.start, shower), form_of(axes.forms, shower), entry[shower]
        part = slice(around[3][shower], around[3][shower + 1])
        rows, unrelated, rivals = around[0][part], around[1][part], around[2][part]
        axis, chance, last = _fit(tracks, geometry, rows, unrelated, own, form, front, axes.size[shower])
        if chance.sum() < FEWEST_TRACKS:
            continue
        if norm(axis.tx - own.tx, axis.ty - own.ty) > ASTRAY and last > EVIDENCE and _apart(chance, unrelated, rivals):
            set_axis(start, shower, axis)
        best, early = last + EVIDENCE, tracks.z[rows] < front + FIRST_FILMS * geometry.pitch
        for age in AGES:
            axis = point_at(axis, own.z - age * form.peak * geometry.pitch)
            axis, chance, likelihood = _fit(tracks, geometry, rows, unrelated, axis, form, front, chance.sum() + 1)
            if likelihood < min(last, best - 2 * EVIDENCE):
                break
            last = likelihood
            if likelihood > best and _apart(chance, unrelated, rivals):
                inside = axis.z >= front or (chance * early).sum() >= CROWD * FIRST_FILMS
                best = likelihood
                set_axis(start, shower, axis if inside else point_at(axis, min(front, own.z)))
