"""Share the tracks out among the showers whose halos they lie in."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Mask
from emshower.data.links import Chains
from emshower.data.models import Forest, Network, Shape
from emshower.physics.compute.kernels import kernel
from emshower.physics.learning.field import agree
from emshower.physics.learning.forest import log_odds, logistic
from emshower.physics.learning.networks import corrected_odds, pass_messages
from emshower.physics.showers.assignment import Halos
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.entering import missed_films
from emshower.physics.showers.graph import graph_of
from emshower.physics.showers.halo import Axes
from emshower.settings import Settings

CUT_STEPS = 100
SIZE_ROUNDS = 2
CERTAIN = 30.0  # log-odds


class Members(NamedTuple):
    """Showers with their tracks: `track` (of `chains`) belongs to `shower` with probability `weight`."""

    chains: Chains
    start: F64
    label: I32  # per track: its shower, or -1
    track: I32
    shower: I32
    weight: F32


def tree_odds(halos: Halos, forest: Forest) -> F32:
    """Each shower's size is corrected to its tracks' summed probability, in few rounds: many amplify errors."""
    odds, shower = log_odds(forest, halos.values, halos.names) + halos.prior, halos.pairs.shower
    scale = _size_factors(np.exp(np.minimum(odds, np.float32(CERTAIN))), halos.first, shower, halos.expected)
    return odds + np.log(scale).astype(np.float32)[shower]


def pair_probability(halos: Halos, odds: F32, network: Network | None, settings: Settings) -> F32:
    """From the `tree_odds`. Overlapping halos in a crowded brick have too many pairs to be worth the network's time."""
    if network and not halos.overlapping:
        nodes, graph = graph_of(halos, odds, np.ones(len(halos.expected), bool))
        odds = odds.copy()
        odds[nodes] = corrected_odds(pass_messages, network, graph)
    if settings.score.field:
        odds = agree(odds, halos.first, halos.pairs.shower, halos.chains.links, settings.score.coupling)
    return logistic(odds)


@kernel
def _size_factors(odds: F32, first: I64, shower: I32, expected: F64) -> F64:
    """By how much each shower's summed `shares` exceed `expected`, once its plain `odds` are raised by as much."""
    scale, chance = np.ones(len(expected)), np.empty(len(expected))
    for _ in range(SIZE_ROUNDS):
        found = np.zeros(len(expected))
        for i in range(len(first) - 1):
            total = 0.0
            for k in range(first[i], first[i + 1]):
                own = odds[k] * scale[shower[k]]
                chance[shower[k]] = own / (1 + own)
                total += chance[shower[k]]
            for k in range(first[i], first[i + 1]):
                found[shower[k]] += chance[shower[k]] / max(total, 1)
        scale = (found + 1) / (expected + 1)
    return scale


def shares(halos: Halos, probability: F32) -> F32:
    """The pairs' probabilities, lowered where a track's add up to more than 1."""
    return np.divide(probability, np.maximum(in_any(halos, probability), 1)[halos.pairs.track], dtype=np.float32)


def in_any(halos: Halos, probability: F32) -> F32:
    """Per track, the probability of belonging to some shower."""
    return np.add.reduceat(probability, halos.first[:-1])


def share_out(
    halos: Halos, probability: F32, axes: Axes, keep: Mask, shape: Shape, settings: Settings, *, refit: Mask | None
) -> tuple[Members, Mask]:
    """Give each track to its likeliest shower among those kept.

    Unless `refit` is None, showers left with too few tracks go too, and it says whose starts are fitted anew.
    """
    pairs, firsts = halos.pairs, halos.first[:-1]
    while True:
        kept = probability * keep[pairs.shower]
        total = in_any(halos, kept)
        best = (kept == np.maximum.reduceat(kept, firsts)[pairs.track]) & (kept > 0)
        weight = shares(halos, kept)
        best &= kept >= settings.showers.min_share * total[pairs.track]
        best &= total[pairs.track] >= _cuts(pairs.shower, weight, len(keep), settings.showers.min_probability)
        label = np.full(len(firsts), -1, np.int32)
        label[pairs.track[best]] = pairs.shower[best]
        enough = np.bincount(label + 1, minlength=len(keep) + 1)[1:] >= settings.showers.min_tracks
        if refit is None or enough[keep].all():
            break
        keep = keep & enough
    number = np.append(np.cumsum(keep, dtype=np.int32) - 1, np.int32(-1))
    label, used = number[label], keep[pairs.shower]
    start, links = axes.start[keep], halos.chains.links
    if refit is not None:  # a shower from outside has no first track to start from
        inside = refit[keep] & (missed_films(links, start) == 0)
        start[inside] = fit_axes(links, label, len(start), label >= 0, shape)[1][inside]
    return Members(halos.chains, start, label, pairs.track[used], number[pairs.shower[used]], weight[used]), keep


def _cuts(shower: I32, weight: F32, count: int, setting: float | str) -> F64 | float:
    """Per pair, the probability that a track needs.

    "auto" takes each shower's cut with the best expected F1, which weighs a lost track like a stray one. That cut is
    half the F1 itself, so never above one half.
    """
    if not isinstance(setting, str):
        return setting
    cell = shower * CUT_STEPS + np.clip(((1 - weight) * CUT_STEPS).astype(np.int32), 0, CUT_STEPS - 1)
    taken, own = (
        np.bincount(cell, w, count * CUT_STEPS).reshape(count, CUT_STEPS).cumsum(axis=1) for w in (None, weight)
    )
    best = (own / (taken + own[:, -1:] + 1e-9)).argmax(axis=1)
    return np.minimum(1 - (best + 1) / CUT_STEPS, 0.5)[shower]
