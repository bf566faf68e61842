"""The library's energy scale: what a shower's tracks per film say of its energy."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64, Floats, Mask
from emshower.data.library import Library
from emshower.data.links import Chains
from emshower.data.models import Counts, Development, Form, Profile
from emshower.data.stack import Geometry
from emshower.data.tracks import Tracks
from emshower.physics.showers.development import around_axes, library_development
from emshower.physics.showers.halo import axis_distance2, width
from emshower.physics.simulate.scanning import hidden_tracks
from emshower.physics.tracking.muons import BEAM_MUONS
from emshower.settings.detector import Response

ANGLES = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0])  # to the axis
# The core reaches to this axis distance in a halo that is this much narrower. A shower beside it adds little.
CORE, NARROWER = 0.1, 0.25
HOLE = 0.012  # in angle; the tracks within it merge, or are mistaken for muons of a beam
SMOOTHING = 0.4  # in log(energy), and the step of the tables
LAST_FILMS = 4
ROBUST_ROUNDS = 5
PROPORTIONAL = 0.25  # the share of a shower's tracks, from its start, whose number grows about as its energy does
CUT_DEPTHS = np.linspace(0.3, 1, 6)  # shares of the stack at which showers are cut off, to learn leakage
TYPICAL_SLOPE = 0.15  # of the stiff tracks of showers
LEAK, _SIZE_LEAK = 1, 2  # columns of `Reading.shape`


class Reading(NamedTuple):
    energy: F64  # GeV
    variance: F64  # relative
    containment: F64  # the share of its tracks expected inside the volume
    shape: F64  # terms that tell how much more or less than the mean shower it has leaked


def _energy_grid(library: Library) -> tuple[F64, F64]:
    """The tables' energies, and for each the weights of the showers that left tracks."""
    energy = library.energy[np.diff(library.offsets) > 0].astype(np.float64)
    steps = max(int(np.log(energy.max() / energy.min()) / SMOOTHING), 1) + 1
    grid = np.geomspace(energy.min(), energy.max() * 1.001, steps)
    weight = np.exp(-0.5 * (np.log(energy / grid[:, None]) / SMOOTHING) ** 2) + 1e-12
    return grid, weight / weight.sum(axis=1, keepdims=True)


def development_of(library: Library) -> Development:
    return library_development(library, *_energy_grid(library))


def core_form(reference: Form) -> Form:
    """The form that measures the axis distance of the core."""
    return reference._replace(**{name: NARROWER * getattr(reference, name) for name in ("root", "linear", "outward")})


def library_profile(library: Library, reference: Form, response: Response) -> Profile:
    """Average the library's showers from their first track on, and learn how their shapes foretell leakage.

    Close tracks in the core merge as `response` says.
    """
    (shower, depth, x, y, tx, ty), form = around_axes(library), core_form(reference)
    per_width = 1 / (library.pitch * width(form, depth + np.float32(0.5)))
    core = axis_distance2(x, y, tx, ty, per_width, form.outward) < CORE**2
    film = (shower * library.films + depth)[core].astype(np.float32)
    packed, apart = Tracks(x[core], y[core], film, tx[core], ty[core]), np.ones(len(core), bool)
    apart[core] = ~hidden_tracks(packed, response.merge_distance, response.merge_angle)

    whole, inner = (
        counts_of(library, rows, response.acceptance) for rows in (apart, apart & core & (np.hypot(tx, ty) >= HOLE))
    )
    scanning = response.efficiency, response.efficiency_loss
    return Profile(ANGLES, _energy_grid(library)[0], whole, inner, CORE, HOLE, *scanning, development_of(library))


