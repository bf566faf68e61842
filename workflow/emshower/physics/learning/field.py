"""A conditional random field over the link graph, so that base tracks that are linked agree on their labels."""

import numpy as np

from emshower.data.arrays import F32, I32, I64
from emshower.data.links import Links
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.learning.forest import logistic

ITERATIONS = 6


def agree(odds: F32, first: I64, label: I32, links: Links, coupling: float) -> F32:
    """Mean-field log-odds of "track i has label[k]" for k in `first[i]:first[i + 1]`, from their own `odds`.

    Two tracks that chose each other gain `coupling` in log-probability for each label on which they agree.
    """
    result = odds.copy()
    for _ in range(ITERATIONS):
        belief = logistic(result)
        spread(_update, len(links.next), odds, belief, first, label, links, coupling, result)
    return result


@kernel
def _update(
    start: int, stop: int, odds: F32, belief: F32, first: I64, label: I32, links: Links, coupling: float, result: F32
) -> None:
    following, preceding = links.next, links.previous
    for i in range(start, stop):
        for k in range(first[i], first[i + 1]):
            total = np.float64(odds[k])
            for j, back in ((following[i], preceding), (preceding[i], following)):
                if j >= 0 and back[j] == i:
                    for m in range(first[j], first[j + 1]):
                        total += coupling * (2 * belief[m] - 1) * (label[m] == label[k])
            result[k] = (result[k] + total) / 2  # damped, or neighbours would flip each other for ever
