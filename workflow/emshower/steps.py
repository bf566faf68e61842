"""The reconstruction: its steps in order, what each needs and makes, and the config sections that it reads.

The Python interface, the rules and the variants all follow this table. A step needs the products that its parameters
name. Each imports its physics itself, so that a job loads, and is rerun for, only the code that it uses.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from emshower import config
from emshower.data.alignment import Alignment
from emshower.data.checks import UNKNOWN_SCALE, agreement
from emshower.data.conditions import span
from emshower.data.errors import InputError
from emshower.data.library import Library, bulk
from emshower.data.links import Chains, Cores, Features, Followed, Links, Scores
from emshower.data.models import Assumption, Identity, Network, ShowerModel, TrackModel
from emshower.data.results import Reconstruction
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND, Brick, Origins, mirrored
from emshower.settings import Settings
from emshower.settings.detector import Detector
from emshower.settings.reading import InputSettings
from emshower.settings.reconstruction import AlignSettings


class Step(NamedTuple):
    function: Callable[..., Any]
    makes: str
    reads: tuple[str, ...]
    needs: tuple[str, ...]
    learns_from: tuple[str, ...]  # products of the bricks in `train` and `validation`


STEPS: dict[str, Step] = {}


def step(makes: str, reads: Iterable[str] = (), learns_from: Iterable[str] = ()) -> Callable[[Any], Any]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        needs = tuple(name for name in inspect.signature(function).parameters if name != "settings")
        STEPS[function.__name__] = Step(function, makes, tuple(reads), needs, tuple(learns_from))
        return function

    return register


class Products(dict[str, Any]):
    """What is known of one brick, or of one training. A product that is missing is made when it is asked for."""

    def __init__(self, settings: Settings, **known: Any) -> None:
        super().__init__(known)
        self.settings = settings

    def __missing__(self, product: str) -> Any:
        step = STEPS[MAKERS[product]]
        # A step cannot use a section that it does not declare, whose change would then rerun nothing.
        hidden = {name: None for name in Settings.__struct_fields__ if name not in step.reads}
        self[product] = step.function(
            msgspec.structs.replace(self.settings, **hidden), *map(self.__getitem__, step.needs)
        )
        return self[product]


@step(makes="stack", reads=["input", "limits", "tiles", "films", "selection"])
def ingest(settings: Settings, brick: Brick) -> Stack:
    from emshower.physics.brick.films import stack_films
    from emshower.physics.brick.plates import film_plates

    beam = -1 if settings.input.beam == "-z" else 1
    stack = stack_films(mirrored(brick.tracks, beam), settings.films, settings.limits)
    stack = stack._replace(beam=beam, detector=brick.detector, cores_only=brick.cores_only)
    if (steepest := settings.selection.max_slope) and steepest < stack.geometry.acceptance:
        stack = stack._replace(geometry=stack.geometry._replace(acceptance=float(steepest)))
    return stack._replace(plate=film_plates(stack, brick.plates)) if brick.plates else stack


@step(makes="alignment", reads=["align"])
def align(settings: Settings, stack: Stack) -> Alignment:
    from emshower.physics.alignment.measuring import measure_alignment

    return measure_alignment(stack, settings.align)


@step(makes="aligned")
def correct(settings: Settings, stack: Stack, alignment: Alignment) -> Stack:
    """This step has no rule: a job repeats it, which is quicker than storing a second stack."""
    from emshower.physics.alignment.moving import aligned

    return aligned(stack, alignment)


@step(makes="beam")
def follow(settings: Settings, aligned: Stack) -> Followed | None:
    from emshower.physics.tracking.beam import follow_beam

    return follow_beam(aligned)


@step(makes="links", reads=["neighbours"])
def neighbours(settings: Settings, aligned: Stack, beam: Followed | None) -> Links:
    from emshower.physics.tracking.links import find_links

    return find_links(aligned, settings.neighbours, beam)


@step(makes="chains", reads=["chains"])
def chains(settings: Settings, links: Links, beam: Followed | None) -> Chains:
    from emshower.physics.brick.direction import BACKWARDS, backwards_significance
    from emshower.physics.tracking.chains import build_chains

    found = build_chains(links, settings.chains, beam)
    if (significance := backwards_significance(found)) > BACKWARDS:
        raise InputError(
            f"it is the wrong way round, as its showers narrow along the beam (by {significance:.0f} standard "
            "deviations); set input.beam=-z if the beam runs towards lower z, or input.beam=+z if towards higher"
        )
    return found


@step(makes="features")
def features(settings: Settings, chains: Chains) -> Features:
    from emshower.physics.tracking.features import track_features

    return track_features(chains)


@step(makes="problems", reads=["films"])
def check(settings: Settings, stack: Stack, alignment: Alignment, chains: Chains) -> list[str]:
    from emshower.physics.brick.verdict import problems_of

    return problems_of(stack, alignment, chains, settings.films.z_scatter)


@step(makes="assumed", reads=["detector", "selection"], learns_from=["stack", "alignment", "chains"])
def identify(settings: Settings, train: list[Products]) -> Assumption:
    """From the brick with most candidates. Where `train` has true energies, the model learns its scale from them."""
    from emshower.physics.calibration.detector import choose_detector
    from emshower.physics.selection.library import selected, tolerance_of
    from emshower.scenarios import shower_library

    brick, choices = max(train, key=lambda brick: len(brick["chains"].links.next)), config.detectors(settings)
    pitches = {name: detector.cell.pitch() for name, detector in choices.items()}

    @functools.cache
    def listed(name: str) -> tuple[Library, float | None]:
        under = bulk(shower_library(choices[name])), choices[name].response, settings.selection
        tolerance = tolerance_of(brick["chains"], *under)
        return selected(*under, tolerance), tolerance

    name, scale = choose_detector(
        brick["stack"],
        None if brick["alignment"].broken.any() else brick["chains"],
        pitches,
        lambda name: listed(name)[0],
    )
    origins = (brick["truth"].origins for brick in train if brick.get("truth"))
    learnt = any(own is not None and np.isfinite(own.energy).any() for own in origins)
    ratio = (scale.ratio if agreement(scale) == "contradicts" else 1.0) if learnt else math.nan
    return Assumption(
        name, pitches[name], len(choices) > 1, ratio, listed(name)[1] if settings.selection.min_segments > 1 else None
    )


@step(makes="detector", reads=["detector"])
def look_up(settings: Settings, assumed: Assumption) -> Detector:
    return config.detector_called(assumed.detector, settings)


@step(makes="library", reads=["selection"])
def open_library(settings: Settings, detector: Detector, assumed: Assumption) -> Library:
    from emshower.physics.selection.library import selected
    from emshower.scenarios import shower_library

    return selected(shower_library(detector), detector.response, settings.selection, assumed.tolerance)


@step(makes="identity")
def open_identity(settings: Settings, detector: Detector) -> Identity:
    from emshower.formats import store

    return store.load(config.library_path(detector, "identity"), "identity", Identity)


@step(makes="network", reads=["refine"])
def open_network(settings: Settings, detector: Detector) -> Network | None:
    from emshower.formats import store

    wanted = settings.refine.kind == "network"
    return store.load(config.library_path(detector, "network"), "network", Network) if wanted else None


@step(makes="examples", reads=["calibrate", "seed"])
def calibrate(
    settings: Settings, aligned: Stack, chains: Chains, detector: Detector, library: Library
) -> tuple[list[Brick], list[Brick]]:
    from emshower.physics.calibration.embedding import calibration_bricks

    return calibration_bricks(aligned, chains, library, detector.response, settings)


@step(makes="track_model", reads=["model", "seed"], learns_from=["chains", "features", "truth"])
def train_tracks(settings: Settings, train: list[Products], validation: list[Products]) -> TrackModel:
    from emshower.physics.learning.folds import track_folds
    from emshower.physics.tracking.scoring import train_tracks

    train, validation = _roles(train, validation)
    folds = [] if validation else track_folds(_take(train, "chains", "truth"))
    learn, check = (_take(bricks, "chains", "features", "truth") for bricks in (train, validation))
    return train_tracks(learn, check, settings.model, settings.seed, folds)


@step(makes="scores", reads=["score"])
def score(settings: Settings, chains: Chains, features: Features, track_model: TrackModel) -> Scores:
    from emshower.physics.tracking.scoring import score_tracks

    return score_tracks(chains, features, track_model, settings.score)


@step(makes="cores", reads=["cluster", "seed"])
def cluster(settings: Settings, chains: Chains, scores: Scores) -> Cores:
    from emshower.physics.tracking.cores import find_cores

    return find_cores(chains, scores, settings.cluster, settings.seed)


@step(
    makes="supplement",
    reads=["input", "limits", "tiles", "films", "selection", "align", "neighbours", "chains", "refine", "seed"],
    learns_from=["aligned", "chains", "truth"],
)
def supplement(
    settings: Settings,
    train: list[Products],
    validation: list[Products],
    detector: Detector,
    library: Library,
    assumed: Assumption,
) -> list[Products]:
    """Further training bricks, as far as their features; none if the labels show the library to be another stack's."""
    from emshower.physics.calibration.supplement import supplement_bricks

    if abs(assumed.learnt_ratio - 1) > 0:
        return []
    labelled = _take([*train, *validation], "aligned", "chains", "truth")
    # These bricks are in micrometres, run along the beam and lie in place, however the user's files do.
    plain = msgspec.structs.replace(settings, input=InputSettings(), align=AlignSettings(enabled=False))
    bricks = supplement_bricks(labelled, library, detector.response, settings)
    made = (Products(plain, brick=brick, truth=brick.truth) for brick in bricks)
    return [Products(plain, **{key: own[key] for key in ("aligned", "chains", "features", "truth")}) for own in made]