def counts_of(library: Library, counted: Floats | Mask, acceptance: float) -> Counts:
    """The tables of a count in which each of the library's tracks has the weight `counted`."""
    (shower, depth, _, _, tx, ty), (grid, weight) = around_axes(library), _energy_grid(library)
    filled = np.diff(library.offsets) > 0
    energy = library.energy[filled].astype(np.float64)
    shape = len(ANGLES), len(energy), int(depth.max()) + 1
    # The tables are for an upright shower. An inclined one crosses fewer films, and its angles span more slope.
    path = np.hypot(1, np.hypot(library.primary_tx, library.primary_ty))[filled]
    ring = np.searchsorted(ANGLES[:-1], np.hypot(tx, ty) / (path**1.5)[shower])
    counts = np.bincount(np.ravel_multi_index((ring, shower, depth), shape), counted, np.prod(shape)).reshape(shape)
    counts = counts * path[:, None]
    accepted = _accepted(ANGLES, np.zeros(1), acceptance, 0.0, 0.0)[0]
    scanned, films = np.einsum("a,asd->sd", accepted, counts), counts.shape[2]
    so_far = np.cumsum(scanned / energy[:, None], axis=1) + 1e-9
    mean, square = (np.einsum("es,sd->ed", weight, so_far**power) for power in (1, 2))
    tracks = np.einsum("es,asd->aed", weight / energy, counts) * grid[:, None]
    plain = Counts(tracks, np.maximum(square / mean**2 - 1, 1e-4), np.zeros(1))

    inside = np.repeat(np.arange(films) < CUT_DEPTHS[:, None] * films, len(energy), axis=0).astype(np.float64)
    table = np.broadcast_to(np.einsum("a,aed->ed", accepted, tracks), (len(inside), len(grid), films))
    reading = read_energy(np.tile(scanned, (len(CUT_DEPTHS), 1)) * inside, inside, inside, table, grid, plain)
    target, trust = np.log(np.tile(energy, len(CUT_DEPTHS)) / reading.energy), 1 / reading.variance
    weights = _unbiased_weights(
        reading.shape, np.tile(np.log(energy / np.median(grid)), len(CUT_DEPTHS)), target, trust
    )
    left = np.quantile((target - (reading.shape * weights).sum(axis=1)) ** 2 * trust, 0.683)
    return Counts(tracks, plain.variance * max(left, 0.1), weights)


def _unbiased_weights(shape: F64, size: F64, target: F64, trust: F64) -> F64:
    """Weights of `shape` that leave the median miss of `target` at 0, whatever the true `size`.

    Least squares would pull a leaking shower towards the library's usual energy, so the true size is the instrument
    of the measured one. Misses are skewed, so large ones are weighted down in turn.
    """
    instruments, weights = shape.copy(), np.zeros(shape.shape[1])
    instruments[:, _SIZE_LEAK] = shape[:, LEAK] * size
    for _ in range(ROBUST_ROUNDS):
        weight = trust / np.sqrt(0.1 + trust * (target - (shape * weights).sum(axis=1)) ** 2)
        normal = np.einsum("k,ki,kj", weight, instruments, shape) + weight.mean() * np.eye(len(weights))
        weights = np.linalg.solve(normal, np.einsum("k,ki,k", weight, instruments, target))
    return weights


def _accepted(angles: F64, slope: F64, acceptance: float, loss: float, reference: float) -> F64:
    """For an axis of each `slope`, the share of its tracks in each ring of `angles` that a scan sees.

    It is relative to the efficiency at the `reference` slope, of which the share `loss` goes with each unit of slope.
    """
    radius = angles[:, None] - np.diff(angles, prepend=0)[:, None] * np.linspace(0.1, 0.9, 5)
    ring = radius[..., None] * np.exp(1j * np.pi * (np.arange(12) + 0.5) / 12)
    # Turn the ring with the axis. A track that then runs nearer to the films' normal crosses more of them.
    slope = slope[:, None, None, None]
    crossed = np.maximum(1 - slope * ring.real, 1e-6)
    own = np.hypot(slope + ring.real, ring.imag * np.hypot(1, slope)) / crossed
    return ((own < acceptance) * crossed * np.maximum(1 - loss * (own - reference), 0)).mean(axis=(2, 3))


