"""A flux of library muons through a volume, with their knock-on electrons and their showers."""

import numpy as np

from emshower.data.arrays import F64, I64, Ints, Mask
from emshower.data.library import Library, Volume
from emshower.data.tracks import BACKGROUND
from emshower.physics.simulate.events import cascades_of, place_cascades
from emshower.physics.simulate.particles import draw_particles, parent_of
from emshower.physics.simulate.placing import Grid, Poses, grid_of, inside, lay, scatter, starts_of, wrapped
from emshower.physics.simulate.tables import Labelled, as_background, join_tracks
from emshower.settings.simulation import Scenario

MUONS_AT_ONCE = 4096  # keeps the temporary arrays in the processor's cache
SHOWER_RADIUS = 2000.0  # um; a shower whose axis passes further from a volume leaves only stray tracks in it


def radiating(library: Library, pool: Ints, chosen: Mask) -> Mask:
    """Which muons of `pool` start a shower that is among the `chosen` entries."""
    return np.isin(pool, parent_of(library)[chosen & library.follows])


def _wrapping(library: Library, muons: Poses, volume: Volume, grid: Grid, least: int) -> list[Labelled]:
    """Muons that come back through the opposite side. A shower starts where its muon then is, and stays cut off."""
    parts = []
    for batch in np.array_split(np.arange(len(muons.entry)), len(muons.entry) // MUONS_AT_ONCE + 1):
        tracks, _ = lay(library, muons.take(batch), volume, grid)
        x, y = wrapped(tracks.x, tracks.y, volume)
        parts.append(as_background(tracks._replace(x=x, y=y)))
    showers, _ = cascades_of(library, muons)
    at, _ = starts_of(library, showers, grid)
    x, y = wrapped(at.real, at.imag, volume)
    showers = showers._replace(start=showers.start + (x + 1j * y - at))
    return [*parts, place_cascades(library, showers, np.full(len(x), BACKGROUND), volume, grid, least)]


def entering_muons(
    library: Library, pool: I64, flux: F64, volume: Volume, grid: Grid, least: int, rng: np.random.Generator
) -> list[Labelled]:
    """Muons from upstream and from beside the volume, each of `pool` at its own `flux` per mm^2."""
    depth, front = library.films * grid.pitch, min(len(volume.film_z) - library.films, 0)
    reach = np.hypot(library.primary_tx, library.primary_ty)[pool] * depth + SHOWER_RADIUS
    drift = grid.beam * depth
    width = volume.x_max - volume.x_min + abs(drift.real) + 2 * reach
    height = volume.y_max - volume.y_min + abs(drift.imag) + 2 * reach
    drawn = np.repeat(np.arange(len(pool)), rng.poisson(flux * width * height / 1e6))
    across, along, angle = rng.random((3, len(drawn))) - 0.5
    centre = complex(volume.x_min + volume.x_max, volume.y_min + volume.y_max) / 2 - drift / 2
    start = centre + across * width[drawn] + 1j * along * height[drawn]
    muons = Poses(pool[drawn], start, np.exp(2j * np.pi * angle), np.full(len(drawn), front))
    parts = []
    for batch in np.array_split(np.arange(len(drawn)), len(drawn) // MUONS_AT_ONCE + 1):
        showers, _ = cascades_of(library, muons.take(batch))
        parts.append(inside(*as_background(lay(library, muons.take(batch), volume, grid)[0]), volume))
        parts.append(place_cascades(library, showers, np.full(len(showers.entry), BACKGROUND), volume, grid, least))
    return parts


def place_muons(library: Library, pool: Ints, volume: Volume, scenario: Scenario, rng: np.random.Generator) -> Labelled:
    """The scenario's muons on every film, drawn from `pool` by their weights.

    An interaction that leaves `muon_shower_tracks` or more is a true shower with the particle code MUON; the muon's own
    tracks stay background. Without `muon_showers`, muons that have such an interaction are left out.
    """
    least, pool = scenario.muon_shower_tracks, np.asarray(pool, np.int64)
    large = radiating(library, pool, np.diff(library.offsets) >= least)
    if not scenario.muon_showers:
        pool, large = pool[~large], large[~large]
    flux = scenario.muons * library.weight[pool].astype(np.float64) / library.weight[pool].sum(dtype=np.float64)
    flux[radiating(library, pool, library.energy >= scenario.muon_boost_energy)] *= scenario.muon_boost
    grid = grid_of(library, volume, complex(*scenario.beam_slope))
    # Wrapping is the quicker way to an even flux, and is as good for muons that start no shower.
    enters = large & scenario.incoming_muons
    count = rng.poisson(flux[~enters].sum() * (volume.x_max - volume.x_min) * (volume.y_max - volume.y_min) / 1e6)
    drawn = draw_particles(pool[~enters], count, rng, flux[~enters])
    parts = _wrapping(library, scatter(drawn, np.zeros(count, np.int64), volume, 0, rng), volume, grid, least)
    if enters.any():
        parts += entering_muons(library, pool[enters], flux[enters], volume, grid, least, rng)
    return join_tracks([part if scenario.whole() else (part[0], part[1]._replace(events=None)) for part in parts])
