"""Train the classifiers of what started a shower, on simulated bricks of whole events."""

from collections.abc import Callable, Iterator
from pathlib import Path

from emshower import training
from emshower.data.errors import InputError
from emshower.data.models import CoreModel, Identity, Trained
from emshower.mixes import bricks_of
from emshower.physics.identity.cores import guess_cores
from emshower.physics.identity.fitting import fit_causes, fit_cores
from emshower.physics.identity.labelling import LabelledShowers, label_guesses, label_showers
from emshower.physics.identity.starts import surroundings_of
from emshower.physics.showers.finding import measure_showers
from emshower.physics.showers.growing import grow_showers
from emshower.settings import Settings
from emshower.steps import Products


def train_identity(settings: Settings, start: Path = Path(), note: Callable[[str], None] = print) -> Identity:
    """The bricks are simulated twice, since causes are learnt from the showers that the new cores give."""
    if not settings.identity.mix:
        raise InputError("identity.mix is empty: add `--configfile config/identity.yaml`, or a mix of your own")
    guesses, held = [], []
    for name, kind in settings.identity.mix.items():
        note(f"dense cores of {name}")
        for is_held, brick in bricks_of(name, kind, settings.seed, start):
            around = surroundings_of(brick["aligned"], brick["chains"])
            guesses.append(label_guesses(around.scene, guess_cores(around), brick["truth"]))
            held.append(is_held)
    cores, showers = fit_cores(guesses, held, settings.seed), []
    for name, kind in settings.identity.mix.items():
        note(f"showers of {name}")
        showers += labelled_showers(bricks_of(name, kind, settings.seed, start), cores, kind.event_weight)
    return Identity(cores, fit_causes(showers, held, settings.seed))


def labelled_showers(bricks: Iterator[tuple[bool, Products]], cores: CoreModel, weight: float) -> list[LabelledShowers]:
    """As a user would find them: with a model that calibrated itself on such a brick."""
    found: list[LabelledShowers] = []
    models: list[Trained] = []
    for _, brick in bricks:
        brick["detector"] = brick.settings.detector
        brick["identity"] = brick["identity"]._replace(cores=cores)
        models += training.further_models([brick], models)
        model = training.use_model(brick, models).showers
        stack, chains = brick["aligned"], brick["chains"]
        around = surroundings_of(stack, chains)
        grown = grow_showers(stack, around, chains, brick["scores"], brick["cores"], model, brick.settings)
        values = measure_showers(around, grown.members, grown.dense[grown.keep], model).values
        found.append(label_showers(values, grown.members, brick["truth"], weight))
    return found
