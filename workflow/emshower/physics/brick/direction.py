"""Whether the beam runs towards -z, from the way that cascades open.

Two base tracks that lie close together in one film and have a common ancestor move apart downstream. Unrelated ones
converge as often as they diverge. Only tracks of one film are compared, so misalignment cannot fake either.
"""

import numpy as np

from emshower.data.arrays import F64, I32
from emshower.data.links import Chains
from emshower.data.stack import BaseTracks
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import norm

# Unrelated tracks give a significance of 0 with a spread of 1, and any shower that runs towards +z lowers it. For
# independent votes of either sign, the chance of passing this is below exp(-BACKWARDS^2 / 2), or 4 in 100,000.
BACKWARDS = 4.5
REACH = 0.5  # pitches: how far two tracks part in a few films at the usual angles in a shower
# A smaller angle may be an error of measurement or the distortion of a microscope's view; a larger is mostly chance.
LEAST_ANGLE, WIDEST_ANGLE = 0.015, 0.3
FULL_VOTE = 3.0  # neighbours; a shower's tracks have many, and a chance crossing has one
MOST_NEIGHBOURS = 32  # that a base track is compared with, which bounds the time in a dense core


def backwards_significance(chains: Chains) -> float:
    """Standard deviations by which close tracks converge towards +z. Above BACKWARDS, the brick is the wrong way round.

    The base tracks of a linked track are not independent, so each linked track has one vote, between -1 and 1.
    """
    links, linked = chains.links, chains.linked
    votes = np.tanh(_opening(links.tracks, linked.number, linked.length, REACH * links.geometry.pitch) / FULL_VOTE)
    return float(-votes.sum() / np.sqrt((votes**2).sum() + 1e-9))


@kernel
def _opening(tracks: BaseTracks, number: I32, length: I32, reach: float) -> F64:
    """Per linked track, how squarely it moves away from its neighbours within `reach` um, summed over them.

    A pair counts only for the shorter of its linked tracks, or the two votes would not be independent.
    """
    total = np.zeros(len(length))
    for film in range(len(tracks.first) - 1):
        stop = tracks.first[film + 1]
        for i in range(tracks.first[film], stop):
            for j in range(i + 1, min(i + 1 + MOST_NEIGHBOURS, stop)):
                dx, dy = tracks.x[j] - tracks.x[i], tracks.y[j] - tracks.y[i]
                if dy > reach:
                    break
                if abs(dx) < reach:
                    kx, ky = tracks.tx[j] - tracks.tx[i], tracks.ty[j] - tracks.ty[i]
                    distance, angle = norm(dx, dy), norm(kx, ky)
                    if 0 < distance < reach and LEAST_ANGLE < angle < WIDEST_ANGLE:
                        # Cubed, since tracks from one point have their offset along their difference in slope.
                        opening = ((dx * kx + dy * ky) / (distance * angle)) ** 3
                        a, b = number[i], number[j]
                        total[a if (length[a], a) < (length[b], b) else b] += opening
    return total
