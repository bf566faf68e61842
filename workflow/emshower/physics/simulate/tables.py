"""Selecting and joining labelled tracks."""

from collections.abc import Sequence

import numpy as np

from emshower.data.arrays import Ints, Mask
from emshower.data.tracks import BACKGROUND, Origins, Tracks, Truth, coordinates, unknown_origins

Labelled = tuple[Tracks, Truth]


def as_background(tracks: Tracks) -> Labelled:
    return tracks, Truth(np.full(len(tracks.x), BACKGROUND, np.int32))


def take_tracks(tracks: Tracks, truth: Truth, index: Ints | Mask) -> Labelled:
    """Some of the tracks; every origin stays."""
    x, y, z, tx, ty = (column[index] for column in coordinates(tracks))
    chi2 = None if tracks.chi2 is None else tracks.chi2[index]
    return Tracks(x, y, z, tx, ty, chi2), truth._replace(shower=truth.shower[index])


def join_tracks(parts: Sequence[Labelled]) -> Labelled:
    """The parts in order, with their showers numbered through. It has chi2 only if they all do."""
    columns = zip(*(tracks for tracks, _ in parts), strict=True)
    joined = [np.concatenate(pieces) for pieces in columns if all(piece is not None for piece in pieces)]
    origins = [truth.origins or unknown_origins(0) for _, truth in parts]
    before = np.cumsum([0, *(len(table.x) for table in origins[:-1])], dtype=np.int32)
    shower = [truth.shower + (truth.shower >= 0) * count for (_, truth), count in zip(parts, before, strict=True)]
    return Tracks(*joined), Truth(np.concatenate(shower), Origins(*map(np.concatenate, zip(*origins, strict=True))))
