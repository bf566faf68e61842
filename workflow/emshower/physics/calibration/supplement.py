"""Library showers that make up for too few labelled ones.

Trees that learn from a dozen showers take their sizes for the rule, and give smaller ones too few tracks.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from emshower.data.library import Library, bulk
from emshower.data.links import Chains
from emshower.data.stack import Stack
from emshower.data.tracks import Brick, Truth
from emshower.physics.calibration.embedding import ROLES, calibration_bricks
from emshower.settings import Settings
from emshower.settings.detector import Response
from emshower.settings.reconstruction import CalibrateSettings

SMALLEST = 100  # tracks; a shower of this size counts, however large the labelled ones are


def supplement_bricks(
    labelled: Sequence[tuple[Stack, Chains, Truth]], library: Library, expected: Response, settings: Settings
) -> list[Brick]:
    """Bricks with the background of a labelled one, whose showers have no energies, as the labels set the scale.

    Reads the sections refine and seed.
    """
    named = (truth.shower[truth.shower >= 0] for *_, truth in labelled)
    sizes = np.concatenate([np.unique(shower, return_counts=True)[1] for shower in named])
    if not 0 < len(sizes) < settings.refine.fewest_showers:
        return []
    wanted = 2 * settings.refine.fewest_showers
    count = math.ceil((wanted - len(sizes)) / ROLES["train"])  # the other role's may be in simulated validation bricks
    most = CalibrateSettings().max_tracks * count // wanted
    settings = replace(settings, calibrate=CalibrateSettings(showers=count, core_only=0, max_tracks=most))
    # The labels say what counts as a shower. To learn from far smaller ones would be to report what they leave out.
    fewest = min(int(sizes.min()) // 2, SMALLEST)
    stack, chains, _ = max(labelled, key=lambda brick: len(brick[1].links.next))
    return list(map(_without_energies, calibration_bricks(stack, chains, bulk(library), expected, settings, fewest)[0]))


def _without_energies(brick: Brick) -> Brick:
    assert brick.truth and brick.truth.origins
    origins = brick.truth.origins._replace(energy=brick.truth.origins.energy * np.nan)
    return brick._replace(truth=brick.truth._replace(origins=origins))
