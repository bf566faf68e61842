"""Follow a beam's muons through the stack before anything is linked.

They are most of such a brick's tracks, and so stiff that each is found again on the next film within a few micrometres.
That is several times quicker than linking them, and leaves every later step fewer tracks.
"""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, I32, Mask, Real, Whole
from emshower.data.links import Followed
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.brick.beam import Peak, highest_peak
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.tracking.errors import measure_errors
from emshower.physics.tracking.muons import BEAM_OUTLIER, PIECE

SAMPLE = 10_000  # tracks in which to look for a beam
FEWEST = 3000  # muons that are worth following
# These are left to be linked, as they measure the efficiency, to 0.3 %. More would make a tile differ from the whole
# brick, since the pieces of a linked muon can seed a shower where those of a followed one do not.
LEFT = 400
FIRST_FILMS = 6  # in which a muon is picked up; one that is missed, or mistaken for its neighbour, needs several
LOST = 5  # films in a row without it, which 1 muon in 10,000 has at an efficiency of 85 %
SCATTER = 1.5e-4  # in slope per plate: that of 50 GeV in a third of a radiation length
GATE = 13.0  # chi^2 of two coordinates, which 1 true track in 700 exceeds
RUN = 32  # tracks are compared in whole runs of this many, which compile to vector instructions
MOST = 2**12  # that a muon is compared with; their number takes the last bits of their squared distance
_X, _Y, _TX, _TY, _XX, _XT, _TT, _MISSED = range(8)  # of a muon: a line, its covariance on one axis, a count


class _Film(NamedTuple):
    """The tracks along the beam on one film, by y. Positions are in its plane, and end in a RUN of none."""

    row: I32
    x: F32
    y: F32
    first: I32  # per step in y, from `bottom`
    bottom: float
    per_um: float
    slack: float  # um, by which the order in y is only rough


