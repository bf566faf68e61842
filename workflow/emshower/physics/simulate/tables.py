"""Selecting and joining labelled tracks."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import I32, Ints, Mask
from emshower.data.tracks import BACKGROUND, Events, Origins, Tracks, Truth, take_rows, unknown_origins

Labelled = tuple[Tracks, Truth]


def as_background(tracks: Tracks) -> Labelled:
    return tracks, Truth(np.full(len(tracks.x), BACKGROUND, np.int32))


def no_events(tracks: int, origins: int) -> Events:
    """For so many tracks and origins, all of which belong to no event."""
    of_track, of_origin = (np.full(count, BACKGROUND, np.int32) for count in (tracks, origins))
    none, blank = np.empty(0), (np.zeros(origins, np.int32), np.zeros(origins, bool))
    return Events(of_track, of_origin, *blank, np.empty(0, np.int32), none, none, none, none)


def take_tracks(tracks: Tracks, truth: Truth, index: Ints | Mask) -> Labelled:
    """Some of the tracks; every origin stays."""
    events = truth.events and truth.events._replace(of_track=truth.events.of_track[index])
    return take_rows(tracks, index), Truth(truth.shower[index], truth.origins, events)


def _moved(number: I32, by: int) -> I32:
    return number + (number >= 0) * np.int32(by) if by else number


def _join_events(truths: Sequence[Truth]) -> Events | None:
    if not any(truth.events for truth in truths):
        return None
    parts, before = [], 0
    for truth in truths:
        own = truth.events or no_events(len(truth.shower), len(truth.origins.x) if truth.origins else 0)
        parts.append(own._replace(of_track=_moved(own.of_track, before), of_origin=_moved(own.of_origin, before)))
        before += len(own.kind)
    columns = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
    return Events._make([*columns, max(part.scope for part in parts)])  # parts of one brick share it, or have none


def join_tracks(parts: Sequence[Labelled]) -> Labelled:
    """The parts in order, with their showers and events numbered through. It has chi2 only if they all do."""
    columns = zip(*(tracks for tracks, _ in parts), strict=True)
    joined = [np.concatenate(pieces) for pieces in columns if all(piece is not None for piece in pieces)]
    origins = [truth.origins or unknown_origins(0) for _, truth in parts]
    before = np.cumsum([0, *(len(table.x) for table in origins[:-1])], dtype=np.int32)
    shower = np.concatenate([_moved(truth.shower, count) for (_, truth), count in zip(parts, before, strict=True)])
    every = Origins(*map(np.concatenate, zip(*origins, strict=True)))
    return Tracks(*joined), Truth(shower, every, _join_events([truth for _, truth in parts]))
