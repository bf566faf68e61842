"""Figures of merit, curves and tables for one brick or many. docs/simulation.md defines them.

`tally_brick` reduces a brick to a small `Tally`; everything else here takes a list of tallies, and returns plain
numbers, lists and dictionaries, ready for JSON.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from emshower.data.arrays import F32, F64, Floats, Ints, Mask
from emshower.data.evaluation import (
    CALIBRATION_EDGES,
    ONE_SIGMA,
    RECOVERED,
    UNSEEN,
    VERDICTS,
    EventTally,
    Levels,
    Matches,
    Tally,
)
from emshower.data.results import CALLED
from emshower.data.tracks import COORDINATES, ELECTRON, PHOTON
from emshower.physics.evaluation import statistics
from emshower.physics.evaluation.events import pooled_events
from emshower.physics.evaluation.statistics import binomial_interval, bootstrap_error, half_width
from emshower.physics.evaluation.tally import pooled_levels, tally_brick

__all__ = ["binned_efficiency", "curves", "efficiencies", "figures", "pooled_matches", "shower_table", "tally_brick"]

# Name, value and standard error. An error that takes resampling comes as a function, since it may not be wanted.
Figure = tuple[str, float, float | Callable[[], float]]

CURVE_POINTS = 200


def pooled_matches(tallies: Sequence[Tally]) -> Matches:
    return Matches(*map(np.concatenate, zip(*(tally.matches for tally in tallies), strict=True)))


def event_tallies(tallies: Sequence[Tally]) -> list[EventTally]:
    return [tally.events for tally in tallies if tally.events]


def _share(name: str, passed: int, total: int) -> Iterator[Figure]:
    if total:
        low, high = binomial_interval(passed, total)
        yield name, passed / total, (high - low) / 2


def _rate(name: str, count: int, exposure: float) -> Figure:
    low, high = statistics.poisson_interval(count)
    return name, count / exposure, (high - low) / 2 / exposure


def _statistic(name: str, function: Callable[[F64], Any], values: Floats) -> Iterator[Figure]:
    known = values[np.isfinite(values)].astype(np.float64)
    if len(known):
        yield name, function(known), partial(bootstrap_error, lambda rows: function(known[rows]), len(known))


def _score_counts(tallies: Sequence[Tally]) -> tuple[F32, F64, F64]:
    """Every distinct score, highest first, with its numbers of signal and of background tracks."""
    signal, background = pooled_levels([t.signal for t in tallies]), pooled_levels([t.background for t in tallies])
    score = np.union1d(signal.score, background.score)
    return score[::-1], _counts_at(score, signal), _counts_at(score, background)


def _counts_at(edges: F32, levels: Levels) -> F64:
    """The tracks from each of the ascending `edges` up to the next, highest first."""
    return np.bincount(np.searchsorted(edges, levels.score, "right") - 1, levels.tracks, len(edges))[::-1].astype(float)


def _spread_points(*fractions: F64) -> Ints:
    """Points along a curve that are evenly spaced in each of its rising `fractions`."""
    steps = np.linspace(0, 1, CURVE_POINTS // len(fractions))
    return np.unique([np.minimum(np.searchsorted(fraction, steps), len(fraction) - 1) for fraction in fractions])


def _ranking_figures(tallies: Sequence[Tally]) -> Iterator[Figure]:
    score, signal, background = _score_counts(tallies)
    if not (signal.any() and background.any()):
        return
    # The tracks of a shower rise and fall together, so errors come from resampling whole bricks, in coarse bins.
    edges = np.union1d(score[_spread_points(np.cumsum(signal) / signal.sum())], score[-1:])
    coarse = np.array([[_counts_at(edges, tally.signal), _counts_at(edges, tally.background)] for tally in tallies])
    for function in (statistics.roc_auc, statistics.average_precision):
        error = partial(bootstrap_error, lambda rows, f=function: f(*coarse[rows].sum(axis=0)), len(tallies))  # type: ignore[misc]
        yield function.__name__, function(signal, background), error


def _track_figures(tallies: Sequence[Tally]) -> Iterator[Figure]:
    right, assigned, true = np.array([(t.assigned_signal, t.assigned, t.signal.tracks.sum()) for t in tallies]).T

    def ratio(name: str, total: Floats) -> Iterator[Figure]:
        def value(rows: Ints) -> float:
            return right[rows].sum() / total[rows].sum() if total[rows].any() else math.nan

        yield name, value(np.arange(len(tallies))), partial(bootstrap_error, value, len(tallies))

    if true.any():
        yield from ratio("track_precision", assigned)
        yield from ratio("track_recall", true)
        yield from ratio("track_f1", (assigned + true) / 2)


def _cluster_figures(tallies: Sequence[Tally], matches: Matches) -> Iterator[Figure]:
    seen = int((matches.verdict != UNSEEN).sum())
    yield from _share("found", int(matches.found.sum()), seen)
    for code, verdict in enumerate(VERDICTS[:UNSEEN]):
        yield from _share(verdict, int((matches.verdict == code).sum()), seen)
    yield from _share("genuine", sum(t.genuine_clusters for t in tallies), sum(t.judged_clusters for t in tallies))
    yield _rate("false_per_brick", sum(tally.false_clusters for tally in tallies), len(tallies))
    yield _rate("muon_showers_per_brick", sum(tally.muon_clusters for tally in tallies), len(tallies))
    yield from _statistic("fowlkes_mallows", np.mean, np.array([tally.fowlkes_mallows for tally in tallies]))


def _quotient(above: F64, below: F64) -> F64:
    return above / np.where(below > 0, below, np.nan)


def _relative_width(ratio: F64) -> float:
    return half_width(ratio) / median if (median := float(np.median(ratio))) else math.nan


def _energy_figures(name: str, ratio: F64) -> Iterator[Figure]:
    yield from _statistic(f"{name}_resolution", _relative_width, ratio)
    for bias, median, error in _statistic(f"{name}_bias", np.median, ratio):
        yield bias, median - 1, error


def _event_figures(tallies: Sequence[Tally]) -> Iterator[Figure]:
    if not (parts := event_tallies(tallies)):
        return
    electrons, others, false, muon_showers, area = pooled_events(parts)
    yield "electrons", len(electrons.energy), math.nan
    for name, passed in {
        "electrons_located": electrons.located,
        "electrons_identified": electrons.score >= CALLED,
        "events_mistaken": others >= CALLED,
        "muon_showers_found": muon_showers,
    }.items():
        yield from _share(name, int(passed.sum()), len(passed))
    if area:
        yield _rate("false_electrons_per_cm2", int((false >= CALLED).sum()), area / 100)
    yield from _energy_figures("electron_energy", _quotient(electrons.fitted_energy, electrons.energy))


def _fit_figures(matches: Matches) -> Iterator[Figure]:
    good = Matches(*(column[matches.verdict == RECOVERED] for column in matches))
    yield from _statistic("completeness", np.mean, good.completeness)
    for key in COORDINATES:
        yield from _statistic(f"mae_{key}", np.mean, np.abs(getattr(good, f"d{key}")))
    yield from _energy_figures("energy", _quotient(good.fitted_energy, good.energy))
    pulls = _quotient(good.fitted_energy - good.energy, good.energy_error)
    yield from _statistic("energy_pull_width", half_width, pulls)

    known = np.isin(np.abs(good.pdg), (ELECTRON, PHOTON)) & np.isfinite(good.electron_probability)
    electron, level = good.pdg[known] != PHOTON, np.unique(-good.electron_probability[known], return_inverse=True)[1]

    def auc(rows: Ints) -> float:
        return statistics.roc_auc(np.bincount(level[rows], electron[rows]), np.bincount(level[rows], ~electron[rows]))

    yield "electron_auc", auc(np.arange(len(level))), partial(bootstrap_error, auc, len(level))


def figures(tallies: Sequence[Tally], resample: bool = True) -> dict[str, float]:
    """Every figure that these bricks define, and `<figure>_error`, its standard error, where that can be had.

    Without `resample`, the errors that need resampling, which takes most of the time, are left out.
    """
    if not tallies:
        return {}
    matches = pooled_matches(tallies)
    result: dict[str, float] = {
        "bricks": len(tallies),
        "tracks": int(sum(tally.signal.tracks.sum() + tally.background.tracks.sum() for tally in tallies)),
        "showers": int((matches.verdict != UNSEEN).sum()),
        "reconstructed": sum(tally.clusters for tally in tallies),
    }
    for name, value, error in itertools.chain(
        _cluster_figures(tallies, matches),
        _ranking_figures(tallies),
        _track_figures(tallies),
        _fit_figures(matches),
        _event_figures(tallies),
    ):
        if callable(error):
            error = error() if resample else math.nan
        result |= {key: float(each) for key, each in ((name, value), (f"{name}_error", error)) if np.isfinite(each)}
    return result


def _calibration(score: F32, signal: F64, background: F64) -> dict[str, list[float]]:
    bins = np.searchsorted(CALIBRATION_EDGES[1:-1], score, "right")
    tracks, true, claimed = (np.bincount(bins, w) for w in (signal + background, signal, (signal + background) * score))
    used = tracks > 0
    columns = {"score": claimed[used] / tracks[used], "signal_share": true[used] / tracks[used], "tracks": tracks[used]}
    return {name: column.tolist() for name, column in columns.items()}


def curves(tallies: Sequence[Tally]) -> dict[str, dict[str, list[float]]]:
    """Two tables, as columns; none unless there are both signal and background tracks.

    `cuts` has, for at most CURVE_POINTS falling cuts on the score, the shares of signal and background kept (the ROC
    curve) and the precision. `calibration` has the mean score and the true share of signal in bins of the score.
    """
    if not (any(len(t.signal.score) for t in tallies) and any(len(t.background.score) for t in tallies)):
        return {}
    score, signal, background = _score_counts(tallies)
    true, fake = np.cumsum(signal), np.cumsum(background)
    points = _spread_points(true / true[-1], np.log1p(fake) / np.log1p(fake[-1]))
    kept = {"signal_kept": true / true[-1], "background_kept": fake / fake[-1]}
    columns = {"cut": score, **kept, "precision": true / (true + fake)}
    cuts = {name: column[points].tolist() for name, column in columns.items()}
    return {"cuts": cuts, "calibration": _calibration(score, signal, background)}


def _showers_in_brick(tallies: Sequence[Tally]) -> Ints:
    seen = [np.count_nonzero(tally.matches.tracks) for tally in tallies]
    return np.repeat(seen, [len(tally.matches.tracks) for tally in tallies])


def shower_table(tallies: Sequence[Tally]) -> dict[str, list[Any]]:
    """A row for each true shower, as columns: `Matches` with its brick's index in the list. Unknowns are None."""
    matches, counts = pooled_matches(tallies), [len(tally.matches.tracks) for tally in tallies]
    columns = {
        "brick": np.repeat(np.arange(len(tallies)), counts),
        "shower": np.concatenate([np.arange(count) for count in counts]),
        "showers_in_brick": _showers_in_brick(tallies),
        **matches._asdict(),
        "verdict": np.array(VERDICTS)[matches.verdict],
    }
    return {name: [None if cell != cell else cell for cell in column.tolist()] for name, column in columns.items()}


