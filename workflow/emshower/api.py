"""The Python interface: the workflow's steps, in the same order, on arrays, DataFrames and files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emshower import config as configuration
from emshower.data.detector import Detector
from emshower.data.errors import InputError
from emshower.data.library import Library, Response
from emshower.data.links import Chains, Cores, Features, Scores
from emshower.data.models import ShowerModel, TrackModel
from emshower.data.reading import InputSettings
from emshower.data.results import Reconstruction
from emshower.data.settings import Settings
from emshower.data.stack import Stack
from emshower.data.tracks import Brick, Origins, Tracks, Truth
from emshower.formats import model as stored
from emshower.formats import store
from emshower.formats.library import read_library
from emshower.formats.tracks import read_sample, sample_from
from emshower.physics.brick.alignment import aligned, measure_alignment
from emshower.physics.brick.films import stack_films
from emshower.physics.calibration.embedding import calibration_bricks
from emshower.physics.evaluation.figures import figures
from emshower.physics.evaluation.tally import tally_brick
from emshower.physics.learning.boosting import hold_out
from emshower.physics.showers.finding import find_showers
from emshower.physics.showers.training import train_showers
from emshower.physics.tracking.chains import build_chains
from emshower.physics.tracking.cores import find_cores
from emshower.physics.tracking.features import track_features
from emshower.physics.tracking.links import find_links
from emshower.physics.tracking.scoring import score_tracks, train_tracks
from emshower.plan import pretrained
from emshower.scenarios import library_path
from emshower.scenarios import simulate as simulate_bricks

if TYPE_CHECKING:
    import pandas

# A brick, bare tracks, a file or FEDRA folder, or a DataFrame or mapping of columns.
Source = Brick | Tracks | str | os.PathLike[str] | Any
Changes = Mapping[str, Any] | None


@dataclass(frozen=True)
class Model:
    """Everything that `reconstruct` needs. Saved, it is the folder that `emshower run --model` takes."""

    tracks: TrackModel
    showers: ShowerModel
    config: configuration.Config

    def save(self, folder: str | os.PathLike[str]) -> None:
        tracks, showers = (Path(folder) / name for name in pretrained.FILES)
        sections = {name: self.config[name] for name in pretrained.RECORDED}
        stored.save_track_model(tracks, self.tracks, store.Provenance(sections, self.config["seed"], {}))
        partner = {tracks.name: store.recorded_checksum(tracks)}
        stored.save_shower_model(showers, self.showers, store.Provenance(sections, self.config["seed"], partner))


def load_model(folder: str | os.PathLike[str]) -> Model:
    """The model that `Model.save` or a run wrote."""
    config = configuration.load(pretrained.recorded_settings(Path(folder)))
    tracks, showers = (Path(folder) / name for name in pretrained.FILES)
    return Model(stored.load_track_model(tracks), stored.load_shower_model(showers), config)


def load_tracks(source: Source, config: Changes = None) -> list[Brick]:
    """The bricks in a file, FEDRA folder, DataFrame or mapping of columns, with their truth if it is there."""
    return _bricks([source], configuration.load(config))


def simulate(scenario: str, role: str = "test", config: Changes = None) -> list[Brick]:
    """Labelled bricks of a named scenario. The roles train, validation and test share no library particle."""
    return list(
        simulate_bricks(
            configuration.load({**(config or {}), "simulate.scenario": scenario}), role, f"{scenario}-{role}"
        )
    )


def train(bricks: Iterable[Source], validation: Iterable[Source] = (), config: Changes = None) -> Model:
    """Learn from labelled bricks. Without `validation`, every fifth of `bricks` is held out for it."""
    full = configuration.load(config)
    return _train(_bricks(bricks, full), _bricks(validation, full), full)


def calibrate(brick: Source, config: Changes = None) -> Model:
    """Learn from library showers embedded in an unlabelled brick's own background."""
    full = configuration.load(config)
    settings, response = (
        configuration.typed(Settings, full),
        configuration.typed(Response, full["detector"]["response"]),
    )
    return _train(*calibration_bricks(_stack(_one(brick, full), settings), _library(full), response, settings), full)


