"""Turn what a user passes into bricks, models and results, or say what is wrong with it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.errors import InputError
from emshower.data.results import Reconstruction
from emshower.data.tracks import Brick, Sample, Tracks
from emshower.formats.tracks import read_sample, sample_from
from emshower.formats.tracks.stream import sample_within
from emshower.model import Model, load_model
from emshower.settings import Settings
from emshower.spooling import read_region

Source = Brick | Tracks | str | os.PathLike[str] | Any


def sample_of(source: Source, settings: Settings, with_ids: bool = False) -> Sample | None:
    """What a file or a table holds; None for anything else."""
    reading = settings.reading(), settings.limits, settings.export_columns if with_ids else None
    if isinstance(source, Tracks):
        source = {name: column for name, column in source._asdict().items() if column is not None}
    if isinstance(source, str | os.PathLike):
        if not with_ids:
            return read_region(Path(source), settings)
        return sample_within(str(source), read_sample(Path(source), *reading), settings.tiles.region)
    if (
        isinstance(source, Mapping)
        or hasattr(source, "columns")
        or (isinstance(source, np.ndarray) and source.dtype.names)
    ):
        return sample_within("tracks", sample_from(source, *reading), settings.tiles.region)
    return None


def bricks_of(sources: Source, settings: Settings) -> list[Brick]:
    if isinstance(sources, Brick):
        return [sources]
    if sample := sample_of(sources, settings):
        return sample.bricks
    if isinstance(sources, Reconstruction | np.ndarray) or not isinstance(sources, Iterable):
        raise InputError(
            f"expected a brick, not {_kind(sources)}; pass one from load_tracks, a path, or a table with named columns"
        )
    return [brick for source in sources for brick in bricks_of(source, settings)]


def one_brick(source: Source, settings: Settings) -> Brick:
    bricks = bricks_of(source, settings)
    if len(bricks) != 1:
        raise InputError(f"the input holds {len(bricks)} bricks; take them from load_tracks, and pass one at a time")
    return bricks[0]


def model_of(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    if not isinstance(model, Model):
        hint = "; pass it as `classifier`, beside a model" if hasattr(model, "predict") else ""
        raise InputError(f"expected a model from train or calibrate, or its folder, not {_kind(model)}{hint}")
    return model


def one_result(result: Any) -> Reconstruction:
    if not isinstance(result, Reconstruction):
        raise InputError(f"expected what reconstruct returned for one brick, not {_kind(result)}")
    return result


def results_of(results: Any, bricks: Sequence[Brick]) -> list[Reconstruction]:
    """The result of each brick."""
    several = isinstance(results, Iterable) and not isinstance(results, Reconstruction | Brick | str)
    found = [one_result(result) for result in (results if several else [results])]
    if len(found) != len(bricks):
        raise InputError(f"there are {len(bricks)} brick(s) and {len(found)} result(s); give one for each, in order")
    for brick, result in zip(bricks, found, strict=True):
        if len(result.score) != len(brick.tracks.x):
            raise InputError("the result has another number of tracks than the brick; pass the brick it was made from")
    return found


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
