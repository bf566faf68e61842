"""The scanning efficiency, from the holes in long stiff tracks."""

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.links import LinkedTracks, Links
from emshower.physics.background.lookup import SCANNED, coverage_at
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import band, project

SHORTEST = 5  # base tracks in a linked track
LONG = 20  # of one that chance does not make
MAX_SCATTER = 0.08  # a softer track may scatter out of the search, which is no hole
FEWEST_CROSSINGS = 20  # of a film, for its efficiency
MOST_CROSSINGS = 100_000  # in all; more only cost time
ISOLATION = 60.0  # um, or less where tracks are denser than that


def film_efficiency(links: Links, linked: LinkedTracks) -> tuple[F64, float]:
    """The share of linked tracks that are seen in a film that they cross: per film, and over the scanned ones."""
    reliable = (linked.length >= SHORTEST) & (linked.scatter <= MAX_SCATTER)
    # In a crowd of fakes, short linked tracks arise by chance, and are full of holes.
    if linked.length[long := reliable & (linked.length >= LONG)].sum() >= MOST_CROSSINGS:
        reliable = long
    chosen = np.flatnonzero(reliable)[:: linked.length[reliable].sum() // MOST_CROSSINGS + 1]
    isolation = min(ISOLATION, 500 / np.sqrt(links.geometry.density))
    seen, crossed = _count_crossings(links, linked, chosen, isolation)
    crossings = crossed[links.geometry.scanned].sum()
    overall = seen.sum() / crossings if crossings >= 3 * FEWEST_CROSSINGS else np.nan
    return np.where(crossed >= FEWEST_CROSSINGS, seen / np.maximum(crossed, 1), np.nan), float(overall)


@kernel
def _count_crossings(links: Links, linked: LinkedTracks, chosen: I64, isolation: float) -> tuple[I64, I64]:
    """Per film, the chosen linked tracks that are seen in it and those that span it, but not beside its outline.

    A track's last link does not count, nor one from a base track with a close neighbour, which may have taken its
    continuation.
    """
    tracks, following, film_z, background = links.tracks, links.next, links.geometry.film_z, links.background
    seen, crossed = np.zeros(len(tracks.first) - 1, np.int64), np.zeros(len(tracks.first) - 1, np.int64)
    for t in chosen:
        a, film = linked.head[t], 0
        while tracks.first[film + 1] <= a:
            film += 1
        while following[a] != linked.tail[t]:
            low, high = band(tracks, film, tracks.y[a], isolation)
            near = 0
            for j in range(low, high):
                near += abs(tracks.x[j] - tracks.x[a]) < isolation
            last, a, counts = a, following[a], False
            while tracks.first[film + 1] <= a:
                film += 1
                covered = coverage_at(background, film, *project(tracks, last, film_z[film])) >= SCANNED
                counts = near == 1 and (covered or not links.geometry.scanned[film])
                crossed[film] += counts
            seen[film] += counts
    return seen, crossed