def reconstruct(brick: Source, model: Model, origins: Origins | None = None, config: Changes = None) -> Reconstruction:
    """Find the showers of one brick, or follow those that start at `origins`.

    `config` may change only what needs no retraining, such as `score.cut` or `cluster.method`.
    """
    full = model.config
    if config:
        pretrained.refuse_contradictions(full, config, Path("memory"))
        full = configuration.load(configuration.merged(full, config))
    settings = configuration.typed(Settings, full)
    stack, chains, features = _describe(_one(brick, full), settings)
    scores, cores = _cluster(chains, features, model.tracks, settings)
    return find_showers(stack, chains, scores, cores, model.showers, settings, origins)


def evaluate(bricks: Iterable[Source], results: Iterable[Reconstruction], config: Changes = None) -> dict[str, float]:
    """Efficiency, purity and resolution figures over labelled bricks and their reconstructions."""
    labelled = _bricks(bricks, configuration.load(config))
    return figures([tally_brick(_truth(brick), result) for brick, result in zip(labelled, results, strict=True)])


def shower_table(result: Reconstruction) -> "pandas.DataFrame":
    """One row per shower."""
    import pandas

    return pandas.DataFrame(result.showers._asdict())


def _bricks(sources: Iterable[Source], config: configuration.Config) -> list[Brick]:
    if isinstance(sources, Brick | Tracks | str | os.PathLike | Mapping) or hasattr(sources, "columns"):
        sources = [sources]
    reading, limits = configuration.typed(InputSettings, config["input"]), configuration.typed(Settings, config).limits
    bricks = []
    for source in sources:
        if isinstance(source, Brick):
            bricks.append(source)
        elif isinstance(source, str | os.PathLike):
            bricks += read_sample(Path(source), reading, limits).bricks
        else:
            if isinstance(source, Tracks):
                source = {name: column for name, column in source._asdict().items() if column is not None}
            bricks += sample_from(source, reading, limits).bricks
    return bricks


def _one(source: Source, config: configuration.Config) -> Tracks:
    bricks = [source] if isinstance(source, Brick) else _bricks([source], config)
    if len(bricks) != 1:
        raise InputError(f"the input holds {len(bricks)} bricks; take them from load_tracks, and pass one at a time")
    return bricks[0].tracks


def _library(config: configuration.Config) -> Library:
    detector = configuration.typed(Detector, config["detector"])
    path = library_path(detector.library)
    if path.suffix == ".h5":
        return read_library(path, detector.cell)
    from emshower.formats.foreign import read_foreign_library

    return read_foreign_library(path)


def _truth(brick: Brick) -> Truth:
    if brick.truth is None:
        raise InputError("a brick has no truth; give it a `shower` column, or use calibrate for unlabelled bricks")
    return brick.truth


def _stack(tracks: Tracks, settings: Settings) -> Stack:
    stack = stack_films(tracks, settings.films, settings.limits)
    return aligned(stack, measure_alignment(stack, settings.align))


def _describe(tracks: Tracks, settings: Settings) -> tuple[Stack, Chains, Features]:
    stack = _stack(tracks, settings)
    chains = build_chains(find_links(stack, settings.neighbours), settings.chains)
    return stack, chains, track_features(chains)


def _cluster(chains: Chains, features: Features, model: TrackModel, settings: Settings) -> tuple[Scores, Cores]:
    scores = score_tracks(chains, features, model, settings.score)
    return scores, find_cores(chains, scores, settings.cluster, settings.seed)


def _train(bricks: list[Brick], validation: list[Brick], config: configuration.Config) -> Model:
    if not bricks:
        raise InputError("there are no bricks to train on; give at least one")
    settings = configuration.typed(Settings, config)
    parts = [[(_truth(brick), *_describe(brick.tracks, settings)) for brick in part] for part in (bricks, validation)]
    parts = parts if validation else list(hold_out(parts[0]))
    first, second = ([(features, truth) for truth, _, _, features in part] for part in parts)
    tracks = train_tracks(first, second, settings.model, settings.seed)
    learn, check = (
        [
            (stack, chains, *_cluster(chains, features, tracks, settings), truth)
            for truth, stack, chains, features in part
        ]
        for part in parts
    )
    return Model(tracks, train_showers(learn, check, _library(config), settings), config)
