"""Whole trainings in memory, and the choice among the models of a run."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from emshower.data.checks import SAME_PITCH
from emshower.data.conditions import span, unsuited
from emshower.data.errors import InputError
from emshower.data.models import Trained
from emshower.data.tracks import Brick, Truth
from emshower.settings import Settings
from emshower.settings.reading import InputSettings
from emshower.steps import Products


def truth_of(brick: Brick) -> Truth:
    if brick.truth is None:
        raise InputError("a brick has no truth; give it a `shower` column, or use calibrate for unlabelled bricks")
    return brick.truth


def trained(bricks: list[Brick], validation: list[Brick], settings: Settings, **known: Any) -> Trained:
    if not bricks:
        raise InputError("there are no bricks to train on; give at least one")
    learn, check = ([Products(settings, brick=b, truth=truth_of(b)) for b in part] for part in (bricks, validation))
    return trained_on(learn, check, settings, **known)


def trained_on(learn: list[Products], check: list[Products], settings: Settings, **known: Any) -> Trained:
    training = Products(settings, train=learn, validation=check, **known)
    for brick in (*learn, *check):
        brick["track_model"] = training["track_model"]
    return Trained(training["track_model"], training["shower_model"])


def calibrated(brick: Products) -> Trained:
    """A model from library showers in the brick's own background. It suits that brick, whatever the windows held."""
    brick["assumed"] = Products(brick.settings, train=[brick])["assumed"]
    bricks, validation = brick["examples"]
    # These bricks are in micrometres and run along the beam, however the user's file is read.
    settings = replace(brick.settings, input=InputSettings())
    model = trained(bricks, validation, settings, **{key: brick[key] for key in ("assumed", "library", "identity")})
    least, most = span([model.tracks.least, model.tracks.most, brick["features"].conditions])
    return model._replace(tracks=model.tracks._replace(least=least, most=most))


def further_models(bricks: Iterable[Products], first: Sequence[Trained]) -> list[Trained]:
    """Calibrate on each brick for which neither the `first` models nor those made so far will do."""
    models = list(first)
    for brick in bricks:
        if min((_misfit(model, brick) for model in models), default=1):
            models.append(calibrated(brick))
    return models[len(first) :]


def use_model(brick: Products, models: Sequence[Trained]) -> Trained:
    """Give the brick the first of the models that suit it best. Any scores that it has are from the first of all."""
    chosen = min(models, key=lambda model: _misfit(model, brick))
    for product in ("scores", "cores"):
        if chosen is not models[0] or brick.get(product) is None:
            brick.pop(product, None)
    brick.update(track_model=chosen.tracks, shower_model=chosen.showers)
    return chosen


def _misfit(model: Trained, brick: Products) -> int:
    """2 if the model would be refused, 1 if the brick may be another preset's than the one that it guessed, or 0."""
    conditions, assumed = brick["features"].conditions, model.showers.assumed
    if unsuited(model.tracks, conditions):
        return 2
    if by_format := brick["stack"].detector:
        return int(assumed.guessed and by_format != assumed.detector)
    least, most = (1 - SAME_PITCH) * model.tracks.least.pitch, (1 + SAME_PITCH) * model.tracks.most.pitch
    return int(assumed.guessed and conditions.pitch > 0 and not least <= conditions.pitch <= most)
