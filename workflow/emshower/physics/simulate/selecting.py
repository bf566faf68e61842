"""Bricks like the files that experiments publish: the tracks that were followed from a vertex."""

import numpy as np

from emshower.data.tracks import Brick, coordinates
from emshower.physics.simulate.tables import take_tracks

CASCADES = 0.5  # the share of events whose cascades are listed
CONE = (0.01, 0.06)  # in slope: the narrowest and the widest within which a cascade is followed
ANGLE = 3.0  # cones by which its tracks may turn


def selected(brick: Brick, rng: np.random.Generator) -> Brick:
    """The tracks that belong to no cascade, and for some events the cores of their cascades too."""
    tracks, truth = brick.tracks, brick.truth
    assert truth is not None
    assert truth.origins is not None
    assert truth.events is not None
    count, event, rows = len(truth.events.kind), truth.events.of_track, np.flatnonzero(truth.shower >= 0)
    cone = (rng.uniform(*CONE, count) * (rng.random(count) < CASCADES))[event[rows]]
    x, y, z, tx, ty = (column[truth.shower[rows]] for column in coordinates(truth.origins))
    depth = tracks.z[rows] - z
    kept = truth.shower < 0
    kept[rows] = np.hypot(tracks.x[rows] - x - tx * depth, tracks.y[rows] - y - ty * depth) < cone * (depth + 1000)
    kept[rows] &= np.hypot(tracks.tx[rows] - tx, tracks.ty[rows] - ty) < ANGLE * cone
    return Brick(*take_tracks(tracks, truth, kept), brick.number)
