"""Compare one brick's reconstruction with its truth."""

import numpy as np

from emshower.data.arrays import F32, F64, I64, Floats, Ints
from emshower.data.errors import InputError
from emshower.data.evaluation import BROKEN, LOST, RECOVERED, STUCK, UNSEEN, Levels, Matches, Tally
from emshower.data.results import CALLED, Reconstruction, Showers
from emshower.data.tracks import BACKGROUND, COORDINATES, UNNAMED, Origins, Truth, unknown_origins
from emshower.physics.evaluation.events import tally_events

CHUNK = 1 << 20  # tracks looked at together
MAX_LEVELS = 1 << 16  # beyond this, neighbouring scores are pooled; that moves no figure in its first four digits
FAINT = 1e-3  # most of the tracks around a shower score less


def pooled_levels(parts: list[Levels]) -> Levels:
    score, level = np.unique(np.concatenate([part.score for part in parts]), return_inverse=True)
    return Levels(score, np.bincount(level, np.concatenate([part.tracks for part in parts])).astype(np.int64))


def _levels(score: F32) -> Levels:
    # Most tracks share the lowest score, and need no sorting.
    floor = score.min(initial=np.inf)
    values, counts = np.unique(score[score != floor], return_counts=True)
    return Levels(np.append(floor, values)[: len(score)], np.append(len(score) - counts.sum(), counts)[: len(score)])


def _background_levels(score: F32) -> Levels:
    """Where they are many, faint scores within 1 % of each other count as one of them, which spares sorting them."""
    is_faint = (score > 0) & (score < FAINT)
    if len(faint := score[is_faint]) <= MAX_LEVELS:
        return _levels(score)
    level = (faint.view(np.uint32) >> 16).astype(np.intp)  # positive numbers order like their bits
    counts = np.bincount(level)
    values = np.empty(len(counts), np.float32)
    values[level] = faint
    return pooled_levels([Levels(values[counts > 0], counts[counts > 0]), _levels(score[~is_faint])])


