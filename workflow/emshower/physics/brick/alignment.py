"""Measure each film's residual shift, rotation and slope offset from the stiff tracks that cross the brick."""

import itertools
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.alignment import Alignment, corrected
from emshower.data.arrays import U32, Points
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.brick.efficiency import FEWEST_CROSSINGS, MAX_SCATTER, film_efficiency
from emshower.physics.brick.residuals import Residuals, add_up_steps
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.compute.grid import close_pairs
from emshower.physics.compute.kernels import each, inline, kernel
from emshower.physics.tracking.chains import link_up
from emshower.physics.tracking.links import find_links
from emshower.physics.tracking.pairs import kink, midplane_offset, project
from emshower.settings import Settings
from emshower.settings.reconstruction import AlignSettings

BIN = 12.0  # um; a stiff track's two ends agree to well within this
MOST_TRACKS = 40_000  # per film: enough for a few hundred muons at OPERA's densities
MOST_COMPARISONS = 400_000  # per pair of films
SIGNIFICANCE = 5.0  # standard deviations
BANDS = 3
PROBE = 5  # every fifth pair of films is tried first


class PlateStep(NamedTuple):
    """The plate-to-plate alignment of one film to the film before it."""

    value: Residuals
    error: Residuals
    matches: float


UNMEASURED = PlateStep(Residuals(0.0, 0.0, 0.0, 0.0, 0.0), Residuals(0.0, 0.0, 0.0, 0.0, 0.0), 0.0)
_corrected = inline(corrected)


def measure_alignment(stack: Stack, settings: AlignSettings) -> Alignment:
    """Align each film to the one before it, and add the steps up. The brick as a whole stays where it is."""
    geometry = stack.geometry
    films, scanned = len(geometry.film_z), np.flatnonzero(geometry.scanned)
    residuals, matches = np.zeros((len(Residuals._fields), films)), np.zeros(films, np.int64)

    def report(applied: bool, verdict: str) -> Alignment:
        dx, dy, rotation, dtx, dty = residuals
        return Alignment(dx, dy, rotation, dtx, dty, matches, np.full(films, np.nan), applied, verdict)

    if not settings.enabled or len(scanned) < 2:
        return report(False, "switched off" if len(scanned) > 1 else "too few tracks to measure")
    neighbours = list(itertools.pairwise(scanned.tolist()))

    def align(pairs: list[tuple[int, int]]) -> dict[tuple[int, int], PlateStep]:
        return dict(zip(pairs, each(lambda pair: _plate_to_plate(stack, *pair, settings), pairs), strict=True))

    # Most bricks with too few tracks show it in a few films, which spares searching the others.
    found = align(neighbours[::PROBE])
    if np.mean([step.matches >= settings.min_matches for step in found.values()]) >= 0.3:
        found |= align([pair for pair in neighbours if pair not in found])
    plates = [found.get(pair, UNMEASURED) for pair in neighbours]
    steps, errors = np.array([step.value for step in plates]), np.array([step.error for step in plates])
    matches[scanned[1:]] = [step.matches for step in plates]
    measured = matches[scanned[1:]] >= settings.min_matches
    if measured.mean() < 0.5:
        return report(False, "too few tracks to measure")
    steps[~measured] = 0
    residuals[:, scanned] = add_up_steps(steps, errors, geometry.film_z[scanned].astype(np.float64), measured)
    turn_tolerance = 2 * settings.shift_tolerance / np.hypot(geometry.width, geometry.height)
    tolerance = Residuals(
        dx=settings.shift_tolerance,
        dy=settings.shift_tolerance,
        rotation=turn_tolerance,
        dtx=settings.slope_tolerance,
        dty=settings.slope_tolerance,
    )
    off = bool((np.abs(steps) > np.maximum(tolerance, SIGNIFICANCE * errors)).any())
    return report(off, "corrected" if off else "well aligned")


