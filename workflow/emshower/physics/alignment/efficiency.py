"""Add each film's scanning efficiency to its alignment."""

import numpy as np
from msgspec.structs import replace

from emshower.data.alignment import Alignment
from emshower.data.stack import Stack
from emshower.physics.alignment.moving import aligned
from emshower.physics.alignment.searching import through_going
from emshower.physics.brick.efficiency import FEWEST_CROSSINGS, MAX_SCATTER, film_efficiency
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.tracking.beam import follow_beam
from emshower.physics.tracking.chains import link_up
from emshower.physics.tracking.links import find_links
from emshower.settings import Settings

MOST_TRACKS = 40_000  # per film: enough for a few hundred muons at OPERA's densities


def with_efficiency(stack: Stack, alignment: Alignment, settings: Settings) -> Alignment:
    """Add each film's efficiency, from a strip of the aligned brick. Reads the section neighbours."""
    # Few of the tracks that match in showers are stiff and isolated enough to count.
    if np.median(alignment.matches) < FEWEST_CROSSINGS * (1 if through_going(alignment.matches) else 3):
        return alignment
    stack = aligned(stack, alignment)
    tracks, fullest = stack.base_tracks, stack.geometry.film_tracks.argmax()
    y = tracks.y[tracks.first[fullest] : tracks.first[fullest + 1]]
    if spare := max(len(y) - MOST_TRACKS, 0) // 2:
        tracks = take_tracks(tracks, np.flatnonzero((tracks.y >= y[spare]) & (tracks.y <= y[-spare])).astype(np.int32))
    tight = replace(settings.neighbours, max_scatter=2 * MAX_SCATTER)
    strip = stack._replace(base_tracks=tracks)
    links = find_links(strip, tight, follow_beam(strip))
    efficiency, _ = film_efficiency(links, link_up(links))
    return alignment._replace(efficiency=efficiency)