def _thinned(levels: Levels) -> Levels:
    """At most about MAX_LEVELS levels. Crowded ones keep their exact score, since ties with them matter."""
    count = len(levels.score)
    if count <= MAX_LEVELS:
        return levels
    even = np.linspace(0, count - 1, MAX_LEVELS).astype(np.int64)
    kept = np.union1d(even, np.flatnonzero(levels.tracks > max(levels.tracks.sum() / MAX_LEVELS, 1)))
    return Levels(levels.score[kept], np.add.reduceat(levels.tracks, np.append(0, (kept[1:] + kept[:-1]) // 2 + 1)))


def _two_largest(shower: I64, cluster: I64, shared: I64, showers: int) -> tuple[I64, I64, I64]:
    """For each shower, the cluster that shares most tracks with it, their number, and the runner-up's."""
    order = np.lexsort((cluster, -shared, shower))
    shower, cluster, shared = shower[order], cluster[order], shared[order]
    rank = np.arange(len(shower)) - np.searchsorted(shower, shower)
    best, most, second = np.full(showers, -1), np.zeros(showers, np.int64), np.zeros(showers, np.int64)
    best[shower[rank == 0]], most[shower[rank == 0]] = cluster[rank == 0], shared[rank == 0]
    second[shower[rank == 1]] = shared[rank == 1]
    return best, most, second


def _fowlkes_mallows(shared: I64, true_size: I64, cluster_size: I64) -> float:
    """Over pairs of tracks: the geometric mean of the precision and recall of "in the same shower"."""
    if not true_size.any():
        return np.nan
    both, true, found = (float(size @ (size - 1)) for size in (shared, true_size, cluster_size))
    return both / float(np.sqrt(true * found)) if both else 0.0


def _at(column: Floats, row: Ints) -> F64:
    """`column[row]`, and NaN where the row is -1."""
    return np.append(column, np.nan)[row]


def _matches(
    pairs: tuple[I64, I64, I64], size: I64, cluster_size: I64, origins: Origins, showers: Showers, front: float
) -> Matches:
    best, most, second = _two_largest(*pairs, len(size))
    held = np.append(cluster_size, 0)[best]
    verdict = np.select(
        [size == 0, most <= 0.1 * size, most < 0.9 * held, (second >= 0.1 * size) & (second > 0.3 * most)],
        [UNSEEN, LOST, STUCK, BROKEN],
        RECOVERED,
    )
    completeness, purity = most / np.maximum(size, 1), most / np.maximum(held, 1)
    misses = {f"d{key}": _at(getattr(showers, key), best) - getattr(origins, key) for key in COORDINATES}
    return Matches(
        tracks=size,
        energy=origins.energy.astype(np.float64),
        pdg=origins.pdg.astype(np.int32),
        depth=origins.z.astype(np.float64) - front,
        verdict=verdict.astype(np.int32),
        found=(completeness >= 0.5) & (purity >= 0.5),
        cluster=best.astype(np.int32),
        completeness=completeness,
        purity=purity,
        **misses,
        fitted_energy=_at(showers.energy, best),
        energy_error=_at(showers.energy_error, best),
        electron_probability=_at(showers.electron_probability, best),
    )


def _scan(truth: Truth, reconstruction: Reconstruction) -> tuple[Levels, Levels, I64, I64]:
    """The scores of signal and of background, and both labels of every track that is in a shower by either."""
    signal, background, true, found = [], [], [], []
    for start in range(0, max(len(truth.shower), 1), CHUNK):
        rows = slice(start, start + CHUNK)
        score, real = reconstruction.score[rows].astype(np.float32, copy=False), truth.shower[rows] != BACKGROUND
        signal.append(_levels(score[real]))
        background.append(_thinned(_background_levels(score[~real])))
        either = np.flatnonzero(real | (reconstruction.shower[rows] >= 0))
        true.append(truth.shower[rows][either])
        found.append(reconstruction.shower[rows][either])
    labels = np.concatenate(true, dtype=np.int64), np.concatenate(found, dtype=np.int64)
    return _thinned(pooled_levels(signal)), _thinned(pooled_levels(background)), *labels


def tally_brick(truth: Truth, reconstruction: Reconstruction, front: float = 0.0) -> Tally:
    """Depths are counted from `front`, the z of the first film.

    Tracks of unnamed showers count as signal, but neither for nor against a named shower.
    """
    if len(truth.shower) != len(reconstruction.shower):
        raise InputError(
            f"the truth has {len(truth.shower)} tracks and the reconstruction {len(reconstruction.shower)}: "
            "evaluate a reconstruction against the brick that it was made from"
        )
    signal, background, true, found = _scan(truth, reconstruction)
    origins = truth.origins or unknown_origins(true.max(initial=-1) + 1)
    if true.max(initial=-1) >= len(origins.x):
        raise InputError(f"the truth names shower {true.max()} but has {len(origins.x)} origins: count them from 0")

    count, assigned = len(reconstruction.showers.x), found >= 0
    size, noise, unnamed = (
        np.bincount(found[assigned & rows], minlength=count) for rows in (assigned, true == BACKGROUND, true == UNNAMED)
    )
    # A muon's own tracks and its small showers are background in the truth, so calling them a muon's is no mistake.
    of_muon = (2 * noise > size) & (reconstruction.showers.muon_probability >= CALLED)
    assigned[assigned] = ~of_muon[found[assigned]]
    size[of_muon] = noise[of_muon] = unnamed[of_muon] = 0
    true_size = np.bincount(true[true >= 0], minlength=len(origins.x))
    pair, shared = np.unique((true * count + found)[assigned & (true >= 0)], return_counts=True)
    pairs = pair // max(count, 1), pair % max(count, 1), shared
    matches = _matches(pairs, true_size, size - unnamed, origins, reconstruction.showers, front)
    judged = (size > 0) & (2 * unnamed < size)
    # Where no shower is named, only the noise among the clusters could be judged, which would mislead.
    judged &= true_size.any() or not (true == UNNAMED).any()
    return Tally(
        signal=signal,
        background=background,
        assigned=int(size.sum()),
        assigned_signal=int((size - noise).sum()),
        clusters=int(np.count_nonzero(size)),
        false_clusters=int(np.count_nonzero(2 * noise > size)),
        judged_clusters=int(judged.sum()),
        genuine_clusters=int(judged[np.unique(matches.cluster[matches.verdict < LOST])].sum()),
        fowlkes_mallows=_fowlkes_mallows(shared, true_size, size - unnamed),
        matches=matches,
        events=truth.events and tally_events(origins, truth.events, reconstruction, front),
        muon_clusters=int(of_muon.sum()),
    )
