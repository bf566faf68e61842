"""Clusters against truth."""

import numpy as np

from emshower.data.arrays import I32, I64
from emshower.data.hits import Events, Quality, Trees
from emshower.physics.calorimeter.events import event_of_hits
from emshower.physics.calorimeter.trees import cut_trees
from emshower.physics.compute.kernels import each


def _through_events(events: Events, label: I32 | I64) -> I64:
    """Labels that restart in each event, numbered through all of them."""
    dense = np.unique(label, return_inverse=True)[1]
    return np.unique(event_of_hits(events) * (dense.max() + 1) + dense, return_inverse=True)[1]


class Particles:
    """Each hit's particle, in the order of `events`. A negative one marks noise, which can only spoil purity."""

    def __init__(self, events: Events, particle: I64) -> None:
        self.events, self.energy = events, np.maximum(events.energy, 0)
        self.signal = np.flatnonzero((particle >= 0) & (self.energy > 0))
        self.particle = np.unique(_through_events(events, particle)[self.signal], return_inverse=True)[1]

    def quality(self, cluster: I32) -> Quality:
        """Of clusters that are numbered within each event."""
        return self._quality(_through_events(self.events, cluster))

    def scan(self, trees: Trees, steps: int) -> dict[float, Quality]:
        """The plain cut at evenly spaced bounds, up to the reach or else the longest branch."""
        top = trees.reach if np.isfinite(trees.reach) else trees.length.max(initial=0)
        bounds = (top * np.arange(1, steps + 1) / steps).tolist()
        found = each(lambda bound: self._quality(cut_trees(self.events, trees, bound)), bounds)
        return dict(zip(bounds, found, strict=True))

    def _quality(self, cluster: I32 | I64) -> Quality:
        total = np.bincount(cluster, self.energy)
        keys, pair = np.unique(self.particle * len(total) + cluster[self.signal], return_inverse=True)
        particle, holder = np.divmod(keys, len(total))
        common = np.bincount(pair, self.energy[self.signal])
        order = np.lexsort((-common, particle))
        leading = order[np.flatnonzero(np.diff(particle[order], prepend=-1))]
        efficiency = common[leading] / np.bincount(particle, common)
        purity = common[leading] / total[holder[leading]]
        f1 = 2 * efficiency * purity / (efficiency + purity)
        error = float(f1.std() / np.sqrt(len(f1)))
        return Quality(len(f1), float(efficiency.mean()), float(purity.mean()), float(f1.mean()), error)
