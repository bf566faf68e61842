"""Cluster the stiff, high-scoring tracks. These cores are thin, so they separate where showers' halos overlap."""

import numpy as np

from emshower.data.links import Chains, Cores, Scores
from emshower.data.tracks import coordinates
from emshower.physics.clustering.tracks import cluster_tracks
from emshower.settings.reconstruction import ClusterSettings


def find_cores(chains: Chains, scores: Scores, settings: ClusterSettings, seed: int) -> Cores:
    label = np.full(len(scores.chosen), -1, np.int32)
    x, y, z, tx, ty = (column[scores.chosen] for column in coordinates(chains.links.tracks))
    label[scores.chosen] = cluster_tracks(x, y, z, tx, ty, settings, seed)
    return Cores(label)
