"""Base tracks that are listed once for each of the overlapping views that saw them."""

import numpy as np

from emshower.data.errors import InputError
from emshower.physics.simulate.scanning import fake_chi2, true_chi2
from emshower.physics.simulate.tables import Labelled, take_tracks
from emshower.settings.simulation import Views


def seen_in_views(scanned: Labelled, real: int, views: Views, rng: np.random.Generator) -> Labelled:
    """The tracks, of which the first `real` are no fakes, followed by their further measurements.

    Without an overlap no random number is drawn.
    """
    if not views.overlap:
        return scanned
    if views.overlap > min(views.width, views.height):
        raise InputError("simulate.views.overlap: keep it within the views' width and height")
    tracks, truth = scanned
    in_x, in_y = tracks.x % views.width < views.overlap, tracks.y % views.height < views.overlap
    again = np.concatenate([np.flatnonzero(seen) for seen in (in_x, in_y, in_x & in_y)])
    count = len(tracks.x)
    tracks, truth = take_tracks(tracks, truth, np.r_[np.arange(count), again])
    for column in (tracks.x, tracks.y):
        column[count:] += rng.normal(0, views.position_error, len(again))
    for column in (tracks.tx, tracks.ty):
        column[count:] += rng.normal(0, views.slope_error, len(again))
    if tracks.chi2 is not None:
        tracks.chi2[count:] = np.where(again < real, true_chi2(len(again), rng), fake_chi2(len(again), rng))
    return tracks, truth
