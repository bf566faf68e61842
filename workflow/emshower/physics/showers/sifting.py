"""Which of a halo's tracks are worth describing, once their links are known. In a dense brick, most are not."""

import numpy as np

from emshower.data.arrays import F32, I32, Mask
from emshower.data.links import Links
from emshower.physics.background.lookup import density_at, phase_density
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.tracking.pairs import log_likelihood_ratio, scatter

# Log-odds by the mean shower and a track's better link. Among 150 fakes per mm^2, over half of a halo's tracks have
# less, and leaving them out lowers the average precision by 0.001.
HOPELESS = -9.0
UNLINKED = -1.0  # the least that a link adds, as about a third of a halo's true tracks have none


def hopeful(links: Links, odds: F32, crowding: F32) -> Mask:
    """`odds` are the showers' against an even background; that at a track's own slopes is `crowding` times as dense."""
    result = np.empty(len(odds), bool)
    spread(_weigh, len(odds), links, links.tracks.film(), odds, crowding, result)
    return result


@kernel
def _weigh(start: int, stop: int, links: Links, film: I32, odds: F32, crowding: F32, out: Mask) -> None:
    tracks, _, following, preceding, geometry, background = links
    unit, pitch, enough = phase_density(geometry, 1), geometry.pitch, np.exp(HOPELESS - UNLINKED)
    for i in range(start, stop):
        out[i] = odds[i] >= enough * crowding[i]
        for j in (following[i], preceding[i]):
            if j >= 0 and not out[i]:
                gap, density = abs(film[j] - film[i]), density_at(background, film[i], tracks.x[i], tracks.y[i])
                ratio = log_likelihood_ratio(
                    scatter(tracks, i, j, gap, pitch), gap, gap - 1, pitch, unit * crowding[i] * density
                )
                out[i] = odds[i] * np.exp(ratio - HOPELESS) >= crowding[i]
