"""Each base track's nearest neighbours among those of its shower, and what the two say about each other."""

import numpy as np

from emshower.data.arrays import F32, I32, I64, Real
from emshower.data.stack import BaseTracks, Geometry
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.tracking.pairs import LEVER, band, kink, norm, project

# For each neighbour, the scanned films from the track's to its own. Those on one film, three at most, go nearest first.
STEPS = (-2, -1, -1, -1, 0, 0, 1, 1, 1, 2)
EDGE = ("present", "gap", "scatter", "kink", "skew", "impact", "far_impact", "rival_scatter")
WIDEST = 1.5  # scatter; tracks further apart say nothing of each other
BIRTH = 0.35  # pitches upstream at which two tracks of one film are compared, since a pair is born in the plate
FINEST, TYPICAL = 0.004, 0.1  # of slopes, and of distances over their lever

_PRESENT, _GAP, _SCATTER, _KINK, _SKEW, _IMPACT, _FAR_IMPACT, _RIVAL = range(len(EDGE))
_STEPS = np.array(STEPS)
_SLOTS = np.array([(STEPS.index(step), STEPS.count(step)) for step in sorted(set(STEPS))])
_LOOKING_BACK = np.array([STEPS.index(-step) for step in STEPS])


def neighbours_of(tracks: BaseTracks, handicap: F32, geometry: Geometry) -> tuple[I32, F32]:
    """Rows of `tracks`, by neighbour and track, and the logarithms of each one's EDGE features.

    Nearest is by scatter squared times the neighbour's `handicap`, which is 1 or more.
    In `tracks.first`, each shower has a run of all the films. A missing neighbour is the track itself, with zeros.
    """
    count, cell = len(tracks.x), tracks.film()
    rows, edges = np.empty((len(STEPS), count), np.int32), np.empty((len(STEPS), count, len(EDGE)), np.float32)
    spread(_search, count, tracks, handicap, cell, geometry, _gaps(geometry), rows, edges, grain=1024)
    spread(_add_rivals, count, rows, edges, grain=4096)
    spread(lambda start, stop: np.log(edges[:, start:stop], out=edges[:, start:stop]), count, grain=4096)
    return rows, edges


def _gaps(geometry: Geometry) -> I64:
    """By neighbour and film, the films to go, lost ones included; 0 beyond the stack."""
    film, scanned, step = np.arange(len(geometry.film_z)), np.flatnonzero(geometry.scanned), _STEPS[:, None]
    place = step + np.where(step > 0, np.searchsorted(scanned, film, "right") - 1, np.searchsorted(scanned, film))
    return np.where((step != 0) & (place >= 0) & (place < len(scanned)), scanned.take(place, mode="clip") - film, 0)


@inline
def _separation(tracks: BaseTracks, i: int, j: int, z: Real) -> tuple[float, float]:
    (x, y), (other_x, other_y) = project(tracks, i, z), project(tracks, j, z)
    return other_x - x, other_y - y


@inline
def _ratio(slope: float) -> float:
    return (slope + FINEST) * (1 / TYPICAL)


@kernel
def _search(
    start: int,
    stop: int,
    tracks: BaseTracks,
    handicap: F32,
    cell: I32,
    geometry: Geometry,
    gaps: I64,
    rows: I32,
    out: F32,
) -> None:
    """Scan a film outwards in y from where the track points, until no track further out can be among the nearest."""
    film_z, pitch, ys, first = geometry.film_z, geometry.pitch, tracks.y, tracks.first
    for i in range(start, stop):
        film = cell[i] % len(film_z)
        for group in range(len(_SLOTS)):
            slot, wanted = _SLOTS[group, 0], _SLOTS[group, 1]
            gap = gaps[slot, film]
            plates, ahead = max(abs(gap), 1), film_z[film + gap] - film_z[film]
            half = float(ahead / 2 if gap else -BIRTH * pitch)
            middle, lever = np.float32(tracks.z[i] + half), LEVER * pitch * plates
            a = b = c = i
            best = second = third = worst = np.float32(WIDEST**2 * plates)
            if gap or _STEPS[slot] == 0:
                y, per_lever2 = ys[i] + tracks.ty[i] * ahead, np.float32(1 / lever**2)
                per_reach2 = np.float32(1 / (lever**2 + half**2))  # by the Cauchy-Schwarz inequality
                centre = band(tracks, cell[i] + gap, y, 0.0)[0] if gap else i
                for way, end in ((1, first[cell[i] + gap + 1]), (-1, first[cell[i] + gap] - 1)):
                    j = centre - 1 if way < 0 else centre + (gap == 0)
                    while j != end and (ys[j] - y) ** 2 * per_reach2 < worst:
                        (dx, dy), (kx, ky) = _separation(tracks, i, j, middle), kink(tracks, i, j)
                        square = np.float32(kx * kx + ky * ky + (dx * dx + dy * dy) * per_lever2) * handicap[j]
                        if square < worst:
                            if square < best:
                                a, b, c, best, second, third = j, a, b, square, best, second
                            elif square < second:
                                b, c, second, third = j, b, square, second
                            else:
                                c, third = j, square
                            worst = (best, second, third)[wanted - 1]
                        j += way
            for rank in range(wanted):
                j, at = (a, b, c)[rank], slot + rank
                rows[at, i] = j
                if j == i:
                    for column in range(len(EDGE)):
                        out[at, i, column] = 1
                    continue
                (dx, dy), (kx, ky) = _separation(tracks, i, j, tracks.z[i]), kink(tracks, i, j)
                bend = norm(kx, ky)
                out[at, i, _PRESENT], out[at, i, _GAP], out[at, i, _KINK] = np.e, plates, _ratio(bend)
                out[at, i, _SCATTER] = _ratio(np.sqrt((best, second, third)[rank] / (plates * handicap[j])))
                out[at, i, _SKEW] = _ratio(abs(dx * ky - dy * kx) / ((bend + FINEST) * lever))
                out[at, i, _IMPACT] = _ratio(norm(dx, dy) / lever)
                out[at, i, _FAR_IMPACT] = _ratio(norm(dx + 2 * half * kx, dy + 2 * half * ky) / lever)


@kernel
def _add_rivals(start: int, stop: int, rows: I32, edges: F32) -> None:
    """The scatter of each neighbour's own first choice, looking back."""
    for slot in range(len(rows)):
        for i in range(start, stop):
            j = rows[slot, i]
            edges[slot, i, _RIVAL] = edges[_LOOKING_BACK[slot], j, _SCATTER] if j != i else 1
