"""The likeliest axis for a shower's tracks, under the mean shower. It needs no first track."""

import numpy as np

from emshower.data.arrays import F64, I32, I64, Floats
from emshower.data.links import Links
from emshower.data.models import Form
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.clustering.groups import rows_by_label
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers import halo
from emshower.physics.showers.halo import TX, TY, Axes, Line, X, Y, Z, axis_of, form_of, line_of, point_at

STRAYS = 0.1  # the share of the tracks that may lie anywhere in a wide halo
FEWEST_TRACKS = 12
LEAST_WEIGHT = 0.1  # less likely tracks would only cost time
ROUNDS = 4

Grouped = tuple[I32, F64, I64]  # ascending tracks and their weights, by shower, and where each shower's begin


def grouped(track: I32, shower: I32, weight: Floats, count: int) -> Grouped:
    order, first = rows_by_label(np.where(weight >= LEAST_WEIGHT, shower, np.int32(-1)), count)
    return track[order], weight[order].astype(np.float64), first


def aimed(links: Links, axes: Axes, members: Grouped) -> F64:
    """The starts of `axes` at the same z, moved and turned to the middle of their tracks."""
    start = axes.start.copy()
    spread(_aim, len(start), links.tracks, links.geometry, axes.forms, members, start, grain=4)
    return start


@kernel
def _aim(
    begin: int, stop: int, tracks: BaseTracks, geometry: Geometry, forms: F64, members: Grouped, start: F64
) -> None:
    for shower in range(begin, stop):
        rows, weight = members_of(members, shower)
        if len(rows):
            form, axis = form_of(forms, shower), axis_of(start, shower)
            strays, density = stray_density(tracks, geometry, rows, axis, form, axis.z), np.empty(len(rows))
            for _ in range(ROUNDS):
                axis = weigh(tracks, geometry, rows, weight, strays, axis, form, axis.z, density)
            set_axis(start, shower, axis)


@kernel
def members_of(members: Grouped, shower: int) -> tuple[I32, F64]:
    """None, if they are too few to fix an axis."""
    low, high = members[2][shower], members[2][shower + 1]
    high = high if members[1][low:high].sum() >= FEWEST_TRACKS else low
    return members[0][low:high], members[1][low:high]


@kernel
def set_axis(start: F64, shower: int, axis: Line) -> None:
    start[shower, X], start[shower, Y], start[shower, Z], start[shower, TX], start[shower, TY] = axis


@kernel
def stray_density(tracks: BaseTracks, geometry: Geometry, rows: I32, axis: Line, form: Form, front: float) -> F64:
    """STRAYS times the density of a shower that is already half way to its maximum at `front`."""
    density, ones = np.empty(len(rows)), np.ones(len(rows))
    weigh(
        tracks, geometry, rows, ones, ones, point_at(axis, front - form.peak * geometry.pitch / 2), form, front, density
    )
    return STRAYS * density


@kernel
def weigh(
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
