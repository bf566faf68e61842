"""Showers that began before the first film or outside the scanned area: how far upstream, and along which axis."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats
from emshower.data.links import Links
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import coverage_of
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers.aiming import (
    ROUNDS,
    Grouped,
    grouped,
    members_of,
    set_axis,
    stray_density,
    weigh,
)
from emshower.physics.showers.halo import TX, TY, Axes, X, Y, Z, axis_of, form_of, point_at

AGES = (0.12, 0.25, 0.4, 0.6, 0.85, 1.15, 1.5)  # tried at the entry, in depths of the shower's maximum
EVIDENCE = 8.0  # log-likelihood ratio for an earlier start
FIRST_FILMS, CROWD = 3, 1.1  # a shower from outside has so many tracks a film in its first films; an electron has one
TOUCHED = 0.25  # coverage of a cell; a start in one that an edge cuts gets the doubt


def moved(start: F64, step: Floats | float) -> F64:
    """The starts, `step` um further along z on their axes."""
    result = start.copy()
    for place, slope in ((X, start[:, TX]), (Y, start[:, TY]), (Z, 1)):
        result[:, place] += slope * step
    return result


def entry_depth(links: Links, start: F64) -> F64:
    """How far along z each axis runs from its start to the plate in which it enters the scanned volume, in um.

    This is negative for a start that lies inside, and 0 for an axis that never enters.
    """
    geometry = links.geometry
    films = np.flatnonzero(geometry.scanned)
    depth = geometry.film_z[films] - start[:, [Z]]
    x, y = start[:, [X]] + start[:, [TX]] * depth, start[:, [Y]] + start[:, [TY]] * depth
    inside = coverage_of(links.background, films, x, y) >= TOUCHED
    return np.where(inside.any(axis=1), depth[np.arange(len(start)), inside.argmax(axis=1)] - geometry.pitch / 2, 0)


def missed_films(links: Links, start: F64) -> I64:
    """Per shower, the films in which it had developed before it entered the scanned volume; 0 if it began inside.

    A primary that enters alone and showers inside has missed none.
    """
    return np.maximum(np.rint(entry_depth(links, start) / links.geometry.pitch), 0).astype(np.int64)


def carried_back(links: Links, axes: Axes, track: I32, shower: I32, weight: Floats) -> F64:
    """The starts of `axes`, each moved to before its entry and aimed anew if its tracks are clearly too spread for it.

    `track` belongs to `shower` with probability `weight`.
    """
    start, members = axes.start.copy(), grouped(track, shower, weight, len(axes.size))
    front = start[:, Z] + entry_depth(links, start)
    spread(_carry_back, len(start), links.tracks, links.geometry, axes.forms, front, members, start, grain=4)
    return start


@kernel
def _carry_back(
    begin: int, stop: int, tracks: BaseTracks, geometry: Geometry, forms: F64, entry: F64, members: Grouped, start: F64
) -> None:
    for shower in range(begin, stop):
        (rows, weight), form, front = members_of(members, shower), form_of(forms, shower), entry[shower]
        early = tracks.z[rows] < front + FIRST_FILMS * geometry.pitch
        if weight[early].sum() < CROWD * FIRST_FILMS:
            continue
        axis, best, density = axis_of(start, shower), -np.inf, np.empty(len(rows))
        strays, own = stray_density(tracks, geometry, rows, axis, form, front), axis.z
        last = best
        for step in range(len(AGES) + 1):
            axis = point_at(axis, front - AGES[step - 1] * form.peak * geometry.pitch if step else own)
            for _ in range(ROUNDS // 2):
                axis = weigh(tracks, geometry, rows, weight, strays, axis, form, front, density)
            likelihood = (weight * np.log(density + strays)).sum() + (0 if step else EVIDENCE)
            if step > 1 and likelihood < min(last, best - EVIDENCE):
                break
            last, crowd = likelihood, (early * weight * density / (density + strays)).sum() / FIRST_FILMS
            if not step or (likelihood > best and crowd >= CROWD):
                best = likelihood
                if step:
                    set_axis(start, shower, axis)
