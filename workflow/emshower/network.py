"""Train the message-passing network from nothing, on simulated bricks of many kinds."""

import itertools
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from emshower import training
from emshower.data.errors import InputError
from emshower.data.models import Network
from emshower.mixes import bricks_of
from emshower.physics.learning.descent import Batch, Schedule, descend, untrained
from emshower.physics.learning.forest import log_odds
from emshower.physics.learning.networks import pass_messages, passing_shapes
from emshower.physics.showers.assignment import gather_halos
from emshower.physics.showers.examples import CLUSTERED, network_batches, study, with_plausible_seeds
from emshower.physics.showers.seeds import FEATURES
from emshower.physics.showers.sharing import tree_odds
from emshower.settings import Settings
from emshower.steps import Products


def train_network(settings: Settings, start: Path = Path(), note: Callable[[str], None] = print) -> Network:
    """Bricks are simulated one after the other, and only a sample of each one's graph is kept."""
    own, rng = settings.network, np.random.default_rng(settings.seed)
    if not own.mix:
        raise InputError("network.mix is empty: add `--configfile config/network.yaml`, or a mix of your own")
    train: list[Batch] = []
    validation: list[Batch] = []
    for name, kind in own.mix.items():
        for held, batches in _lessons(bricks_of(name, kind, settings.seed, start), own.tree_bricks, own.batches, rng):
            (validation if held else train).extend(batches)
        note(f"after {name}: {len(train)} batches to learn from, and {len(validation)} to validate on")
    if not (train and validation):
        raise InputError("network.mix: too few showers were found in its bricks; simulate more bricks or showers")
    network = untrained(passing_shapes(train[0].graph, own.width, own.rounds), train, settings.seed)
    schedule = Schedule(own.steps, own.learning_rate)
    return descend(pass_messages, network, train, validation, schedule, settings.seed, note)


def _lessons(
    bricks: Iterator[tuple[bool, Products]], for_trees: int, most: int, rng: np.random.Generator
) -> Iterator[tuple[bool, list[Batch]]]:
    """The batches of each brick of one kind, as trees that learnt from the first few see them."""
    first = list(itertools.islice(bricks, for_trees))
    settings = first[0][1].settings
    settings = replace(settings, refine=replace(settings.refine, kind="trees"))
    tracks, model = training.trained_on([brick for held, brick in first if not held], [], settings)
    for held, brick in itertools.chain(first, bricks):
        brick["track_model"] = tracks
        example = study(itemgetter(*CLUSTERED)(brick), model.shape, model.identity.cores)
        example = with_plausible_seeds(example, log_odds(model.seeds, example.values, list(FEATURES)), model.shape)
        halos = gather_halos(example.stack, example.chains, example.seeds.axes, settings)
        yield held, network_batches(example, halos, tree_odds(halos, model.pairs), most, rng)
