"""From the config to simulated bricks: what the `simulate` rule does, for notebooks and benchmarks too."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emshower.config import RESOURCES, typed
from emshower.data.errors import InputError

if TYPE_CHECKING:
    from emshower.data.library import Library
    from emshower.data.simulation import Films
    from emshower.data.tracks import Brick


def scenario_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """Every key of the chosen scenario.

    The detector's values are overridden by `scenarios.base`, those by the named scenario, and those by `simulate`.
    """
    name, scenarios, detector = config["simulate"]["scenario"], config["scenarios"], config["detector"]
    if name not in scenarios:
        raise InputError(f"simulate.scenario: no scenario is called {name!r}; known: {', '.join(scenarios)}")
    result = {key: detector[key] for key in ("width", "height", "films", "response")}
    for changes in (scenarios["base"], scenarios[name], config["simulate"]):
        result = {**result, **changes, "response": {**result["response"], **changes.get("response", {})}}
    return result


def megabytes_needed(scenario: Mapping[str, Any]) -> int:
    """To simulate a sample: 36 bytes for each finished track, and 70 more for a muon's while its brick is made."""
    area = scenario["width"] * scenario["height"] * scenario["films"] / 1e6
    per_area = 36 * scenario["bricks"] * (scenario["fakes"] + scenario["muons"]) + 70 * scenario["muons"]
    return int(1000 + area * per_area / 1e6)


def library_path(name: str) -> Path:
    """A bundled library by its file name, or else the user's own by its path."""
    return RESOURCES / name if (RESOURCES / name).is_file() else Path(name)


def scenario_bricks(
    scenario: Mapping[str, Any],
    pitch: float,
    showers: "Library",
    muons: "Library | None",
    role: str,
    seed: int,
    name: str,
) -> Iterator[tuple["Films", "Brick"]]:
    """The bricks of one sample, one at a time. Their random numbers depend on the seed and the sample's name alone."""
    import numpy as np

    from emshower.data.simulation import Scenario
    from emshower.physics.simulate import draw_films, fill_brick

    settings = typed(Scenario, scenario)
    for number in range(scenario["bricks"]):
        rng = np.random.default_rng([seed, number, *name.encode()])
        films = draw_films(settings, pitch, rng)
        yield films, fill_brick(films, settings, showers, muons, role, rng)._replace(number=number)


def simulate(config: Mapping[str, Any], role: str = "test", name: str = "") -> Iterator["Brick"]:
    """The bricks that the workflow would simulate for a sample of this role and name, given `config.load(...)`."""
    from emshower.data.detector import Detector
    from emshower.formats.library import read_library

    scenario, detector = scenario_of(config), typed(Detector, config["detector"])
    showers = read_library(library_path(detector.library), detector.cell)
    muons = read_library(library_path(detector.muon_library), detector.cell) if scenario["muons"] else None
    for _, brick in scenario_bricks(scenario, detector.cell.pitch(), showers, muons, role, config["seed"], name):
        yield brick
