"""From the settings to libraries and simulated bricks, for the `simulate` rule, notebooks and benchmarks."""

from collections.abc import Iterator

import numpy as np

from emshower.config import library_path
from emshower.data.library import Libraries, Library
from emshower.data.simulation import TrueFilms
from emshower.data.tracks import Brick
from emshower.formats.library import read_library
from emshower.physics.simulate import draw_films, fill_brick
from emshower.physics.simulate.coverage import flawed
from emshower.settings import Settings
from emshower.settings.detector import Detector


def shower_library(detector: Detector) -> Library:
    path = library_path(detector)
    if path.suffix == ".h5":
        return read_library(path, detector.cell)
    from emshower.formats.foreign import read_foreign_library

    return read_foreign_library(path)


def muon_library(detector: Detector) -> Library:
    return read_library(library_path(detector, "muon_library"), detector.cell)


def event_library(detector: Detector) -> Library:
    return read_library(library_path(detector, "event_library"), detector.cell)


def scenario_bricks(settings: Settings, showers: Library, role: str, name: str) -> Iterator[tuple[TrueFilms, Brick]]:
    """The bricks of one sample, one at a time. Their random numbers depend on the seed and the sample's name alone."""
    scenario, detector = settings.simulate, settings.detector
    muons = muon_library(detector) if scenario.muons else None
    libraries = Libraries(showers, muons, event_library(detector) if scenario.neutrinos or scenario.hadrons else None)
    for number in range(scenario.bricks):
        rng = np.random.default_rng([settings.seed, number, *name.encode()])
        films = draw_films(scenario, detector.cell.pitch(), rng)
        brick = fill_brick(films, scenario, libraries, role, rng)
        yield films, flawed(brick, films.z[~films.lost], scenario, rng)._replace(number=number)


def simulate(settings: Settings, role: str = "test", name: str = "") -> Iterator[Brick]:
    """The bricks that the workflow would simulate for a sample of this role and name, given `config.load(...)`."""
    return (brick for _, brick in scenario_bricks(settings, shower_library(settings.detector), role, name))