@step(
    makes="shower_model",
    reads=["neighbours", "model", "score", "cluster", "refine", "showers", "seed"],
    learns_from=["aligned", "chains", "features", "scores", "cores", "truth"],
)
def train_showers(
    settings: Settings,
    train: list[Products],
    validation: list[Products],
    supplement: list[Products],
    track_model: TrackModel,
    detector: Detector,
    library: Library,
    assumed: Assumption,
    identity: Identity,
    network: Network | None,
) -> ShowerModel:
    """The classifier is too sure of the bricks that it learnt from, so those are scored anew, as if unseen."""
    from emshower.physics.evaluation.validation import validation_of
    from emshower.physics.learning.folds import track_folds
    from emshower.physics.showers.examples import CLUSTERED
    from emshower.physics.showers.training import train_showers
    from emshower.physics.tracking.scoring import scores_from, unseen_odds

    train, validation = _roles(train, validation)
    folds, names = track_folds(_take(train, "chains", "truth")), track_model.forest.names
    odds = unseen_odds(_take(train, "chains", "features", "truth"), folds, names, settings.model, settings.seed)
    for index, brick in enumerate(train):
        scores = scores_from(odds[index], brick["chains"], brick["features"], track_model, settings.score)
        train[index] = Products(
            settings, **{name: brick[name] for name in ("aligned", "chains", "truth")}, scores=scores
        )
    for brick in supplement:  # which the classifier is to score however it differs from the bricks that it knows
        least, most = span([track_model.least, track_model.most, brick["features"].conditions])
        train.append(Products(settings, **brick, track_model=track_model._replace(least=least, most=most)))
    settings = msgspec.structs.replace(settings, detector=detector)
    bricks = _take(train, *CLUSTERED), _take(validation, *CLUSTERED)
    model = train_showers(*bricks, library, assumed, identity, network, settings)
    unseen = (Products(settings, **brick | {"shower_model": model, "origins": None}) for brick in validation)
    return model._replace(validation=validation_of((brick["truth"], brick["found"]) for brick in unseen))


