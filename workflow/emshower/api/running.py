"""Read, simulate, train, reconstruct and evaluate."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from emshower import config as configuration
from emshower import scenarios, training
from emshower.api.arguments import Source, bricks_of, model_of, one_brick, results_of
from emshower.api.tables import feature_frame
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.links import Scores
from emshower.data.models import Calibration, Trained
from emshower.data.results import Reconstruction, rescaled
from emshower.data.tracks import Brick, Origins
from emshower.model import RECORDED, Model, refuse_contradictions
from emshower.physics.evaluation.figures import figures
from emshower.physics.evaluation.tally import tally_brick
from emshower.physics.learning.forest import logit
from emshower.settings import Settings
from emshower.settings.reading import TileSettings
from emshower.settings.reconstruction import EnergySettings
from emshower.steps import Products
from emshower.tiled import brick_in_tiles, file_in_tiles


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
    return bricks_of(source, configuration.load(config))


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
    return _model([training.trained(bricks_of(bricks, settings), bricks_of(validation, settings), settings)], settings)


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
    bricks = (Products(settings, brick=each) for each in bricks_of(brick, settings))
    return _model(training.further_models(bricks, []), settings)


def reconstruct(
    brick: Source,
    model: Model | str | os.PathLike[str],
    origins: Origins | None = None,
    config: Changes | None = None,
    classifier: Any = None,
) -> Reconstruction:
    """Find the showers of one brick.

    A large one goes through a temporary folder, tile by tile, unless it has `origins` or a `classifier`.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    model : Model, or the folder that holds one
    origins : Origins, optional
        Known start points in micrometres, with slopes. Each gives one shower, and no other is looked for.
    config : mapping, optional
        Config keys that need no retraining, such as ``score.cut``, ``cluster.method`` or ``energy.scale``.
    classifier : estimator or function, optional
        Scores the candidates in place of the model's own: a fitted scikit-learn classifier, or a function that takes
        a `feature_table` and gives each row's probability of being a shower track. Those that pass ``score.cut`` are
        clustered. With ``refine.enabled`` false, these probabilities are the result's `score`.

    Returns
    -------
    Reconstruction
        `score` (probability) and `shower` (a row of `showers`, or -1) for each base track, in the brick's order;
        `showers`, with start points in micrometres, slopes, and energies in GeV; and the brick's `verdict`, which
        says why if they are NaN.
    """
    model = model_of(model)
    settings = model.config
    if config:
        settings = configuration.load(config, recorded=configuration.excerpt(settings, [*RECORDED, "limits"]))
        refuse_contradictions(model.config, settings, "the model")
    result = _reconstructed(brick, [Trained(model.tracks, model.showers), *model.more], origins, classifier, settings)
    return result._replace(showers=rescaled(result.showers, settings.energy.scale))


def _reconstructed(
    source: Source, models: list[Trained], origins: Origins | None, classifier: Any, settings: Settings
) -> Reconstruction:
    may_cut = origins is None and classifier is None
    if may_cut and isinstance(source, str | os.PathLike) and (tiled := file_in_tiles(Path(source), models, settings)):
        return tiled.result
    brick = one_brick(source, settings)
    if may_cut and (tiled := brick_in_tiles(brick, models, settings)):
        return tiled.result
    products = Products(settings, brick=brick, origins=origins)
    training.use_model(products, models)
    if classifier is not None:
        products["scores"] = _scored_by(classifier, products)
    result: Reconstruction = products["result"]
    return result


def evaluate(
    bricks: Source, results: Reconstruction | Iterable[Reconstruction], config: Changes | None = None
) -> dict[str, float]:
    """Compare reconstructions with the truth.

    Parameters
    ----------
    bricks : Brick, or what `load_tracks` reads, or several of these
    results : Reconstruction, or several
        One for each brick, in order.
    config : mapping, optional
        Config keys for reading the bricks.

    Returns
    -------
    dict
        The figures of merit of docs/simulation.md, with their standard errors. Lengths are in micrometres.
    """
    labelled = bricks_of(bricks, configuration.load(config))
    pairs = zip(labelled, results_of(results, labelled), strict=True)
    return figures([tally_brick(training.truth_of(brick), result) for brick, result in pairs])


def _scored_by(classifier: Any, brick: Products) -> Scores:
    from emshower.physics.tracking.scoring import scores_from

    brick["scores"]  # refuses a brick that the rest of the model does not suit
    table = feature_frame(brick["features"])
    predict = getattr(classifier, "predict_proba", classifier)
    if not callable(predict):
        raise InputError("the classifier needs a method predict_proba, or must be a function of the feature table")
    names = list(getattr(classifier, "feature_names_in_", table.columns))
    if missing := [name for name in names if name not in table]:
        raise InputError(f"the classifier needs the feature {missing[0]}, which this brick lacks; see feature_table")
    nameless = hasattr(classifier, "n_features_in_") and not hasattr(classifier, "feature_names_in_")
    probability = np.asarray(predict(table.to_numpy() if nameless else table[names]) if len(table) else [], float)
    if probability.ndim == 2 and probability.shape[1] <= 2:
        probability = probability[:, -1]
    if probability.shape != (len(table),) or not ((probability >= 0) & (probability <= 1)).all():
        raise InputError(
            f"the classifier must give each of the {len(table):,} rows one probability from 0 to 1; "
            "train it on two classes, with shower tracks as the second"
        )
    as_given = brick["track_model"]._replace(calibration=Calibration(1.0, 0.0))
    return scores_from(logit(probability), brick["chains"], brick["features"], as_given, brick.settings.score)


def _model(models: list[Trained], settings: Settings) -> Model:
    if not models:
        raise InputError("there are no bricks to learn from; give at least one")
    detector = configuration.detector_called(models[0].showers.assumed.detector, settings)
    kept = replace(settings, detector=detector, tiles=TileSettings(), energy=EnergySettings())
    return Model(*models[0], kept, tuple(models[1:]))
