"""What a brick's own showers say of the detector that was assumed."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

FEWEST_SHOWERS = 3  # one or two may be hadrons', or stuck together
SYSTEMATIC = 0.05  # of log(ratio): how far background, steepness and the scan's flaws move it
SAME_PITCH = 0.008  # relative: half the difference between the presets
SIGMAS = 3.0
OTHER_ABSORBER = math.log(1.6)  # tungsten against lead


class DepthScale(NamedTuple):
    """Radiation lengths per film in a brick, over those in a library."""

    ratio: float
    error: float  # statistical, of log(ratio)
    showers: int  # that it rests on


UNKNOWN_SCALE = DepthScale(math.nan, math.inf, 0)


def agreement(scale: DepthScale) -> Literal["agrees", "contradicts", "cannot tell"]:
    """A brick contradicts a library if it excludes a ratio of 1, and agrees if it excludes another absorber instead."""
    if scale.showers < FEWEST_SHOWERS:
        return "cannot tell"
    miss, margin = abs(math.log(scale.ratio)), SIGMAS * math.hypot(scale.error, SYSTEMATIC)
    if miss > margin:
        return "contradicts"
    return "agrees" if OTHER_ABSORBER - miss > margin else "cannot tell"


def best_fitting(scales: Sequence[DepthScale]) -> int | None:
    """Which of several libraries a brick prefers clearly; None if it cannot tell, or contradicts them all."""
    if not scales or min(scale.showers for scale in scales) < FEWEST_SHOWERS:
        return None
    squares = [math.log(scale.ratio) ** 2 / (scale.error**2 + SYSTEMATIC**2) for scale in scales]
    least, second, *_ = sorted([*squares, math.inf])
    return squares.index(least) if least <= SIGMAS**2 < second - least else None
