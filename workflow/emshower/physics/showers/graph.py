"""The graph that the network sees: a node for each pair of a base track and a shower that it may well belong to."""

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.stack import BaseTracks
from emshower.data.tracks import coordinates
from emshower.physics.background.lookup import phase_density, place_of
from emshower.physics.learning.forest import columns_of, logistic
from emshower.physics.learning.networks import Graph
from emshower.physics.showers.assignment import Halos
from emshower.physics.showers.neighbourhood import neighbours_of

LEAST_ODDS = -5.5  # the log-odds of a node; below, a pair is too rarely true to be worth the time
FAVOUR = 0.4  # a link's likelihood falls as scatter^-4, so 0.5 would rank neighbours by that times their probability
CHI2_BINS, CHI2_PRIOR = 8, 10  # of equal counts; and tracks added to each, so that a few say little
# Features enter as arcsinh(value / scale), which is linear below this scale and logarithmic above.
OF_PAIRS = {
    "depth": 5,
    "radius": 30,
    "angle_to_axis": 0.02,
    "outward_slope": 0.05,
    "sideways_slope": 0.02,
    "axis_distance": 0.02,
    "share": 1,
    "head_depth": 5,
    "track_share": 1,
    "previous_scatter": 0.02,
    "next_scatter": 0.02,
    "previous_gap": 1,
    "next_gap": 1,
    "slope": 1,
    "chain_sagitta": 2,
    "track_length": 1,
    "track_scatter": 0.02,
    "track_log_likelihood_ratio": 5,
    "track_films_upstream": 1,
    "track_films_downstream": 1,
}
OTHERS = {"trees": 4, "prior": 4, "rivals": 0.05, "size": 10, "film_size": 1, "background": 1e-7, "chi2": 1}
NAMES = [*OF_PAIRS, *OTHERS]
_SCALES = np.array([*OF_PAIRS.values(), *OTHERS.values()], np.float32)


def graph_of(halos: Halos, odds: F32, showers: Mask) -> tuple[I32, Graph]:
    """The pairs of these `showers` that are nodes, by shower and film, and their graph. `odds` are the trees'."""
    links, pairs, films = halos.chains.links, halos.pairs, len(halos.chains.links.geometry.film_z)
    nodes = np.flatnonzero(odds > LEAST_ODDS).astype(np.int32)
    summed = np.bincount(pairs.track[nodes], logistic(odds[nodes]))
    nodes = nodes[showers[pairs.shower[nodes]]]
    nodes = nodes[np.argsort(pairs.shower[nodes], kind="stable")]
    track, shower, chance = pairs.track[nodes], pairs.shower[nodes], logistic(odds[nodes])
    cell = shower * films + links.tracks.film()[track]
    first = np.searchsorted(cell, np.arange(len(halos.expected) * films + 1))
    own = [column[track] for column in coordinates(links.tracks)]
    tracks = BaseTracks._make([*own, links.tracks.chi2[:0], track, first])

    values = np.empty((len(nodes), len(NAMES)), np.float32)
    values[:, : len(OF_PAIRS)] = halos.values.take(nodes, 0)[:, columns_of(list(OF_PAIRS), halos.names)]
    others = (
        odds[nodes],
        halos.prior[nodes],
        summed[track] - chance,
        np.bincount(shower, chance)[shower],
        np.bincount(cell, chance)[cell],
        phase_density(links.geometry, 1) * place_of(links.background, tracks.x, tracks.y),
        _chi2_evidence(links.tracks.chi2[track], chance) if links.geometry.has_chi2 else 0,
    )
    for column, feature in enumerate(others, len(OF_PAIRS)):
        values[:, column] = feature
    neighbours, edges = neighbours_of(tracks, chance**-FAVOUR, links.geometry)
    return nodes, Graph(np.arcsinh(values / _SCALES), NAMES, odds[nodes], neighbours, edges)


def _chi2_evidence(chi2: F32, chance: F32) -> F64:
    """The log-likelihood ratio of each node's chi2, from the brick itself, as no two scanning systems agree on it."""
    place = np.searchsorted(np.sort(chi2), chi2) * CHI2_BINS // max(len(chi2), 1)
    true, other = (np.bincount(place, weight) + CHI2_PRIOR for weight in (chance, 1 - chance))
    return np.log(true / true.sum() / (other / other.sum()))[place]
