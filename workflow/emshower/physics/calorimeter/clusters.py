"""From the trees to the result: the cut, the second step if it is wanted, and the table of clusters."""

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F64, I32, I64
from emshower.data.hits import Clustering, Events, Joiner, Trees
from emshower.physics.calorimeter.events import batches, event_of_hits, weights
from emshower.physics.calorimeter.joining import join, log_odds
from emshower.physics.calorimeter.pieces import split, together
from emshower.physics.calorimeter.shapes import describe, flight_direction, ranked
from emshower.physics.calorimeter.trees import chosen_bound, cut_trees
from emshower.physics.compute.kernels import each
from emshower.settings.calorimeter import CutSettings, JoinSettings


def find_clusters(events: Events, trees: Trees, cut: CutSettings, second: JoinSettings, joiner: Joiner) -> Clustering:
    bound = chosen_bound(trees, cut)
    precluster = cut_trees(events, trees, bound)
    flight = flight_direction(events, precluster, cut.flight)
    number, within = ranked(events, precluster)
    plain = within
    if second.enabled and len(precluster):
        number, within = ranked(events, _second_step(events, precluster, flight, second, joiner))
    back = np.empty_like(events.row)
    back[events.row] = np.arange(len(back))
    event, clusters = events.number[event_of_hits(events)], describe(events, number, within, flight)
    return Clustering(event[back], within[back], plain[back], clusters, bound, flight)


def _second_step(events: Events, precluster: I32, flight: F64, settings: JoinSettings, joiner: Joiner) -> I32:
    weight = weights(events)
    if np.ptp(events.position[:, 2]) == 0:  # In a single layer no shower can have travelled to a distant group.
        settings = replace(settings, max_gap=settings.flat_gap)

    def showers(batch: range) -> I64:
        spans = map(events.span, batch)
        pieces = [split(events.position[s], events.size[s], weight[s], precluster[s], flight) for s in spans]
        return join(together(pieces), lambda _, candidates: log_odds(joiner, candidates), settings)

    labels = each(showers, batches(events))
    firsts = np.cumsum([0, *(label.max() + 1 for label in labels[:-1])])
    return np.concatenate([label + first for label, first in zip(labels, firsts, strict=True)]).astype(np.int32)