@step(makes="found", reads=["neighbours", "score", "refine", "showers"])
def refine(
    settings: Settings,
    aligned: Stack,
    chains: Chains,
    scores: Scores,
    cores: Cores,
    shower_model: ShowerModel,
    origins: Origins | None,
) -> Reconstruction:
    from emshower.physics.showers.finding import find_showers
    from emshower.physics.showers.origins import check_origins

    if origins is not None:
        check_origins(origins := mirrored(origins, aligned.beam), aligned.geometry)
    return find_showers(aligned, chains, scores, cores, shower_model, settings, origins)


@step(makes="result", reads=["showers", "selection"])
def showers(
    settings: Settings,
    aligned: Stack,
    alignment: Alignment,
    chains: Chains,
    shower_model: ShowerModel,
    problems: list[str],
    found: Reconstruction,
) -> Reconstruction:
    """Withhold the energies that cannot be trusted, add the verdict, and go back to the input's frame."""
    from emshower.physics.brick.verdict import FILMS_FOR_AN_ENERGY, verdict
    from emshower.physics.calibration.detector import detector_problem
    from emshower.physics.compute.kernels import both
    from emshower.physics.selection.library import with_tracker_error
    from emshower.physics.selection.signs import selection_problem
    from emshower.physics.showers.depth_scale import depth_scale

    development, showers = shower_model.profile.development, with_tracker_error(found.showers, settings.selection)
    # Showers that are cut in two seem to develop fast.
    scale, unstated = both(
        lambda: UNKNOWN_SCALE if alignment.broken.any() else depth_scale(aligned, chains, found, development),
        lambda: selection_problem(aligned, chains, found, settings.selection),
    )
    problem, withheld = detector_problem(
        aligned, scale, shower_model.assumed, config.presets(), settings.showers.check_detector
    )
    if unstated:
        # Selected tracks make showers seem to develop otherwise, so the detector cannot be judged by them.
        problem, withheld = (
            (unstated, True) if settings.selection.check else (f"{unstated} {problem}".strip(), withheld)
        )
    known = np.where((showers.tracks == 0) | withheld | (len(aligned.geometry.film_z) < FILMS_FOR_AN_ENERGY), np.nan, 1)
    showers = showers._replace(energy=showers.energy * known, energy_error=showers.energy_error * known)
    problems = [*problems, *filter(None, [problem])]
    if barren := np.count_nonzero(showers.tracks == 0):
        problems.append(
            f"No track follows {barren} of the {len(showers.x)} given origins; check their frame and units."
        )
    return found._replace(showers=mirrored(showers, aligned.beam), verdict=verdict(problems, alignment))


MAKERS = {step.makes: name for name, step in STEPS.items()}
TYPES = {step.makes: inspect.signature(step.function).return_annotation for step in STEPS.values()}


def _roles(train: list[Products], validation: list[Products]) -> tuple[list[Products], list[Products]]:
    """The bricks to learn from and those to validate on, of which there may be none."""
    from emshower.physics.learning.folds import hold_out

    if validation:
        return list(train), validation
    return hold_out(train, [bool((brick["truth"].shower != BACKGROUND).any()) for brick in train])


def _take(bricks: list[Products], *products: str) -> list[Any]:
    return [tuple(brick[product] for product in products) for brick in bricks]


@functools.cache
def upstream(name: str) -> tuple[str, ...]:
    """A step, after every step whose products lead to it."""
    earlier = [MAKERS[product] for product in (*STEPS[name].needs, *STEPS[name].learns_from) if product in MAKERS]
    return tuple(dict.fromkeys([*(each for before in earlier for each in upstream(before)), name]))


def sections(name: str) -> tuple[str, ...]:
    """Every config section that a step's product depends on, from the reading of the tracks on."""
    return tuple(dict.fromkeys(section for each in upstream(name) for section in STEPS[each].reads))
