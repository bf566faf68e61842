"""Trained models, as plain arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F32, F64, I64
from emshower.data.links import Conditions


class Forest(NamedTuple):
    """Full binary trees, one per row, with nodes in heap order from 1. Leaves plus a linear term give a log-odds."""

    feature: NDArray[np.uint32]
    threshold: F32  # a value below it goes left
    leaf: F32
    linear: F32  # a weight per feature
    names: list[str]
    importance: F64  # each feature's share of the gain
    booster: NDArray[np.uint8]  # the same trees as XGBoost saves them (UBJSON); empty if there was one class to learn


class Curves(NamedTuple):
    """A network's mean loss as it was trained. Step 0 has the weights that it started from."""

    step: I64
    training: F64  # over the steps since the last entry; NaN at step 0
    validation: F64
    kept: int  # the step whose weights were kept


class Network(NamedTuple):
    """The weights of one of the functions in physics/learning/networks.py."""

    weights: dict[str, F32]
    names: list[str]  # of its features
    centre: F32  # each feature is taken less this,
    spread: F32  # and over this
    curves: list[Curves]  # of its first training, and then of each adaptation


class Calibration(NamedTuple):
    """The probability is the logistic function of `slope` x log-odds + `offset`."""

    slope: float
    offset: float


class TrackModel(NamedTuple):
    forest: Forest
    calibration: Calibration
    cut: float  # on the probability, chosen on validation bricks
    least: Conditions  # among the training bricks
    most: Conditions
    network: Network | None = None  # the recurrent one, which corrects a forest of a single leaf


class Development(NamedTuple):
    """The library's mean shower near its axis, were there `ratio` times as many radiation lengths per film."""

    ratio: F64  # empty in a model that was stored without this table
    tracks: F32  # per film: by ratio, energy and films since the start
    log_lever: F32  # likewise, the mean logarithm of their distance from the axis (pitches) over their angle to it


class Form(NamedTuple):
    """The numbers of the mean shower's closed form, in physics/showers/halo.py. Lengths are in pitches."""

    root: float  # the halo's width is root x sqrt(depth) + linear x depth
    linear: float
    outward: float  # a track's slope away from the axis, per unit of its distance over the width
    core: float  # the density falls as axis distance^-3 between core and edge, and as ^-7 beyond
    core_growth: float  # each is given at the maximum, and grows with this power of the depth
    edge: float
    edge_growth: float
    spill: float  # the scale of the tracks' distance from the axis along x, over width x edge
    floor: float  # a film's share of the tracks is this, plus a gamma distribution
    height: float  # of that distribution
    peak: float  # the depth of its maximum
    power: float  # of the depth, with which it rises


class Shape(NamedTuple):
    """The library's mean shower at right angles to the films, by size."""

    size: F64  # tracks, ascending
    forms: F64  # a row with the fields of `Form` for each
    reference: Form  # one that does not grow with depth, for the steps that come before a start or size is known


class Counts(NamedTuple):
    """The tracks of the library's mean shower, or of its core, and what they tell."""

    tracks: F64  # by ring of angle to the axis, energy and films since the start
    variance: F64  # by energy and films: of an energy measured up to there, relative
    leakage: F64  # weights of a shower's shape in log(energy)


class Profile(NamedTuple):
    """The library's energy scale."""

    angle: F64  # where each ring ends
    energy: F64  # GeV
    whole: Counts
    core: Counts
    core_radius: float  # an axis distance
    core_hole: float  # tracks at a smaller angle to the axis are not counted in the core
    efficiency: float  # of the training bricks; assumed for a brick with too few tracks to measure its own
    efficiency_loss: float  # per unit slope
    development: Development


class EnergyModel(NamedTuple):
    """A linear correction to the logarithm of the library's estimate, and the variance that remains."""

    low: F64  # each term is clipped to the range seen in training
    high: F64
    weights: F64
    offset: float
    core_offset: float  # the whole correction to the estimate from the core
    variance: F64  # factors of the library's variance, of 1 / tracks, and of 1
    usual: float = 1.0  # GeV: the geometric mean of the training showers
    sizes: F64 = np.zeros(2)  # their least and greatest log(energy / usual), beyond which the pull grows no further
    shift: F64 = np.zeros(3)  # the bias at `usual`, as weights of 1, the library's variance and the core's share
    pull: F64 = np.zeros(3)  # the same for its fall with log(energy)


class TubeScale(NamedTuple):
    """The library's energy scale for dense cores, on the energies of `Profile`."""

    counts: Counts
    offset: float  # to log(energy), from the training showers


class Assumption(NamedTuple):
    """The detector that a model's energies rest on."""

    detector: str
    pitch: float  # the detector's, um
    guessed: bool  # chosen among the presets, not named by the user
    learnt_ratio: float  # radiation lengths per film over the library's, if the energies were learnt from true ones
    tolerance: float | None = None  # of the tracker that selected the file's tracks, if one did


class CoreModel(NamedTuple):
    start: Forest  # that a guess is the best of its dense core
    own: Forest  # that the core is a shower of its own, and no part of another


class CauseModel(NamedTuple):
    """Each of the last three decides among what those before it have left."""

    cascade: Forest  # against hadrons' tracks
    incoming: Forest
    muon: Forest
    hadron: Forest
    electron: Forest  # against a photon


class Identity(NamedTuple):
    """The classifiers that judge a shower's start. They are trained once, on simulated whole events."""

    cores: CoreModel
    causes: CauseModel


class Validation(NamedTuple):
    """How the whole reconstruction did on the validation bricks, as physics/evaluation/figures.py gives it."""

    figures: dict[str, float]
    curves: dict[str, dict[str, F64]]


class ShowerModel(NamedTuple):
    seeds: Forest
    pairs: Forest
    calibration: Calibration  # of a track's summed pair probabilities
    leftover: float  # the share of the track classifier's probability that holds far from every shower
    confidence: Forest
    electron: Forest  # one track against a pair, as this scanning sees them
    shape: Shape
    profile: Profile
    energy: EnergyModel
    core_energy: EnergyModel  # for bare clusters, with refinement off
    tube: TubeScale
    energy_source: str  # "training" or, where the training data holds no energies, "library"
    assumed: Assumption
    identity: Identity
    network: Network | None = None  # corrects `pairs`
    validation: Validation | None = None  # None where no brick could be held out


class Trained(NamedTuple):
    tracks: TrackModel
    showers: ShowerModel
