"""The Python interface: the workflow's steps on arrays, DataFrames and files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emshower import config as configuration
from emshower import scenarios
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.results import Reconstruction
from emshower.data.tracks import Brick, Origins, Tracks, Truth
from emshower.formats.tracks import read_sample, sample_from
from emshower.model import RECORDED, Model, refuse_contradictions
from emshower.model import load_model as load_model
from emshower.physics.evaluation.figures import figures
from emshower.physics.evaluation.tally import tally_brick
from emshower.settings import Settings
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
        Config keys, dotted or nested, such as ``{"input.length_unit": "mm"}``.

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
    return _train(_bricks(bricks, settings), _bricks(validation, settings), settings)


def calibrate(brick: Source, config: Changes | None = None) -> Model:
    """Learn from library showers laid into an unlabelled brick's own background.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    config : mapping, optional
        Config keys, such as ``{"detector": "snd"}``. The model keeps them.

    Returns
    -------
    Model
    """
    settings = configuration.load(config)
    own = Products(settings, tracks=_one(brick, settings), library=scenarios.shower_library(settings.detector))
    bricks, validation = own["examples"]
    return _train(bricks, validation, settings)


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
        and `showers`, with start points in micrometres, slopes, and energies in GeV.
    """
    settings = model.config
    if config:
        settings = configuration.load(config, recorded=configuration.excerpt(settings, [*RECORDED, "limits"]))
        refuse_contradictions(model.config, settings, "the model")
    known = {"track_model": model.tracks, "shower_model": model.showers, "origins": origins}
    return Products(settings, tracks=_one(brick, settings), **known)["result"]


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
    return figures([tally_brick(_truth(brick), result) for brick, result in zip(labelled, results, strict=True)])


def shower_table(result: Reconstruction) -> "pandas.DataFrame":
    """A DataFrame with a row for each shower: micrometres, slopes and GeV, as in docs/outputs.md."""
    import pandas

    return pandas.DataFrame(result.showers._asdict())


def _bricks(sources: Any, settings: Settings) -> list[Brick]:
    if isinstance(sources, Brick):
        return [sources]
    if isinstance(sources, str | os.PathLike):
        return read_sample(Path(sources), settings.input, settings.limits).bricks
    if isinstance(sources, Tracks):
        sources = {name: column for name, column in sources._asdict().items() if column is not None}
    if isinstance(sources, Mapping) or hasattr(sources, "columns"):
        return sample_from(sources, settings.input, settings.limits).bricks
    return [brick for source in sources for brick in _bricks(source, settings)]


def _one(source: Source, settings: Settings) -> Tracks:
    bricks = _bricks(source, settings)
    if len(bricks) != 1:
        raise InputError(f"the input holds {len(bricks)} bricks; take them from load_tracks, and pass one at a time")
    return bricks[0].tracks


def _truth(brick: Brick) -> Truth:
    if brick.truth is None:
        raise InputError("a brick has no truth; give it a `shower` column, or use calibrate for unlabelled bricks")
    return brick.truth


def _train(bricks: list[Brick], validation: list[Brick], settings: Settings) -> Model:
    if not bricks:
        raise InputError("there are no bricks to train on; give at least one")
    learn, check = (
        [Products(settings, tracks=b.tracks, truth=_truth(b)) for b in part] for part in (bricks, validation)
    )
    training = Products(settings, train=learn, validation=check, library=scenarios.shower_library(settings.detector))
    for brick in (*learn, *check):
        brick["track_model"] = training["track_model"]
    return Model(training["track_model"], training["shower_model"], settings)
