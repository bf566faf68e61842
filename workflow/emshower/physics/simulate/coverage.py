"""Scans that are no evenly filled box: separate areas, a cone, uneven fakes and fog."""

import numpy as np

from emshower.data.arrays import F64, Floats, Mask
from emshower.data.library import Volume
from emshower.data.tracks import ORIGIN_COLUMNS, Brick, Origins, Truth
from emshower.physics.simulate.scanning import fake_chi2, fake_tracks
from emshower.physics.simulate.tables import Labelled, as_background, join_tracks, take_tracks
from emshower.settings.simulation import Scenario

FILM_SPREAD = 3.0  # the uneven fakes of two films differ by up to this factor


def flawed(brick: Brick, film_z: F64, scenario: Scenario, rng: np.random.Generator) -> Brick:
    """The brick with the scenario's further fakes, cut to its outline. `film_z` lists the films that are not lost.

    Showers that start outside the outline are taken out whole.
    """
    if not (scenario.gap or scenario.cone < 1 or scenario.uneven_fakes or scenario.fog):
        return brick
    assert brick.truth is not None
    tracks, truth = join_tracks([(brick.tracks, brick.truth), *_further_fakes(film_z, scenario, rng)])
    shower, origins, events = truth
    assert origins is not None
    inside = _in_outline(origins.x, origins.y, origins.z / film_z[-1], scenario)
    kept = _in_outline(tracks.x, tracks.y, tracks.z / film_z[-1], scenario) & np.append(inside, True)[shower]
    number = np.append(np.cumsum(inside) - 1, -1).astype(np.int32)
    events = events and events._replace(**{name: getattr(events, name)[inside] for name in ORIGIN_COLUMNS})
    truth = Truth(number[shower], Origins._make(column[inside] for column in origins), events)
    return Brick(*take_tracks(tracks, truth, rng.permutation(np.flatnonzero(kept))))


def _in_outline(x: Floats, y: Floats, depth: Floats, scenario: Scenario) -> Mask:
    """`depth` runs from 0 on the first film to 1 on the last."""
    across, along = abs(x - scenario.width / 2), abs(y - scenario.height / 2)
    share = scenario.cone + (1 - scenario.cone) * depth
    return (
        (2 * across >= scenario.gap) & (2 * across <= share * scenario.width) & (2 * along <= share * scenario.height)
    )


def _further_fakes(film_z: F64, scenario: Scenario, rng: np.random.Generator) -> list[Labelled]:
    def fakes(z: float, density: float, box: Volume) -> Labelled:
        count = rng.poisson(density * (box.x_max - box.x_min) * (box.y_max - box.y_min) / 1e6)
        tracks = fake_tracks(count, z, box, scenario.response.acceptance, rng)
        return as_background(tracks._replace(chi2=fake_chi2(count, rng) if scenario.chi2 else None))

    whole, parts = Volume(film_z.astype(np.float32), 0, scenario.width, 0, scenario.height), []
    for z, weight in zip(film_z, rng.uniform(1, FILM_SPREAD, len(film_z)) * 2 / (1 + FILM_SPREAD), strict=True):
        tracks, truth = fakes(z, weight * scenario.uneven_fakes, whole)
        parts.append(take_tracks(tracks, truth, rng.random(len(tracks.x)) * scenario.width < tracks.x))
    left, bottom = (rng.uniform(0, max(side - scenario.fog_side, 0)) for side in (scenario.width, scenario.height))
    spot = Volume(whole.film_z, left, left + scenario.fog_side, bottom, bottom + scenario.fog_side)
    first = rng.integers(max(len(film_z) - scenario.fog_films, 0) + 1)
    return parts + [fakes(z, scenario.fog, spot) for z in film_z[first : first + scenario.fog_films]]