def with_efficiency(stack: Stack, alignment: Alignment, settings: Settings) -> Alignment:
    """Add each film's efficiency, from a strip of the aligned brick. Reads the section neighbours."""
    if np.median(alignment.matches) < FEWEST_CROSSINGS:
        return alignment
    geometry = stack.geometry
    share = MOST_TRACKS / max(geometry.film_tracks.max(), MOST_TRACKS)
    rows = np.concatenate([_bands(stack, film, share, 1) for film in range(len(geometry.film_z))]).astype(np.int32)
    strip = aligned(stack._replace(base_tracks=take_tracks(stack.base_tracks, rows)), alignment).base_tracks
    tight = replace(settings.neighbours, max_scatter=2 * MAX_SCATTER)
    links = find_links(stack._replace(base_tracks=strip), tight)
    efficiency, _ = film_efficiency(links, link_up(links, geometry.background))
    return alignment._replace(efficiency=efficiency)


def aligned(stack: Stack, alignment: Alignment) -> Stack:
    """The stack with the residuals taken out, each film again in order of y."""
    if not alignment.applied:
        return stack
    old, centre = stack.base_tracks, _centre(stack.geometry)
    new = BaseTracks._make([*map(np.empty_like, old[:-1]), old.first])
    films = list(map(Residuals, alignment.dx, alignment.dy, alignment.rotation, alignment.dtx, alignment.dty))
    each(lambda film: _move_film(old, film, films[film], centre, new), range(len(films)))
    return stack._replace(base_tracks=new)


def _centre(geometry: Geometry) -> complex:
    return complex(geometry.width, geometry.height) / 2


def _bands(stack: Stack, film: int, share: float, bands: int) -> U32:
    """The film's tracks in evenly spaced bands of y that cover `share` of it."""
    start, stop = stack.base_tracks.first[film : film + 2]
    if share >= 1:
        return np.arange(start, stop, dtype=np.uint32)
    middle = (np.arange(bands) + 0.5)[:, None] + np.array([-0.5, 0.5]) * share
    edges = start + np.searchsorted(stack.base_tracks.y[start:stop], np.float32(middle / bands * stack.geometry.height))
    return np.concatenate([np.arange(*edge, dtype=np.uint32) for edge in edges])


def _plate_to_plate(stack: Stack, before: int, after: int, settings: AlignSettings) -> PlateStep:
    geometry = stack.geometry
    rivals = geometry.density * (5 * settings.max_shift / 1000) ** 2
    share = min(MOST_TRACKS, MOST_COMPARISONS / rivals) / geometry.film_tracks[[before, after]].max()
    up, down = (_bands(stack, film, share, BANDS) for film in (before, after))
    z, centre = (geometry.film_z[before] + geometry.film_z[after]) / 2, _centre(geometry)
    # The window is an ellipsoid, so it is a little larger than the limits that are to fit in it together.
    found, _ = close_pairs(
        stack.base_tracks, up, down, float(z), 1.25 * settings.max_shift, 1.25 * settings.max_kink, geometry.width
    )
    if len(found) < settings.min_matches:
        return UNMEASURED
    pairs = _describe_pairs(stack.base_tracks, found, z, centre)
    turns = int(settings.max_rotation * abs(centre) / BIN)
    start = _find_peak(pairs, settings.max_shift, BIN / abs(centre), turns)
    return _refine_peak(pairs, *start)


@kernel
def _describe_pairs(tracks: BaseTracks, pairs: U32, z: float, centre: complex) -> Points:
    """Position from the centre, midplane offset and kink, as complex numbers."""
    result = np.empty((len(pairs), 3), np.complex128)
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        (x, y), (dx, dy), (kx, ky) = project(tracks, b, z), midplane_offset(tracks, a, b), kink(tracks, a, b)
        result[k, 0], result[k, 1], result[k, 2] = complex(x, y) - centre, complex(dx, dy), complex(kx, ky)
    return result


