"""The simulated bricks that bundled models learn from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emshower import config, scenarios
from emshower.physics.simulate.selecting import selected
from emshower.settings.mixes import Kind
from emshower.steps import Products

HELD_OUT = 3  # every so many bricks


def bricks_of(name: str, kind: Kind, seed: int, start: Path) -> Iterator[tuple[bool, Products]]:
    """Each brick, and whether it is held out. None has a particle that test bricks have."""
    for role, count in (("train", kind.bricks - kind.bricks // HELD_OUT), ("validation", kind.bricks // HELD_OUT)):
        settings = config.load(kind.changes, {"seed": seed, "simulate.bricks": count}, start=start, place=name)
        for brick in scenarios.simulate(settings, role, f"{name}-{role}"):
            if kind.selected:
                brick = selected(brick, np.random.default_rng([seed, brick.number]))
            yield role != "train", Products(settings, brick=brick, truth=brick.truth)
