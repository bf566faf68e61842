"""The one list of checks on a brick. Each problem is a sentence with its films or place, and its remedy.

Films are counted from 0 along the beam, as in a result's films/.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from emshower.data.alignment import Alignment
from emshower.data.arrays import Ints
from emshower.data.links import Chains
from emshower.data.stack import Stack

FEWEST_TRACKS = 50
# In 1 mm of lead a shower of a few GeV has its maximum about 20 films after its start, and a start needs room too.
FILMS_FOR_AN_ENERGY, FILMS_TO_HOLD_A_SHOWER = 20, 40
MOST_NAMED = 3  # places of one kind
_SAMPLE = 10_000


def problems_of(stack: Stack, alignment: Alignment, chains: Chains, z_scatter: float) -> list[str]:
    """What can be told without a model. `z_scatter` is how far a base track may lie from its film, in um."""
    return [*_films(stack), *alignment_problems(alignment), *_rows(stack, z_scatter), *_fog(chains)]


def verdict(problems: list[str], alignment: Alignment) -> str:
    if problems:
        return " ".join(problems)
    return "Clean." if (alignment.aligned_to >= 0).any() else "Clean; its alignment is taken as given, unchecked."


def named_films(films: Ints) -> str:
    """Ascending film numbers, as in "films 3, 7 to 9"."""
    runs = [list(run) for _, run in itertools.groupby(enumerate(films.tolist()), lambda pair: pair[1] - pair[0])]
    spans = (f"{run[0][1]} to {run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)
    return f"film{'s' * (len(films) > 1)} {', '.join(spans)}"


def _films(stack: Stack) -> Iterator[str]:
    geometry, films = stack.geometry, len(stack.geometry.film_z)
    if films == 1:
        yield "Every track is on one film, so no shower can be found; check the z column."
    elif films < FILMS_FOR_AN_ENERGY:
        yield f"A stack of {films} films is too short for an energy, so energies are NaN; scan {FILMS_FOR_AN_ENERGY}."
    elif films < FILMS_TO_HOLD_A_SHOWER:
        yield f"A stack of {films} films is too short to hold a shower, so energies are rough; mind energy_error."
    remedy = "so tracks are linked across the gap; add what is missing, if it was scanned."
    if len(lost := np.flatnonzero(geometry.film_tracks == 0)):
        yield f"Lost: no tracks on {named_films(lost)}, {remedy}"
    if len(faint := np.flatnonzero(~geometry.scanned & (geometry.film_tracks > 0))):
        yield f"Counted as lost: far fewer tracks on {named_films(faint)} than on the neighbours, {remedy}"


def alignment_problems(alignment: Alignment) -> Iterator[str]:
    if len(broken := np.flatnonzero(alignment.broken)):
        yield (
            f"Not aligned: no stiff tracks join {named_films(broken)} to the films before, so showers may be cut "
            "there; align the films first, or raise align.max_shift and align.max_rotation."
        )
    regions = alignment.regions
    if len(regions.film):
        first = (
            f"x {regions.x_min[0]:.0f} to {regions.x_max[0]:.0f}, y {regions.y_min[0]:.0f} to {regions.y_max[0]:.0f} um"
        )
        yield (
            f"Not aligned: parts of {named_films(np.unique(regions.film))}, the first at {first}; showers may be cut "
            "there, so look at the result's unaligned/."
        )
    if alignment.applied:
        step = np.abs(np.diff(alignment.dx + 1j * alignment.dy))
        warp = f", and distorted by up to {alignment.local_shift.max():.1f} um" if alignment.local_shift.any() else ""
        yield (
            f"Films were misaligned by up to {step.max():.0f} um (at film {step.argmax() + 1}){warp}, and are "
            "corrected; films.csv leads back to each film's own frame."
        )


def _rows(stack: Stack, z_scatter: float) -> Iterator[str]:
    tracks = stack.base_tracks
    if stack.rows < FEWEST_TRACKS:
        yield f"Only {stack.rows} track(s); check the file and its cuts."
    if len(stack.duplicates):
        yield f"{len(stack.duplicates):,} row(s) repeat another track, as where views overlap; each counts once."
    if strays := stack.rows - len(tracks.z) - len(stack.duplicates):
        yield f"{strays:,} stray row(s) lie far outside the stack in z and are left out; check their z."
    films = zip(np.split(tracks.z, tracks.first[1:-1]), stack.geometry.film_z, strict=True)
    off = np.array([np.count_nonzero((own < z - z_scatter) | (own > z + z_scatter)) for own, z in films])
    if off.any():
        yield (
            f"{off.sum():,} stray row(s) lie over {z_scatter:g} um from {named_films(np.flatnonzero(off))}, which they "
            "join; check their z, or raise films.z_scatter."
        )
    for name in ("x", "y", "tx", "ty", "chi2"):
        column = getattr(tracks, name)
        if len(column) > 1 and np.ptp(column[:: len(column) // _SAMPLE + 1]) == 0 == np.ptp(column):
            yield f"{name} is the same in every row; check input.columns.{name}."


def _fog(chains: Chains) -> Iterator[str]:
    spots = sorted(chains.scan.fog, key=lambda spot: -spot.factor * spot.area)
    named = [
        f"{named_films(np.arange(spot.first_film, spot.last_film + 1))} at x {spot.x:.0f}, y {spot.y:.0f} um "
        f"({spot.area:.2g} mm^2, {spot.factor:.0f} times as dense)"
        for spot in spots[:MOST_NAMED]
    ]
    if spots:
        more = f" and {len(spots) - MOST_NAMED} more places" if len(spots) > MOST_NAMED else ""
        yield f"Fog on {'; '.join(named)}{more} hides showers' tracks there; scan again if that place matters."