@kernel
def _find_peak(pairs: Points, reach: float, turn_step: float, turns: int) -> tuple[complex, float]:
    """The shift and rotation on which most pairs agree, to within two bins. Smaller rotations win ties."""
    side = int(2 * reach / BIN) + 2
    votes, best, shift, rotation = np.zeros((side, side), np.int32), 0, 0j, 0.0
    for trial in range(2 * turns + 1):
        turn = (trial + 1) // 2 * turn_step * (1 if trial % 2 else -1)
        if 8 * best > len(pairs) and abs(turn) > abs(rotation) + 2.5 * turn_step:  # a clear peak has been passed
            break
        votes[:] = 0
        for k in range(len(pairs)):
            offset = pairs[k, 1] - 1j * turn * pairs[k, 0]
            if max(abs(offset.real), abs(offset.imag)) < reach:
                column, row = int((offset.real + reach) / BIN), int((offset.imag + reach) / BIN)
                for u in range(column, column + 2):
                    for v in range(row, row + 2):
                        votes[u, v] += 1
                        if votes[u, v] > best:
                            best, shift, rotation = votes[u, v], complex(u * BIN - reach, v * BIN - reach), turn
    return shift, rotation


@kernel
def _refine_peak(pairs: Points, shift: complex, rotation: float) -> PlateStep:
    """Least squares on the pairs near the peak. Only pairs beyond those that chance puts there count as matches."""
    slopes, shift_error, turn_error, slope_error, matches = 0j, 0.0, 0.0, 0.0, 0.0
    for radius in (2 * BIN, 1.5 * BIN, BIN, BIN, BIN):
        count, around, place, offset, kinks, torque, inertia, offsets2, kinks2 = 0, 0, 0j, 0j, 0j, 0.0, 0.0, 0.0, 0.0
        for k in range(len(pairs)):
            at, bend = pairs[k, 0], pairs[k, 2]
            miss = pairs[k, 1] - shift - 1j * rotation * at
            square = miss.real**2 + miss.imag**2
            around += 4 * radius**2 < square < 13 * radius**2
            if square < radius**2:
                count, place, offset, kinks = count + 1, place + at, offset + miss, kinks + bend
                torque, inertia = torque + (at.conjugate() * miss).imag, inertia + at.real**2 + at.imag**2
                offsets2, kinks2 = offsets2 + square, kinks2 + (bend * bend.conjugate()).real
        if count < 3:
            return UNMEASURED
        inertia += BIN**2 - (place * place.conjugate()).real / count
        turn = (torque - (place.conjugate() * offset).imag / count) / inertia
        shift, rotation, slopes = shift + (offset - 1j * turn * place) / count, rotation + turn, kinks / count
        spread, chance = np.sqrt(offsets2 / count / 2), around / 9
        shift_error = spread * np.sqrt(1 / count + (place * place.conjugate()).real / count**2 / inertia)
        turn_error = spread / np.sqrt(inertia)
        slope_error = np.sqrt(max(kinks2 / count - (slopes * slopes.conjugate()).real, 0) / 2 / count)
        matches = count - chance if count - chance > SIGNIFICANCE * np.sqrt(chance) else 0
    value = Residuals(shift.real, shift.imag, rotation, slopes.real, slopes.imag)
    return PlateStep(value, Residuals(shift_error, shift_error, turn_error, slope_error, slope_error), matches)


@kernel
def _move_film(old: BaseTracks, film: int, own: Residuals, centre: complex, new: BaseTracks) -> None:
    """Shift and turn one film. That barely disturbs the order in y, which an insertion sort restores."""
    start, stop = old.first[film], old.first[film + 1]
    turn = complex(np.cos(own.rotation), -np.sin(own.rotation))
    shift, slope_offset = complex(own.dx, own.dy), complex(own.dtx, own.dty)
    source = np.empty(stop - start, np.int32)
    for i in range(start, stop):
        position, _ = _corrected(complex(old.x[i], old.y[i]), 0j, shift, slope_offset, turn, centre)
        y, at = np.float32(position.imag), i
        while at > start and new.y[at - 1] > y:
            new.y[at], source[at - start], at = new.y[at - 1], source[at - start - 1], at - 1
        new.y[at], source[at - start] = y, i
    for at in range(start, stop):
        i = source[at - start]
        position, slope = complex(old.x[i], old.y[i]), complex(old.tx[i], old.ty[i])
        position, slope = _corrected(position, slope, shift, slope_offset, turn, centre)
        new.x[at] = position.real
        new.z[at], new.tx[at], new.ty[at], new.row[at] = old.z[i], slope.real, slope.imag, old.row[i]
        if len(old.chi2):
            new.chi2[at] = old.chi2[i]
