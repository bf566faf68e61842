"""Whole events and radiating muons, injected along a brick's own beam."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from emshower.data.evaluation import Electrons, EventTally
from emshower.data.library import Library
from emshower.data.results import CALLED, Reconstruction
from emshower.data.tracks import NEUTRINO_KINDS, Brick, Scope, Tracks
from emshower.physics.brick.beam import highest_peak
from emshower.physics.calibration.injection import clear_of_edges, with_injected
from emshower.physics.calibration.siting import scanned_points
from emshower.physics.calibration.survey import Survey
from emshower.physics.evaluation.events import electron_score, owners, pooled_events
from emshower.physics.evaluation.figures import response_with_limits, share_with_limits
from emshower.physics.simulate import draw_particles, join_tracks, part_of
from emshower.physics.simulate.brick import start_films
from emshower.physics.simulate.events import place_events
from emshower.physics.simulate.muons import entering_muons, radiating
from emshower.physics.simulate.placing import fired, grid_of
from emshower.settings.simulation import InjectSettings

SAMPLE = 200_000  # tracks in which to look for the beam
CELL = 0.01  # in slope; a beam's peak lies within two of these of its centre
PEAK = 0.5  # a beam holds at least this share of the muons
APART = 4  # events lie this many of their median radii apart
LEAST_SHARE = 0.25  # of the least energy; a muon's smaller shower is not measured at the half that a candidate needs
MORE_MUONS, MOST_SHOWERS = 0.1, 1.0  # share of the brick's muons, and number per mm^2, that leave it much as it was


class Beam(NamedTuple):
    slope: complex  # 0 where the muons come from all directions
    flux: float  # muons per mm^2, within the acceptance


def measure_beam(tracks: Tracks, found: Survey, seen_muons: float) -> Beam:
    """From the highest peak of the slopes, or else from `seen_muons`, the through-going tracks per mm^2 on one film.

    Links fail in a dense beam, so its flux is counted in base tracks.
    """
    if not found.has_muons:
        return Beam(0, 0)
    step, peak = len(tracks.x) // SAMPLE + 1, highest_peak(tracks.tx, tracks.ty, SAMPLE)
    slope, centre = tracks.tx[::step] + 1j * tracks.ty[::step], complex(peak.tx, peak.ty)
    squared = abs(slope - centre) ** 2 / (2 * CELL) ** 2
    excess = np.count_nonzero(squared < 1) - np.count_nonzero((squared >= 1) & (squared < 2))  # rings of equal area
    in_peak = step * excess / (found.area * np.count_nonzero(np.isfinite(found.volume.film_z)))
    if in_peak > PEAK * seen_muons:
        return Beam(centre, in_peak / found.response.efficiency)
    return Beam(0, seen_muons / found.response.efficiency)


def inject_events(
    brick: Brick,
    library: Library,
    found: Survey,
    beam: Beam,
    least_energy: float,
    settings: InjectSettings,
    rng: np.random.Generator,
) -> Iterator[Brick]:
    """Copies of an aligned brick, one at a time, each with test neutrino events that start at any depth."""
    pool = part_of(library, "test")
    pool = pool[np.isin(abs(library.pdg[pool]), [*NEUTRINO_KINDS.values()])]
    wanted = math.ceil(settings.showers / 2) if settings.events is None else settings.events
    if not (wanted and len(pool)):
        return
    spacing = min(APART * float(np.median(np.hypot(library.x, library.y))), settings.spacing)
    per_copy = max(1, int(1e6 * found.area / spacing**2))
    copies = min(math.ceil(wanted / per_copy), settings.max_copies)
    films, grid = start_films(len(found.volume.film_z), 1), grid_of(library, found.volume, beam.slope)
    points = clear_of_edges(found, scanned_points(found.background, rng), films, min(settings.margin, spacing / 2))
    for share in np.array_split(
        draw_particles(pool, min(wanted, copies * per_copy), rng, library.weight[pool]), copies
    ):
        poses = fired(share, found.volume, 0, films, rng)._replace(start=rng.choice(points @ [1, 1j], len(share)))
        tracks, truth = place_events(library, poses, found.volume, grid, settings.min_tracks)
        events = truth.events and truth.events._replace(scope=Scope(least_energy, found.area, grid.pitch))
        yield with_injected(brick, (tracks, truth._replace(events=events)), found, rng)


def _electron_row(electrons: Electrons) -> dict[str, Any]:
    return {
        "electrons": len(electrons.energy),
        **share_with_limits("located", electrons.located),
        **share_with_limits("identified", electrons.score >= CALLED),
        **response_with_limits(electrons.fitted_energy / electrons.energy),
    }


def event_table(parts: Sequence[EventTally], settings: InjectSettings) -> dict[str, Any]:
    """Of the injected events: rows for all electrons, against energy and against depth; and the others mistaken."""
    if not parts:
        return {"rows": [], "others": 0}
    electrons, others, *_ = pooled_events(parts)
    rows = []
    if len(electrons.energy):
        octaves = 2.0 ** np.arange(-8, 24)
        depths = np.linspace(0, np.floor(electrons.depth.max()) + 1, settings.depth_bins + 1)
        rows.append({"against": "all", "from": None, "to": None, **_electron_row(electrons)})
        for against, edges in (("energy", octaves), ("depth", depths)):
            place = np.searchsorted(edges[1:-1], getattr(electrons, against), "right")
            for index in np.unique(place):
                row = _electron_row(Electrons._make(column[place == index] for column in electrons))
                rows.append({"against": against, "from": float(edges[index]), "to": float(edges[index + 1]), **row})
    return {
        "rows": rows,
        "others": len(others),
        **(share_with_limits("mistaken", others >= CALLED) if len(others) else {}),
    }


def inject_muons(
    brick: Brick, library: Library, found: Survey, beam: Beam, least_energy: float, rng: np.random.Generator
) -> tuple[Brick, float] | None:
    """A copy of an aligned brick with test muons whose showers might pass as electrons; None if it has no such muons.

    With it comes the number of bricks like this one that hold as many.
    """
    pool = part_of(library, "test")
    weight = library.weight[pool].astype(np.float64)
    measurable = np.hypot(library.primary_tx, library.primary_ty)[pool] < found.response.acceptance
    flux = beam.flux * weight / weight[measurable].sum() if measurable.any() else 0 * weight
    large = radiating(library, pool, library.energy >= LEAST_SHARE * least_energy)
    if not flux[large].sum():
        return None
    boost = max(min(MORE_MUONS * beam.flux, MOST_SHOWERS) / float(flux[large].sum()), 1)
    grid = grid_of(library, found.volume, beam.slope)
    placed = join_tracks(entering_muons(library, pool[large], boost * flux[large], found.volume, grid, 1, rng))
    return with_injected(brick, placed, found, rng), boost


def injected_candidates(own_tracks: int, reconstruction: Reconstruction, least_energy: float) -> int:
    """The showers called electrons that are made of the tracks after a brick's own."""
    injected = (np.arange(len(reconstruction.shower)) >= own_tracks).astype(np.int8) - 1
    called = electron_score(reconstruction.showers, least_energy) >= CALLED
    return int(np.count_nonzero(called & (owners(injected, reconstruction) == 0)))
