"""Whole events against their truth: the electrons located and identified, and what else is called an electron."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import F64, I64, Ints, Mask
from emshower.data.evaluation import Electrons, EventTally
from emshower.data.results import Reconstruction, Showers
from emshower.data.tracks import BACKGROUND, ELECTRON, MUON, NU_E, Events, Origins

NEAR_LINE, NEAR_ANGLE, NEAR_FILMS = 100.0, 0.02, 3  # um, slope and films between a located start and the true one
OWN_SHARE = 0.25  # of a shower's tracks make it an event's; in a dense core, many of the others are muons'
CUTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


def electron_score(showers: Showers, least_energy: float) -> F64:
    """`electron_probability`, but 0 for a shower on a muon or with under half the least energy that counts."""
    vetoed = np.logical_or(showers.muon_start, showers.energy < least_energy / 2)
    return np.where(vetoed, 0, showers.electron_probability)


def owners(of_track: Ints, reconstruction: Reconstruction) -> I64:
    """The event that gave each reconstructed shower most tracks, or BACKGROUND if none gave OWN_SHARE of them."""
    count, rows = len(reconstruction.showers.x), np.flatnonzero(reconstruction.shower >= 0)
    shower, event = reconstruction.shower[rows], of_track[rows]
    (which, whose), shared = np.unique([shower[event >= 0], event[event >= 0]], axis=1, return_counts=True)
    order = np.argsort(shared, kind="stable")
    order = order[shared[order] >= OWN_SHARE * np.bincount(shower, minlength=count)[which[order]]]
    owner = np.full(count, BACKGROUND)
    for index in order:
        owner[which[index]] = whose[index]
    return owner


def _on_line(showers: Showers, origins: Origins, row: int) -> Mask:
    x, y, z, tx, ty = (column[row] for column in origins[:5])
    dz = showers.z - z
    near = np.hypot(showers.x - x - tx * dz, showers.y - y - ty * dz) < NEAR_LINE
    return near & (np.hypot(showers.tx - tx, showers.ty - ty) < NEAR_ANGLE)


def _located(showers: Showers, origins: Origins, row: int, pitch: float) -> int:
    """The shower with most tracks among those that start where the origin `row` lies, or -1."""
    near = np.flatnonzero(_on_line(showers, origins, row) & (abs(showers.z - origins.z[row]) <= NEAR_FILMS * pitch))
    return int(near[showers.tracks[near].argmax()]) if len(near) else -1


def _primaries(origins: Origins, events: Events) -> I64:
    """The origin of each electron that was fired or that a neutrino turned into, unless it came in from outside."""
    rows = np.flatnonzero((abs(origins.pdg) == ELECTRON) & (events.of_origin >= 0) & ~events.incoming)
    event = events.of_origin[rows]
    at_vertex = np.hypot(origins.x[rows] - events.x[event], origins.y[rows] - events.y[event]) < 0.01  # charm flies
    return rows[np.isin(abs(events.kind[event]), (ELECTRON, NU_E)) & at_vertex]


def tally_events(origins: Origins, events: Events, reconstruction: Reconstruction, front: float) -> EventTally:
    showers, (least, area, pitch) = reconstruction.showers, events.scope
    score, owner = electron_score(showers, least), owners(events.of_track, reconstruction)
    rows = _primaries(origins, events)
    match = np.array([_located(showers, origins, row, pitch) for row in rows], np.int64)
    owner[match[match >= 0]] = events.of_origin[rows[match >= 0]]
    counts = origins.energy[rows] >= least
    rows, match = rows[counts], match[counts]
    fitted = np.append(showers.energy, np.nan)[match]
    electrons = Electrons(origins.energy[rows], origins.z[rows] - front, match >= 0, np.append(score, 0)[match], fitted)

    highest = np.zeros(len(events.kind))
    np.maximum.at(highest, owner[owner >= 0], score[owner >= 0])
    seen = np.bincount(events.of_track[events.of_track >= 0], minlength=len(highest)) > 0
    others = highest[seen & ~np.isin(abs(events.kind), (ELECTRON, NU_E))]
    large = np.flatnonzero((origins.pdg == MUON) & (origins.energy >= least) & ~events.incoming)
    found = np.array([_on_line(showers, origins, row).any() for row in large.tolist()], np.bool_)
    return EventTally(electrons, others, score[(owner < 0) & (score > 0)], found, area)


def pooled_events(parts: Sequence[EventTally]) -> EventTally:
    electrons, others, false, found, area = zip(*parts, strict=True)
    pooled = Electrons._make(map(np.concatenate, zip(*electrons, strict=True)))
    return EventTally(pooled, np.concatenate(others), np.concatenate(false), np.concatenate(found), sum(area))


def electron_curve(parts: Sequence[EventTally]) -> dict[str, list[float]]:
    """As columns, the figures that a cut on `electron_probability` gives; one that nothing defines is left out."""
    if not parts:
        return {}
    electrons, others, false, _, area = pooled_events(parts)
    totals = {
        "electrons_identified": (electrons.score, len(electrons.score)),
        "events_mistaken": (others, len(others)),
        "false_electrons_per_cm2": (false, area / 100),
    }
    return {"cut": list(CUTS)} | {
        name: [float((score >= cut).sum() / total) for cut in CUTS] for name, (score, total) in totals.items() if total
    }
