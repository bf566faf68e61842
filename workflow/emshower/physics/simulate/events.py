"""Whole events of a library in a volume: their cascades as true showers, and their other tracks as background."""

import numpy as np

from emshower.data.arrays import I64, Ints, Mask
from emshower.data.library import Library, Volume
from emshower.data.tracks import BACKGROUND, ELECTRON, Events, Origins, Truth
from emshower.physics.simulate.particles import parent_of, spans
from emshower.physics.simulate.placing import Grid, Poses, inside, lay, origins_at, starts_of, within
from emshower.physics.simulate.tables import Labelled, join_tracks, no_events


def cascades_of(library: Library, events: Poses) -> tuple[Poses, I64]:
    """The pose of every cascade of these events, and the event that it belongs to."""
    entry, event = spans(events.entry + 1, np.bincount(parent_of(library))[events.entry] - 1)
    return events.take(event)._replace(entry=entry), event


def _incoming(origins: Origins, volume: Volume) -> Mask:
    return (origins.z < np.nanmin(volume.film_z)) | ~within(origins.x, origins.y, volume)


def place_cascades(library: Library, poses: Poses, event: Ints, volume: Volume, grid: Grid, least: int) -> Labelled:
    """A cascade is a true shower if it leaves `least` tracks inside, or if an electron starts it inside.

    `event` has each cascade's number for the truth, whose table of events is left empty.
    """
    tracks, pose = lay(library, poses, volume, grid)
    tracks, (owner, *_) = inside(tracks, Truth(pose.astype(np.int32)), volume)
    origins = origins_at(library, poses, grid, *starts_of(library, poses, grid))
    count, incoming = np.bincount(owner, minlength=len(event)), _incoming(origins, volume)
    real = (count >= least) | ((abs(origins.pdg) == ELECTRON) & ~incoming & (origins.z < np.nanmax(volume.film_z)))
    label, event = np.where(real, np.cumsum(real) - 1, BACKGROUND).astype(np.int32), np.asarray(event, np.int32)
    events = no_events(0, 0)._replace(
        of_track=event[owner],
        of_origin=event[real],
        vertex_tracks=library.vertex_tracks[poses.entry[real]],
        incoming=incoming[real],
    )
    return tracks, Truth(label[owner], Origins._make(column[real] for column in origins), events)


def place_events(library: Library, poses: Poses, volume: Volume, grid: Grid, least: int) -> Labelled:
    """An event for each pose. Each is listed in the truth, even if it leaves no track inside."""
    tracks, owner = lay(library, poses, volume, grid)
    vertex = origins_at(library, poses, grid, *starts_of(library, poses, grid))
    events = _listed(no_events(0, 0), vertex)._replace(of_track=owner.astype(np.int32))
    others = inside(tracks, Truth(np.full(len(owner), BACKGROUND, np.int32), None, events), volume)
    # The cascades come first: their table of events is empty, so both parts count events from 0.
    return join_tracks([place_cascades(library, *cascades_of(library, poses), volume, grid, least), others])


def _listed(events: Events, vertex: Origins) -> Events:
    return events._replace(kind=vertex.pdg, energy=vertex.energy, x=vertex.x, y=vertex.y, z=vertex.z)


def as_events(truth: Truth, volume: Volume) -> Truth:
    """The truth of single showers, with each as an event of its own."""
    assert truth.origins is not None
    count = len(truth.origins.x)
    events = _listed(no_events(0, count), truth.origins)._replace(
        of_track=truth.shower, of_origin=np.arange(count, dtype=np.int32), incoming=_incoming(truth.origins, volume)
    )
    return truth._replace(events=events)
