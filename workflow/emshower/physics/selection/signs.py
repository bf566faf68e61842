"""Whether a brick's showers have the tracks that the stated selection leaves, and so can be given an energy.

Only the largest showers are looked at. Where background hides what they lack, nothing is said.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I64, U8, Mask
from emshower.data.links import Chains
from emshower.data.results import Reconstruction
from emshower.data.stack import BaseTracks, Stack
from emshower.data.tracks import coordinates
from emshower.physics.background.lookup import SCANNED, coverage_of
from emshower.physics.brick.volume import SMALLEST_ACCEPTANCE
from emshower.physics.compute.kernels import kernel
from emshower.physics.selection.library import in_core
from emshower.physics.selection.partners import least_mismatch
from emshower.physics.tracking.crowds import is_crowded
from emshower.physics.tracking.pairs import band
from emshower.settings.selection import SelectionSettings

SHOWERS = 20  # that are looked at,
MOST_TRACKS, MOST_MEMBERS = 50_000, 2500  # until there are so many tracks around them, or in them
ANGLE, RADIUS = 0.3, 1200.0  # to the axis, and um from it: most of a shower
RING = 1700.0  # a ring out to here has the same area, and measures the background
CORE = (0.1, 0.03)  # the angle and the cone that every selection keeps
WIDE, FAR = 0.12, (0.04, 500.0)  # the outskirts: beyond this angle; or beyond this cone, or this many um
# For each track in the core, showers have more than so many there, by films since their start. These are two thirds of
# the libraries' means at 1 TeV, where showers are narrowest.
FILMS, WIDE_RATIO, FAR_RATIO = (0, 10, 40), (0.0, 0.15, 0.5), (0.0, 0.02, 0.35)
SPARSE = 5.0  # background tracks per mm^2 and film within ANGLE; among so few, most of a shower's tracks are linked
UNEVEN = 0.03  # by which the background may differ between the ring and the inside
SURE = 7.0  # tracks that must be missed
LACKING = 0.4  # the share of them that may be there, as selections are not sharp
# A tenth or more of a shower's tracks have no partner on two films to either side, even by so wide a mismatch.
MISMATCH, LONE, PROBES = 0.1, 0.06, (200, 2000)
HOLE = 0.015  # in angle to the axis or a beam, within which tracks are too close to be lone
LINKED, MUON = 1, 2  # kinds of track
CORE_KEYS = ["cone", "radius", "max_angle"]
SLACK = 1.25  # times a stated limit, beyond which tracks contradict it


class _Around(NamedTuple):
    """The tracks near the showers' axes."""

    row: I64
    shower: I64
    film: I64  # since its start
    depth: F32
    offset: np.ndarray  # from the axis, as x + iy
    angle: F32
    member: Mask
    free: Mask  # in no shower
    linked: Mask
    covered: Mask  # its film was scanned all around the axis


@kernel
def _near(tracks: BaseTracks, films: I64, x: F64, y: F64, tx: float, ty: float) -> I64:
    """The tracks within RING of `x` and `y` on each of `films`, and within ANGLE of the slopes."""
    rows = [0 for _ in range(0)]
    for k, film in enumerate(films):
        low, high = band(tracks, film, y[k], RING)
        for i in range(low, high):
            if (tracks.x[i] - x[k]) ** 2 + (tracks.y[i] - y[k]) ** 2 < RING**2 and (
                (tracks.tx[i] - tx) ** 2 + (tracks.ty[i] - ty) ** 2 < ANGLE**2
            ):
                rows.append(i)
    return np.array(rows, np.int64)