def follow_beam(stack: Stack) -> Followed | None:
    """None if the brick has no beam, or too few muons in it to be worth the trouble."""
    tracks, geometry = stack.base_tracks, stack.geometry
    peak, films = highest_peak(tracks.tx, tracks.ty, SAMPLE), int(geometry.scanned.sum())
    if not peak.is_beam() or peak.share * len(tracks.x) < FEWEST / 2 * films or films < 2 * PIECE:
        return None
    sample = np.arange(0, len(tracks.x), len(tracks.x) // SAMPLE + 1, dtype=np.int32)
    stiff = sample[np.hypot(tracks.tx[sample] - peak.tx, tracks.ty[sample] - peak.ty) < 2 * peak.width]
    muon, hits = _follow(tracks, geometry, peak, *measure_errors(tracks, geometry, stiff))
    through = np.flatnonzero(2 * hits >= films)
    if len(through) < FEWEST:
        return None
    chosen = np.append(hits >= PIECE, False)
    chosen[through[:: len(through) // LEFT]] = False
    taken = np.empty(len(muon), bool)
    spread(_mark, len(muon), muon, chosen, taken, grain=2**18)
    return Followed(tracks, taken, int(chosen.sum()))


@kernel
def _mark(start: int, stop: int, muon: I32, chosen: Mask, taken: Mask) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        taken[i] = chosen[muon[i]]


@kernel
def _along_beam(tracks: BaseTracks, film: int, z: float, peak: Peak) -> _Film:
    start, stop, count = tracks.first[film], tracks.first[film + 1], np.uint64(0)
    row, (x, y) = np.empty(stop - start + 1, np.int32), np.empty((2, stop - start + RUN), np.float32)
    tx, ty, widest = np.float32(peak.tx), np.float32(peak.ty), np.float32((BEAM_OUTLIER + peak.width) ** 2)
    farthest = np.float32(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        step = np.float32(z) - tracks.z[i]
        row[count], x[count], y[count] = i, tracks.x[i] + tx * step, tracks.y[i] + ty * step
        farthest = max(farthest, abs(step))
        count += np.uint64((tracks.tx[i] - tx) ** 2 + (tracks.ty[i] - ty) ** 2 < widest)
    size = int(np.int64(count))
    x[size:], y[size:] = np.inf, np.inf
    # Strays must not set the steps, so the outermost ones share the first and the last.
    strays, steps = (stop - start) // 2000, size // 8 + 1
    bottom, top = np.float64(tracks.y[start + strays]), tracks.y[stop - 1 - strays]
    per_um, first = steps / (top - bottom + 1), np.zeros(steps + 1, np.int32)
    for k in range(size):
        first[_step(tracks.y[np.uint64(row[k])], bottom, per_um, steps) + 1] += 1
    for k in range(steps):
        first[k + 1] += first[k]
    return _Film(row[:size], x, y, first, bottom, per_um, np.float64(farthest * abs(ty)))


@inline
def _step(y: float, bottom: float, per_um: float, steps: int) -> int:
    return min(max(int((y - bottom) * per_um), 0), steps - 1)


def _follow(
    tracks: BaseTracks, geometry: Geometry, peak: Peak, position_error: float, slope_error: float
) -> tuple[I32, I32]:
    """Each base track's muon or -1, and each muon's base tracks. A track goes to the first muon that asks for it."""
    films, measured = np.flatnonzero(geometry.scanned & (np.diff(tracks.first) > 0)), np.float32(position_error**2)
    muon, hits = np.full(len(tracks.x), -1, np.int32), np.empty(0, np.int32)
    state, number = np.empty((0, _MISSED + 1), np.float32), np.empty(0, np.int32)
    for k, (film, step) in enumerate(zip(films, np.diff(geometry.film_z[films], prepend=np.float32(0)), strict=True)):
        seen, nearest = _along_beam(tracks, int(film), geometry.film_z[film], peak), np.empty(len(state), np.int32)
        _predict(state, step, np.float32(SCATTER**2 * step / geometry.pitch))
        spread(_nearest, len(state), state, seen, measured, nearest, grain=2**14)
        alive = _update(state, number, nearest, seen, measured, muon, hits)
        state, number = state[:alive], number[:alive]
        if k < FIRST_FILMS:
            free = np.flatnonzero(muon[seen.row] < 0)
            rows, new = seen.row[free], np.arange(len(hits), len(hits) + len(free), dtype=np.int32)
            # A single track is soon given up, as its gate widens fast.
            own = seen.x[free], seen.y[free], tracks.tx[rows], tracks.ty[rows], measured, 0, slope_error**2, LOST - 2
            state = np.concatenate([state, np.column_stack(np.broadcast_arrays(*own))], dtype=np.float32)
            muon[rows], number, hits = new, np.append(number, new), np.append(hits, np.ones_like(new))
    return muon, hits


@kernel
def _predict(state: F32, step: Real, scattered: Real) -> None:
    """Move each muon on by `step` um. The scattering is taken to happen half way."""
    half = np.float32(0.5) * step
    for m in range(len(state)):
        state[m, _X] += state[m, _TX] * step
        state[m, _Y] += state[m, _TY] * step
        xt, tt = state[m, _XT], state[m, _TT]
        state[m, _XX] += step * (xt + xt + step * tt) + scattered * half * half
        state[m, _XT], state[m, _TT] = xt + step * tt + scattered * half, tt + scattered


@kernel
def _nearest(start: int, stop: int, state: F32, seen: _Film, measured: Real, nearest: I32) -> None:
    """For each muon, the track of `seen` that is nearest within the gate, or -1."""
    _, xs, ys, first, bottom, per_um, slack = seen
    for m in range(start, stop):
        x, y, gate = state[m, _X], state[m, _Y], np.float32(GATE * (state[m, _XX] + measured))
        reach, steps = np.sqrt(gate) + slack, len(first) - 1
        low, high = first[_step(y - reach, bottom, per_um, steps)], first[_step(y + reach, bottom, per_um, steps) + 1]
        best = np.int32(2**31 - 1)
        for run in range(0, min(high - low, MOST), RUN):
            for k in range(RUN):  # positive numbers order like their bits
                dx, dy = xs[np.uint64(low + run + k)] - x, ys[np.uint64(low + run + k)] - y
                best = min(best, np.int32(np.float32(dx * dx + dy * dy).view(np.int32) & -MOST | run + k))
        nearest[m] = low + (best & MOST - 1) if best < np.float32(gate).view(np.int32) else -1


@kernel
def _update(state: F32, number: I32, nearest: I32, seen: _Film, measured: Real, muon: I32, hits: I32) -> Whole:
    """A step of a Kalman filter. The muons that are not lost move to the front, and are counted."""
    row, xs, ys, alive = seen.row, seen.x, seen.y, np.uint64(0)
    for m, k in enumerate(nearest):
        for column in range(_MISSED + 1):
            state[alive, column] = state[m, column]
        number[alive] = number[m]
        if k >= 0 and muon[row[k]] < 0:
            muon[row[k]], hits[number[m]] = number[m], hits[number[m]] + 1
            dx, dy, xt = xs[k] - state[m, _X], ys[k] - state[m, _Y], state[m, _XT]
            shift, turn = state[m, _XX] / (state[m, _XX] + measured), xt / (state[m, _XX] + measured)
            state[alive, _X], state[alive, _Y] = state[m, _X] + shift * dx, state[m, _Y] + shift * dy
            state[alive, _TX], state[alive, _TY] = state[m, _TX] + turn * dx, state[m, _TY] + turn * dy
            state[alive, _XX], state[alive, _XT] = shift * measured, turn * measured
            state[alive, _TT], state[alive, _MISSED] = state[m, _TT] - turn * xt, 0
        else:
            state[alive, _MISSED] += 1
        alive += np.uint64(state[alive, _MISSED] < LOST)
    return np.int64(alive)