def measured_at(chains: Chains) -> float:
    """The typical slope of the tracks that measured the brick's efficiency."""
    muons = chains.muons.sample
    if chains.muons.number < BEAM_MUONS:
        return TYPICAL_SLOPE
    return round(float(np.hypot(muons.tx, muons.ty).mean()), 2)


def expected_tracks(
    profile: Profile, counts: Counts, slope: F64, acceptance: float, efficiency: float, reference: float
) -> F64:
    """By shower, energy and film since the start, but for the factor `efficiency` at the `reference` slope.

    An inclined shower crosses more absorber per film, and more of its tracks are too steep to be scanned.
    """
    loss = min(profile.efficiency_loss, 2 * (1 - efficiency)) / efficiency
    table = np.einsum("sa,aed->sed", _accepted(profile.angle, slope, acceptance, loss, reference), counts.tracks)
    films = table.shape[2]
    at = np.minimum(np.hypot(1, slope)[:, None, None] * np.arange(films), films - 1)
    below, above = (np.take_along_axis(table, np.minimum(at.astype(int) + k, films - 1), 2) for k in (0, 1))
    return below + at % 1 * (above - below)


def first_films(geometry: Geometry, z: F64, depths: int) -> I64:
    """The film after each start. Films are counted on before the first, for a shower that began there."""
    before = np.clip((geometry.film_z[0] - z) / (geometry.pitch or np.inf), 0, depths - 1).astype(np.int64)
    return np.minimum(np.searchsorted(geometry.film_z, z), len(geometry.film_z) - 1) - before


def read_energy(found: F64, inside: F64, seen: F64, table: F64, grid: F64, counts: Counts) -> Reading:
    """The first three arrays have a row per shower and a column per film since its start.

    `found` are its tracks; of a film's true tracks, the share `inside` is in the volume and the share `seen` is found.
    `table` is from `expected_tracks`, for the energies of `grid`.
    """
    rows, depth, tracks = np.arange(len(found)), np.arange(found.shape[1]), np.maximum(found.sum(axis=1), 1)
    expected = np.maximum.accumulate(np.einsum("sd,sed->se", seen, table), axis=1) + 1e-3 * grid
    step = np.clip((expected < tracks[:, None]).sum(axis=1) - 1, 0, len(grid) - 2)
    below, above = expected[rows, step], expected[rows, step + 1]
    between = np.clip(np.log(tracks / below) / np.log(above / below), 0, 1)
    within = grid[step] * (grid[1] / grid[0]) ** between

    mean = table[rows, step] + between[:, None] * (table[rows, step + 1] - table[rows, step]) + 1e-12
    containment = (mean * inside).sum(axis=1) / mean.sum(axis=1)
    # Beyond the library's energies, tracks are in proportion to energy, but for those of a shower's first few films.
    beyond = tracks / (below * (above / below) ** between)
    energy = within * beyond ** np.where(beyond > 1, np.minimum(containment / PROPORTIONAL, 1), 1)
    usual = mean * seen * (tracks / ((mean * seen).sum(axis=1) + 1e-9))[:, None]
    last = np.cumsum((seen > 0)[:, ::-1], axis=1)[:, ::-1] <= LAST_FILMS
    late = np.log(np.divide(*(np.maximum((each * depth).sum(axis=1), 0) + tracks for each in (found, usual))))
    tail = np.clip(((found - usual) * last).sum(axis=1) / tracks, -0.3, 0.3)
    entered = np.cumsum(inside, axis=1) > 0
    leak = (mean * (entered - inside)).sum(axis=1) / mean.sum(axis=1)
    size = np.log(within / np.median(grid))
    shape = np.column_stack([np.ones(len(rows)), leak, size * leak, late, late * leak, tail, tail * leak, tail**2])
    # Missing the front of a shower is taken to be as bad as missing as many films at its back.
    reach = np.clip(np.rint(inside.sum(axis=1)).astype(int), 1, len(depth)) - 1
    correction = np.clip((shape * counts.leakage).sum(axis=1), -1, 1)
    return Reading(energy * np.exp(correction), counts.variance[step, reach], containment, shape)