def _around(stack: Stack, chains: Chains, found: Reconstruction, shower: int, kind: U8) -> _Around:
    tracks, geometry = stack.base_tracks, stack.geometry
    x, y, z, tx, ty = np.array([column[shower] for column in coordinates(found.showers)]) - np.r_[geometry.origin, 0, 0]
    films = np.flatnonzero(geometry.film_z >= z)
    depth = geometry.film_z[films] - z
    axis = x + tx * depth + 1j * (y + ty * depth)
    corners = axis + RADIUS * 1j ** np.arange(4)[:, None]
    covered = (coverage_of(chains.links.background, films, corners.real, corners.imag) >= SCANNED).min(axis=0)
    row = _near(tracks, films, axis.real.copy(), axis.imag.copy(), tx, ty)
    row = row[kind[row] != MUON]
    film = np.searchsorted(tracks.first[films], row, "right") - 1
    offset, angle = tracks.x[row] + 1j * tracks.y[row] - axis[film], np.hypot(tracks.tx[row] - tx, tracks.ty[row] - ty)
    label = found.shower[tracks.row[row]]
    return _Around(
        row,
        np.full(len(row), shower),
        film,
        depth[film],
        offset,
        angle,
        label == shower,
        label < 0,
        kind[row] == LINKED,
        covered[film],
    )


def _excess(zone: Mask, ring: Mask, area: float) -> tuple[float, float]:
    """The tracks in `zone` beyond the background of `area` times `ring`, and by how much that may be off."""
    background = area * np.count_nonzero(ring)
    return np.count_nonzero(zone) - background, np.sqrt(background * (1 + area)) + UNEVEN * background


def _lacks(around: _Around, zone: Mask, ring: Mask, area: float, ratios: tuple[float, ...]) -> bool:
    """Whether `zone` has far fewer tracks than `ratios` for each in the core. It has `area` times that of `ring`."""
    core = around.covered & around.member & (around.angle < CORE[0]) & (abs(around.offset) < CORE[1] * around.depth)
    # One track a film is left out, which may be a muon's or a hadron's.
    core[np.flatnonzero(core)[np.unique(np.c_[around.shower, around.film][core], axis=0, return_index=True)[1]]] = False
    expected = np.interp(around.film[core], FILMS, ratios).sum()
    # Films without a core add only background.
    place = around.shower * (around.film.max() + 1) + around.film
    used = np.isin(place, place[core])
    if np.count_nonzero(used & around.free) < SPARSE * np.pi * (RING / 1000) ** 2 * len(np.unique(place[core])):
        used &= around.linked | around.member
    excess, doubt = _excess(zone & used & (around.free | around.member), ring & used & around.free, area)
    return bool(expected >= SURE and excess + doubt < LACKING * expected)


def _only_cores(around: _Around) -> bool:
    distance, wide = abs(around.offset), around.angle > WIDE
    inside = distance < RADIUS
    far = inside & (distance > np.minimum(FAR[0] * around.depth, FAR[1]))
    return _lacks(around, wide & inside, wide & ~inside, 1, WIDE_RATIO) or _lacks(
        around, far, ~inside, 1 - (FAR[1] / RADIUS) ** 2, FAR_RATIO
    )


