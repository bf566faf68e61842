"""Library showers that make up for too few labelled ones.

Trees that learn from a dozen showers take their sizes for the rule, and give smaller ones too few tracks.
"""

import math

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import I64
from emshower.data.library import Library, bulk
from emshower.data.models import Assumption
from emshower.data.tracks import Truth
from emshower.physics.calibration.embedding import ROLES, calibration_bricks
from emshower.settings import Settings
from emshower.settings.detector import Detector
from emshower.settings.reading import InputSettings
from emshower.settings.reconstruction import AlignSettings, CalibrateSettings
from emshower.steps import Products

SMALLEST = 100  # tracks; a shower of this size counts, however large the labelled ones are
FEWEST_ADDED = 8  # showers that are worth the time


def library_examples(
    labelled: list[Products], library: Library, detector: Detector, assumed: Assumption, settings: Settings
) -> list[Products]:
    """Bricks with the background of a labelled one, as far as their features; none if the library is unlike it."""
    sizes = np.concatenate([_sizes(brick["truth"]) for brick in labelled])
    missing = settings.refine.fewest_showers - len(sizes)
    if missing < FEWEST_ADDED or not len(sizes) or abs(assumed.learnt_ratio - 1) > 0:
        return []
    usual, like = CalibrateSettings(), max(labelled, key=lambda brick: len(brick["chains"].links.next))
    count = math.ceil(missing / ROLES["train"])  # the others may be the particles of simulated validation bricks
    wanted = replace(usual, showers=count, core_only=0, max_tracks=usual.max_tracks * count // (missing + len(sizes)))
    # These bricks are in micrometres, run along the beam and lie in place, however the user's files do.
    settings = replace(settings, input=InputSettings(), align=AlignSettings(enabled=False), calibrate=wanted)
    # The labels say what counts as a shower. To learn from far smaller ones would be to report what they leave out.
    fewest = min(int(sizes.min()) // 2, SMALLEST)
    bricks, _ = calibration_bricks(like["aligned"], like["chains"], bulk(library), detector.response, settings, fewest)
    examples = []
    for brick in bricks:
        assert brick.truth and brick.truth.origins
        unknown = brick.truth.origins._replace(energy=brick.truth.origins.energy * np.nan)  # the labels set the scale
        made = Products(settings, brick=brick, truth=brick.truth._replace(origins=unknown))
        examples.append(Products(settings, **{key: made[key] for key in ("aligned", "chains", "features", "truth")}))
    return examples


def _sizes(truth: Truth) -> I64:
    """The tracks of each named shower."""
    return np.unique(truth.shower[truth.shower >= 0], return_counts=True)[1]
