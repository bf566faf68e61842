"""Known origins against the scanned volume."""

import numpy as np

from emshower.data.errors import InputError
from emshower.data.stack import Geometry
from emshower.data.tracks import Origins

MARGIN = 4.0  # pitches: a shower whose axis passes farther outside leaves hardly a track inside


def check_origins(origins: Origins, geometry: Geometry) -> None:
    """Refuse an origin whose axis meets no film, or that lies more than the stack's depth before the first."""
    left, bottom, front = geometry.origin
    depth, margin = front + geometry.film_z - origins.z[:, None], MARGIN * geometry.pitch
    x, y = origins.x[:, None] + origins.tx[:, None] * depth, origins.y[:, None] + origins.ty[:, None] * depth
    crosses = (depth > -geometry.pitch) & (depth[:, :1] <= np.ptp(geometry.film_z) + margin)
    crosses &= (x > left - margin) & (x < left + geometry.width + margin)
    crosses &= (y > bottom - margin) & (y < bottom + geometry.height + margin)
    if len(outside := np.flatnonzero(~crosses.any(axis=1))):
        first, right, top = outside[0], left + geometry.width, bottom + geometry.height
        raise InputError(
            f"origin {first + 1} of {len(origins.x)}, at x {origins.x[first]:g}, y {origins.y[first]:g} um and "
            f"{-depth[first, 0]:g} um behind the first film, points at no part of the scanned volume (x {left:.0f} to "
            f"{right:.0f}, y {bottom:.0f} to {top:.0f}, {np.ptp(geometry.film_z):.0f} um deep); give the origins in "
            "the frame and the units of the tracks"
        )
