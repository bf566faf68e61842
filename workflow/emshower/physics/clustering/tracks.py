"""Group base tracks into shower cores."""

import numpy as np

from emshower.data.arrays import I32, Floats
from emshower.physics.clustering.dbscan import dbscan, single_linkage
from emshower.physics.clustering.groups import renumber
from emshower.physics.clustering.kmeans import kmeans
from emshower.physics.clustering.metrics import Direction, Metric, euclidean
from emshower.settings.reconstruction import ClusterSettings


def cluster_tracks(
    x: Floats, y: Floats, z: Floats, tx: Floats, ty: Floats, settings: ClusterSettings, seed: int
) -> I32:
    """Each track's cluster, numbered from 0; -1 for noise and for groups of fewer than `min_tracks`.

    Both metrics weigh z by `depth_scale`, without which no radius could span two films and still part two
    showers. k-means needs points in a plain vector space, so for it the direction-aware metric means that the
    slopes, times `angle_scale`, are two more coordinates. `k: auto` asks for as many clusters as DBSCAN finds.
    """
    angle, depth = float(settings.angle_scale), float(settings.depth_scale)
    metric: Metric
    if settings.metric == "direction":
        points, metric = np.stack([x, y, z, tx, ty], axis=1, dtype=np.float64), Direction(angle, depth)
        scales = [1, 1, depth, angle, angle]
    else:
        points, metric = np.stack([x, y, z], axis=1, dtype=np.float64) * [1, 1, depth], euclidean(3)
        scales = [1, 1, 1]

    def by_density() -> I32:
        return renumber(dbscan(points, metric, settings.radius, settings.min_tracks, True)[0], settings.min_tracks)

    if settings.method == "dbscan":
        return by_density()
    if settings.method == "mst":
        return renumber(single_linkage(points, metric, settings.radius), settings.min_tracks)
    k = int(by_density().max(initial=-1) + 1 if settings.k == "auto" else settings.k)
    return renumber(kmeans(points * scales, k, seed) if k else np.full(len(points), -1), settings.min_tracks)
