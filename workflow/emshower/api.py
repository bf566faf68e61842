"""The Python interface: the workflow's steps on arrays, DataFrames and files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from emshower import config as configuration
from emshower import scenarios, training
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.models import Trained
from emshower.data.results import Reconstruction
from emshower.data.tracks import Brick, Origins, Tracks
from emshower.formats.tracks import sample_from
from emshower.formats.tracks.stream import sample_within
from emshower.model import RECORDED, Model, refuse_contradictions
from emshower.model import load_model as load_model
from emshower.physics.evaluation.figures import figures
from emshower.physics.evaluation.tally import tally_brick
from emshower.settings import Settings
from emshower.settings.reading import TileSettings
from emshower.spooling import read_region
from emshower.steps import Products

if TYPE_CHECKING:
    import pandas

Source = Brick | Tracks | str | os.PathLike[str] | Any


def load_tracks(source: Source, config: Changes | None = None) -> list[Brick]:
    """Read base tracks.

    Parameters
    ----------
    source : path, DataFrame or mapping of columns
        A file, a FEDRA folder or a table, in micrometres unless `config` or a column's name says otherwise.
    config : mapping, optional
        Config keys, dotted or nested, such as ``{"input.length_unit": "mm"}``. With ``tiles.region``, only the tracks
        in that rectangle are held, however large the file is.

    Returns
    -------
    list of Brick
        Each has `tracks` (x, y, z in micrometres; tx, ty as slopes; chi2 or None), and `truth` if the source has it.
    """
    return _bricks(source, configuration.load(config))


def simulate(scenario: str, role: str = "test", config: Changes | None = None) -> list[Brick]:
    """Simulate labelled bricks.

    Parameters
    ----------
    scenario : str
        A name under the config's ``scenarios``, such as "demo" or "damaged".
    role : {"train", "validation", "test"}
        No two roles share a particle of the library.
    config : mapping, optional
        Config keys, such as ``{"simulate.bricks": 4}``.

    Returns
    -------
    list of Brick
    """
    return list(
        scenarios.simulate(configuration.load(config, {"simulate.scenario": scenario}), role, f"{scenario}-{role}")
    )


def train(bricks: Iterable[Source], validation: Iterable[Source] = (), config: Changes | None = None) -> Model:
    """Learn from labelled bricks.

    Parameters
    ----------
    bricks, validation : iterable of Brick, or of what `load_tracks` reads
        Bricks with truth. Without `validation`, every fifth of `bricks` is held out for it; a single brick is
        split by shower.
    config : mapping, optional
        Config keys. The model keeps them.

    Returns
    -------
    Model
    """
    settings = configuration.load(config)
    return _model([training.trained(_bricks(bricks, settings), _bricks(validation, settings), settings)], settings)


def calibrate(brick: Source, config: Changes | None = None) -> Model:
    """Learn from library showers laid into an unlabelled brick's own background.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads, or several of these
        A brick that differs from those before it gets a model of its own.
    config : mapping, optional
        Config keys, such as ``{"detector": "snd"}``. The model keeps them.

    Returns
    -------
    Model
    """
    settings = configuration.load(config)
    bricks = (Products(settings, brick=each) for each in _bricks(brick, settings))
    return _model(training.further_models(bricks, []), settings)


def reconstruct(
    brick: Source, model: Model, origins: Origins | None = None, config: Changes | None = None
) -> Reconstruction:
    """Find the showers of one brick.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    model : Model
    origins : Origins, optional
        Known start points in micrometres, with slopes. Each gives one shower, and no other is looked for.
    config : mapping, optional
        Config keys that need no retraining, such as ``score.cut`` or ``cluster.method``.

    Returns
    -------
    Reconstruction
        `score` (probability) and `shower` (a row of `showers`, or -1) for each base track, in the brick's order;
        `showers`, with start points in micrometres, slopes, and energies in GeV; and the brick's `verdict`, which
        says why if they are NaN.
    """
    settings = model.config
    if config:
        settings = configuration.load(config, recorded=configuration.excerpt(settings, [*RECORDED, "limits"]))
        refuse_contradictions(model.config, settings, "the model")
    products = Products(settings, brick=_one(brick, settings), origins=origins)
    training.use_model(products, [Trained(model.tracks, model.showers), *model.more])
    return products["result"]


def evaluate(
    bricks: Iterable[Source], results: Iterable[Reconstruction], config: Changes | None = None
) -> dict[str, float]:
    """Compare reconstructions with the truth.

    Parameters
    ----------
    bricks : iterable of Brick, or of what `load_tracks` reads
    results : iterable of Reconstruction
        One for each brick, in order.
    config : mapping, optional
        Config keys for reading the bricks.

    Returns
    -------
    dict
        The figures of merit of docs/simulation.md, with their standard errors. Lengths are in micrometres.
    """
    labelled = _bricks(bricks, configuration.load(config))
    return figures(
        [tally_brick(training.truth_of(brick), result) for brick, result in zip(labelled, results, strict=True)]
    )


def shower_table(result: Reconstruction) -> "pandas.DataFrame":
    """A DataFrame with a row for each shower: micrometres, slopes and GeV, as in docs/outputs.md."""
    import pandas

    return pandas.DataFrame(result.showers._asdict())


def _bricks(sources: Any, settings: Settings) -> list[Brick]:
    if isinstance(sources, Brick):
        return [sources]
    if isinstance(sources, str | os.PathLike):
        return read_region(Path(sources), settings).bricks
    if isinstance(sources, Tracks):
        sources = {name: column for name, column in sources._asdict().items() if column is not None}
    if isinstance(sources, Mapping) or hasattr(sources, "columns"):
        sample = sample_from(sources, settings.reading(), settings.limits)
        return sample_within("tracks", sample, settings.tiles.region).bricks
    return [brick for source in sources for brick in _bricks(source, settings)]


def _one(source: Source, settings: Settings) -> Brick:
    bricks = _bricks(source, settings)
    if len(bricks) != 1:
        raise InputError(f"the input holds {len(bricks)} bricks; take them from load_tracks, and pass one at a time")
    return bricks[0]


def _model(models: list[Trained], settings: Settings) -> Model:
    if not models:
        raise InputError("there are no bricks to learn from; give at least one")
    detector = configuration.detector_called(models[0].showers.assumed.detector, settings)
    return Model(*models[0], replace(settings, detector=detector, tiles=TileSettings()), tuple(models[1:]))
