"""Showers that began before the first film or outside the scanned area: how far upstream, and along which axis."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats
from emshower.data.links import Links
from emshower.data.models import Form
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.background.lookup import coverage_of
from emshower.physics.clustering.groups import rows_by_label
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers import halo
from emshower.physics.showers.halo import TX, TY, Axes, Line, X, Y, Z, axis_of, form_of, line_of

AGES = (0.12, 0.25, 0.4, 0.6, 0.85, 1.15, 1.5)  # tried at the entry, in depths of the shower's maximum
EVIDENCE = 8.0  # log-likelihood ratio for an earlier start
STRAYS = 0.1  # the share of the tracks that may lie anywhere in a wide halo
FEWEST_TRACKS = 12
ROUNDS = 4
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
    start, (order, first) = axes.start.copy(), rows_by_label(shower, len(axes.size))
    entry = moved(start, entry_depth(links, start))
    members = track[order], weight[order].astype(np.float64), first
    spread(_carry_back, len(start), links.tracks, links.geometry, axes.forms, entry, members, start, grain=4)
    return start


@kernel
def _carry_back(
    begin: int,
    stop: int,
    tracks: BaseTracks,
    geometry: Geometry,
    forms: F64,
    entry: F64,
    members: tuple[I32, F64, I64],
    start: F64,
) -> None:
    for shower in range(begin, stop):
        low, high = members[2][shower], members[2][shower + 1]
        rows, weight = members[0][low:high], members[1][low:high]
        if weight.sum() < FEWEST_TRACKS:
            continue
        form, axis, front = form_of(forms, shower), axis_of(start, shower), entry[shower, Z]
        strays, best, own = np.zeros(len(rows)), -np.inf, axis.z
        wide = _at(axis, front - form.peak * geometry.pitch / 2)
        _weigh(tracks, geometry, rows, weight, strays, wide, form, front, strays)
        strays *= STRAYS
        density = np.empty(len(rows))
        for step in range(len(AGES) + 1):
            axis = _at(axis, front - AGES[step - 1] * form.peak * geometry.pitch if step else own)
            for _ in range(ROUNDS):
                axis = _weigh(tracks, geometry, rows, weight, strays, axis, form, front, density)
            likelihood = (weight * np.log(density + strays)).sum() + (0 if step else EVIDENCE)
            if likelihood > best:
                best = likelihood
                if step:
                    start[shower, X], start[shower, Y], start[shower, Z], start[shower, TX], start[shower, TY] = axis


@kernel
def _at(axis: Line, z: float) -> Line:
    return Line(axis.x + axis.tx * (z - axis.z), axis.y + axis.ty * (z - axis.z), z, axis.tx, axis.ty)


@kernel
def _weigh(
    tracks: BaseTracks,
    geometry: Geometry,
    rows: I32,
    weight: F64,
    strays: F64,
    axis: Line,
    form: Form,
    front: float,
    density: F64,
) -> Line:
    """Fill in each track's probability density, given that it lies behind `front`, and return a likelier axis.

    That is one step of reweighted least squares on the axis distances, which are linear in the axis's place and slope.
    """
    pitch, depths = geometry.pitch, (geometry.film_z.astype(np.float64) - axis.z) / geometry.pitch
    tops, seen = np.empty((len(depths), 4)), 1e-9
    for film, depth in enumerate(depths):
        tops[film, 0], tops[film, 1] = halo.peak(form, depth, pitch), 1 / (halo.width(form, depth) * pitch)
        tops[film, 2], tops[film, 3] = halo.radii(form, depth)
        seen += halo.share_at(form, depth) * (geometry.scanned[film] and geometry.film_z[film] > front)
    aa, ab, bb, a_miss, b_miss, film = 1e-12, 0.0, 1e-6, 0j, 0j, 0
    for k, i in enumerate(rows):
        while tracks.first[film + 1] <= i:
            film += 1
        top, per_width, core, edge = tops[film, 0], tops[film, 1], tops[film, 2], tops[film, 3]
        dx, dy, kx, ky, depth = halo.relative(line_of(tracks, i), axis)
        square = halo.axis_distance2(dx, dy, kx, ky, per_width, form.outward)
        own = top * halo.falloff(square, core, edge) / seen
        pull = weight[k] * own / (own + strays[k]) * (1.5 / (square + core**2) + 2 / (square + edge**2))
        density[k], across = own, complex(dx, dy) * per_width
        turned = complex(kx, ky) - form.outward * across
        for miss, a, b in (
            (across, per_width, per_width * depth),
            (turned, -form.outward * per_width, 1 - form.outward * per_width * depth),
        ):
            aa, ab, bb = aa + pull * a * a, ab + pull * a * b, bb + pull * b * b
            a_miss, b_miss = a_miss + pull * a * miss, b_miss + pull * b * miss
    shift, turn = (bb * a_miss - ab * b_miss) / (aa * bb - ab**2), (aa * b_miss - ab * a_miss) / (aa * bb - ab**2)
    return Line(axis.x + shift.real, axis.y + shift.imag, axis.z, axis.tx + turn.real, axis.ty + turn.imag)
