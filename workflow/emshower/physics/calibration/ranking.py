"""Compare a brick with several libraries before any model exists."""

from collections.abc import Sequence

from emshower.data.checks import UNKNOWN_SCALE, DepthScale
from emshower.data.links import Chains
from emshower.data.models import Development, Shape
from emshower.physics.calibration.survey import rough_seeds
from emshower.physics.showers.depth_scale import scale_of
from emshower.physics.showers.seeds import claims, describe_seeds, with_support

BIAS = 20.0  # twice that of a full reconstruction, as measured: linked tracks are fewest far from the axis
MOST_MUONS = 0.3  # of all tracks; in such a beam, only a trained model tells showers from pieces of muons


def rough_depth_scales(chains: Chains, shape: Shape, libraries: Sequence[Development]) -> list[DepthScale]:
    """The brick against each library, from its linked tracks alone. `best_fitting` chooses among them."""
    if chains.muons.share > MOST_MUONS:
        return [UNKNOWN_SCALE] * len(libraries)
    scores, seeds = rough_seeds(chains, shape)
    axes = with_support(chains, scores, seeds.axes.start[describe_seeds(chains, scores, seeds).alone], shape)
    pairs = claims(chains, axes)
    own = pairs.odds > (pairs.total[pairs.track] + 1) / 2
    rows, label = pairs.track[own], pairs.shower[own]
    return [scale_of(chains.links.tracks, rows, label, axes.start, chains, library, BIAS) for library in libraries]
