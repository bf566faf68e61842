"""Choose the detector that a brick fits, and check a result against the one that its model assumes."""

import math
from collections.abc import Callable, Mapping, Sequence

from emshower.data.checks import SAME_PITCH, UNKNOWN_SCALE, DepthScale, agreement, best_fitting
from emshower.data.library import Library
from emshower.data.links import Chains
from emshower.data.models import Assumption
from emshower.data.stack import Stack
from emshower.physics.calibration.ranking import rough_depth_scales
from emshower.physics.showers.profile import development_of
from emshower.physics.showers.shape import library_shape

OTHER_PITCH = 0.03  # more than packing and swelling do; beyond it the plates themselves differ
REMEDY = "name the right stack with --detector"


def choose_detector(
    stack: Stack, chains: Chains | None, pitches: Mapping[str, float], library: Callable[[str], Library]
) -> tuple[str, DepthScale]:
    """The detector whose library the brick's showers clearly prefer, or else its format's, or the nearest in pitch.

    `chains` is None if the films are not aligned well enough for the showers to tell.
    """
    names = sorted(pitches, key=lambda name: (name != stack.detector, abs(pitches[name] - stack.geometry.pitch)))
    if chains is None:
        return names[0], UNKNOWN_SCALE
    names = names[:2]  # a third would cost time, and two presets of one absorber leave neither clearly preferred
    libraries = [library(name) for name in names]
    tables = [development_of(each) for each in libraries]
    scales = rough_depth_scales(chains, library_shape(libraries[0]), tables)
    chosen = best_fitting(scales) or 0
    return names[chosen], scales[chosen]


def detector_problem(
    stack: Stack, scale: DepthScale, assumed: Assumption, presets: Sequence[str], strict: bool
) -> tuple[str, bool]:
    """What speaks against the assumed detector, if anything, and whether the energies must be withheld for it.

    `scale` is the brick's against the library. Energies that were learnt from true ones hold for bricks like those.
    """
    learnt = math.isfinite(assumed.learnt_ratio)
    scale = scale._replace(ratio=scale.ratio / assumed.learnt_ratio) if learnt else scale
    fit, name, pitch = agreement(scale), assumed.detector, stack.geometry.pitch
    withheld = f"so energies {'are NaN' if strict else 'may be wrong'}; {REMEDY}."
    if fit == "contradicts":
        against = "the training bricks" if learnt else f"detector {name}"
        return f"Showers develop {scale.ratio:.1f} times as fast per film as in {against}, {withheld}", strict
    if learnt or stack.detector == name or not pitch:
        return "", False
    if stack.detector and name in presets and fit != "agrees":
        return f"The file's format is that of detector {stack.detector}, not {name}, {withheld}", strict
    miss, other = (
        abs(pitch / assumed.pitch - 1),
        f"The pitch is {pitch:.0f} um, but that of detector {name} {assumed.pitch:.0f} um",
    )
    if assumed.guessed and miss > (OTHER_PITCH if fit == "agrees" else SAME_PITCH):
        return f"{other}. No preset is known to fit, {withheld}", strict
    return f"{other}; if the plates differ too, energies are wrong, so {REMEDY}." if miss > OTHER_PITCH else "", False