def _lone_tracks(tracks: BaseTracks, around: _Around) -> bool | None:
    """Whether there are tracks without a partner; None if the showers are too small or too crowded to tell."""
    every = np.flatnonzero((around.angle > HOLE) & (abs(around.offset) < RADIUS))
    for probes in PROBES:
        own = every[:: len(every) // probes + 1]
        lone = np.isinf(least_mismatch(tracks, around.row[own], 2, MISMATCH)).sum()
        if lone > LONE * probes:
            return True
    members = around.row[own[around.member[own]]]
    expected = LONE * np.isinf(least_mismatch(tracks, members, 2, MISMATCH, aside=200)).sum()
    return None if expected < SURE else False if lone < LACKING * expected else True if lone > expected else None


def _contradiction(around: _Around, slopes: F32, lone: bool | None, stated: SelectionSettings) -> str:
    if stated.max_slope and np.mean(slopes > SLACK * stated.max_slope) > 0.01:
        return "max_slope"
    inside, core = (
        abs(around.offset) < RADIUS,
        in_core(around.depth, abs(around.offset) / SLACK, around.angle / SLACK, stated),
    )
    excess, doubt = _excess(inside & ~core & (around.free | around.member), ~inside & around.free, 1)
    if excess - 3 * doubt > SURE + LONE * np.count_nonzero(around.member):
        return "cone, radius or max_angle"
    return "min_segments" if stated.min_segments > 1 and lone else ""


def _surroundings(stack: Stack, chains: Chains, found: Reconstruction) -> _Around | None:
    """Of the largest showers, without muons."""
    tracks, muons, kind = stack.base_tracks, chains.muons.sample, np.zeros(len(stack.base_tracks.x), np.uint8)
    kind[chains.links.stack_row], kind[chains.muons.stack_row] = LINKED, MUON
    parts: list[_Around] = []
    seen = members = 0
    for shower in np.argsort(-found.showers.tracks * ~found.showers.muon_start, kind="stable")[:SHOWERS]:
        parts.append(_around(stack, chains, found, shower, kind))
        seen, members = seen + len(parts[-1].row), members + int(parts[-1].member.sum())
        if seen >= MOST_TRACKS or members >= MOST_MEMBERS:
            break
    if not any(part.member.any() for part in parts):
        return None
    around = _Around._make(map(np.concatenate, zip(*parts, strict=True)))
    if not len(muons.x):
        return around
    # Pieces of a beam's muons are not all known as such.
    tx, ty = np.median(muons.tx), np.median(muons.ty)
    apart = around.member | (np.hypot(tracks.tx[around.row] - tx, tracks.ty[around.row] - ty) > HOLE)
    return _Around._make(column[apart] for column in around)


def _unstated(
    around: _Around, steepest: float, lone: bool | None, crowded: bool, stated: SelectionSettings
) -> dict[str, list[str]]:
    """The signs of a selection, each with the keys that could state it. A tight tracker leaves only cores too."""
    if stated.of_cores() or stated.min_segments > 1:
        return {}
    signs, limit = {}, stated.max_slope or np.inf
    if lone is False:
        signs["no base track is alone"] = ["min_segments"]
    developed = np.interp(around.film[around.member], FILMS, WIDE_RATIO).sum() >= SURE
    if developed and steepest < min(limit / SLACK, 0.9 * SMALLEST_ACCEPTANCE):
        signs[f"no slope exceeds {steepest:.2g}"] = ["max_slope"]
    # In a crowd, a shower's outskirts lie among those of the muons' showers, and cannot be counted.
    if limit > ANGLE and not crowded and _only_cores(around):
        signs["showers have only their cores"] = [*["min_segments"] * (not lone), *CORE_KEYS]
    return signs


def selection_problem(stack: Stack, chains: Chains, found: Reconstruction, stated: SelectionSettings) -> str:
    """The verdict's sentence, if the tracks were selected otherwise than is `stated`."""
    outcome, tracks = f"so energies {'are NaN' if stated.check else 'may be wrong'}", stack.base_tracks
    signs = {"this format lists only showers' cores": CORE_KEYS} if stack.cores_only and not stated.of_cores() else {}
    if not signs and (around := _surroundings(stack, chains, found)):
        step = len(tracks.x) // MOST_TRACKS + 1
        slopes = np.hypot(*(np.r_[column[::step], column[around.row]] for column in (tracks.tx, tracks.ty)))
        lone = _lone_tracks(tracks, around)
        if key := _contradiction(around, slopes, lone, stated):
            return f"The file has tracks that selection.{key} says it lacks, {outcome}; correct that, and train anew."
        signs = _unstated(around, float(slopes.max()), lone, is_crowded(chains), stated)
    keys = ", ".join(dict.fromkeys(f"selection.{key}" for keys in signs.values() for key in keys))
    return f"Selected tracks only: {', and '.join(signs)}, {outcome}; state the selection ({keys})." if signs else ""