def share_with_limits(name: str, passed: Mask) -> dict[str, float]:
    low, high = binomial_interval(int(passed.sum()), len(passed))
    return {name: float(passed.mean()), f"{name}_low": low, f"{name}_high": high}


def response_with_limits(ratio: F64) -> dict[str, Any]:
    """The median and the central 68 % range of the known ratios of fitted over true energy."""
    ratio = ratio[np.isfinite(ratio)]
    spread = np.percentile(ratio, ONE_SIGMA).tolist() if len(ratio) else [None] * 3
    return dict(zip(("response_low", "response", "response_high"), spread, strict=True))


def efficiency_row(matches: Matches, rows: Mask) -> dict[str, Any]:
    """The shares of some showers that were found and recovered, and the found ones' fitted over true energy."""
    row: dict[str, Any] = {"showers": int(rows.sum())}
    for name, passed in (("found", matches.found[rows]), ("recovered", matches.verdict[rows] == RECOVERED)):
        row |= share_with_limits(name, passed)
    return row | response_with_limits(_quotient(matches.fitted_energy, matches.energy)[rows & matches.found])


def binned_efficiency(matches: Matches, against: str, values: Floats, edges: Floats) -> list[dict[str, Any]]:
    """An `efficiency_row` for each bin of `values` that holds a shower. A bin includes its lower edge."""
    bins = [(low, high, (values >= low) & (values < high)) for low, high in itertools.pairwise(edges.tolist())]
    return [
        {"against": against, "from": low, "to": high, **efficiency_row(matches, rows)}
        for low, high, rows in bins
        if rows.any()
    ]


def efficiencies(tallies: Sequence[Tally]) -> list[dict[str, Any]]:
    """Rows of efficiency against `energy` (GeV) and against `showers_in_brick`, in bins of a factor 2."""
    matches = pooled_matches(tallies)
    variables = {"energy": matches.energy, "showers_in_brick": _showers_in_brick(tallies)}
    edges, seen = 2.0 ** np.arange(-8, 24), matches.verdict != UNSEEN
    return [
        row
        for name, values in variables.items()
        for row in binned_efficiency(matches, name, np.where(seen, values, np.nan), edges)
    ]
