"""The steps of the reconstruction."""

from typing import Annotated, Literal

from msgspec import Meta

from emshower.settings.types import GEV, RAD, SLOPE, UM, Auto, Count, CountOrZero, NotNegative, Positive, Section, Share

Chance = Annotated[float, Meta(gt=0, le=5)]
Trees = Annotated[int, Meta(ge=2, le=2000)]
Depth = Annotated[int, Meta(ge=1, le=12)]


class FilmSettings(Section):
    """Finding the films from z."""

    z_scatter: Annotated[float, Meta(ge=10), UM] = 150
    "How far a base track's z may lie from its film's. Keep it below half the pitch."


class AlignSettings(Section):
    """Plate-to-plate alignment from stiff tracks."""

    enabled: bool = True
    "Measure the films' residuals, and correct them if that links more tracks."
    max_shift: Annotated[float, Meta(gt=20, le=5000), UM] = 3000
    "Largest offset between neighbouring films that is searched for."
    max_rotation: Annotated[float, Meta(ge=0, le=0.05), RAD] = 0.03
    "Largest rotation between neighbouring films that is searched for."
    max_kink: Annotated[Positive, SLOPE] = 0.025
    "Largest change of slope of a track that aligns two films."
    min_matches: Annotated[int, Meta(ge=5)] = 12
    "Stiff tracks needed to align two films."
    shift_tolerance: Annotated[NotNegative, UM] = 1.5
    "A brick whose films all agree within this, and within `slope_tolerance`, is left as it is."
    slope_tolerance: Annotated[NotNegative, SLOPE] = 0.001
    "The same for slope offsets."


class NeighbourSettings(Section):
    """Linking base tracks across films."""

    max_gap: Annotated[int, Meta(ge=1, le=8)] = 3
    "Films from a base track to its continuation; 3 bridges two missed base tracks or lost films."
    max_scatter: Annotated[float, Meta(gt=0, le=2), SLOPE] = 0.45
    "Widest link, in scatter: about 12 MeV over the momentum, in lead."
    chance: Chance = 0.02
    "Chance links allowed per base track and film. It narrows the search in a dense brick."


class ChainSettings(Section):
    """Choosing candidates and muons."""

    min_evidence: Annotated[float, Meta(gt=-100)] = 6
    "Log-likelihood ratio against chance that a linked track needs for the classifier to see it."
    muon_films: Annotated[int, Meta(ge=5)] = 35
    "A stiff track that enters from outside is a muon if it leaves again or is seen in this many films."
    muon_scatter: Annotated[Positive, SLOPE] = 0.03
    "Largest mean scatter of a muon's links."


class ModelSettings(Section):
    """The track classifier."""

    kind: Literal["xgboost", "random_forest", "recurrent"] = "xgboost"
    "Boosted trees, a random forest, or a recurrent network over each base track's chain."
    trees: Trees = 60
    "Number of trees."
    depth: Depth = 6
    "Depth of each tree. A random forest's are 4 deeper, up to 12."
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.2
    "Of the boosting."
    width: Annotated[int, Meta(ge=2, le=256)] = 16
    "Numbers in the recurrent network's state."
    steps: Count = 400
    "The most steps of its training."


class ScoreSettings(Section):
    """Choosing the base tracks to cluster."""

    cut: Share | Auto = "auto"
    "Smallest probability of a clustered base track; `auto` takes the cut chosen on the validation bricks."
    field: bool = False
    "Make linked base tracks agree on their labels, with a conditional random field."
    coupling: NotNegative = 1
    "The field's gain in log-probability for two linked base tracks that agree."
    max_scatter: Annotated[Positive, SLOPE] = 0.08
    "Only base tracks with a link of at most this scatter are clustered."


class ClusterSettings(Section):
    """Clustering the chosen base tracks into cores."""

    method: Literal["dbscan", "mst", "kmeans"] = "dbscan"
    "DBSCAN, the minimal spanning tree cut at `radius`, or k-means."
    metric: Literal["direction", "euclidean"] = "direction"
    "`direction` compares slopes, and positions projected along them; `euclidean` compares positions only."
    radius: Annotated[Positive, UM] = 200
    "Proximity bound."
    min_tracks: Count = 4
    "Smallest cluster, and DBSCAN's neighbours of a core point."
    angle_scale: Annotated[NotNegative, UM] = 4000
    "Distance per unit difference in slope."
    depth_scale: Positive = 0.04
    "Distance per unit length along z."
    k: Count | Auto = "auto"
    "Clusters for k-means; `auto` takes as many as DBSCAN finds."


class RefineSettings(Section):
    """Growing cores into whole showers."""

    enabled: bool = True
    "If false, the bare clusters are reported as showers."
    kind: Literal["network", "trees"] = "network"
    "What assigns base tracks to showers: trees with a message-passing network on top, or the trees alone."
    adapt_steps: CountOrZero = 100
    "The most steps in which training adapts the network; 0 keeps its weights."
    fewest_showers: CountOrZero = 24
    "With fewer labelled showers, library showers in a training brick's background bring them to twice this number."
    chance: Chance = 0.5
    "Chance links allowed per base track and film, near a shower."
    min_odds: Annotated[float, Meta(gt=0, le=1)] = 0.01
    "A base track is weighed for a shower if that shower's expected density there is this many times the background's."
    reach: Annotated[float, Meta(ge=0, le=1.6)] = 0.6
    "A track is also weighed if its scaled distance to the axis, about its angle to it, is below this; not amid many."
    trees: Trees = 60
    "Trees of the model that assigns base tracks to showers."
    depth: Depth = 5
    "Their depth."


class ShowerSettings(Section):
    """What is reported."""

    min_confidence: Share = 0.5
    "Smallest confidence of a reported shower."
    min_probability: Share | Auto = "auto"
    "Smallest probability of a shower's base track; `auto` sets it for each shower, from its expected purity."
    min_share: Share = 0.55
    "A base track in several halos goes to the likeliest only if that has this share of its probability."
    min_tracks: Count = 8
    "Fewest base tracks of a reported shower."
    knock_on_tracks: CountOrZero = 15
    "The same for one that a muon started. A knock-on electron too soft to shower leaves fewer; 1 GeV leaves 45."
    check_detector: bool = True
    "Give energies of NaN where the data contradict the detector, or fit no preset. The verdict says so either way."
    containment: Share = 0.9
    "A shower is `contained` if this share of its base tracks is expected inside the scanned volume."


class EnergySettings(Section):
    """The energy scale, from a test beam. A model does not keep these keys, and a change of them trains nothing."""

    beam: Annotated[Positive, GEV] | None = None
    "The known energy of a beam of electrons. The summary then gives the `scale` that puts the spectrum's peak there."
    scale: Annotated[float, Meta(ge=0.1, le=10)] = 1
    "A factor on every reported energy and its error."


class CalibrateSettings(Section):
    """Self-calibration, used when there is neither `--train` nor `--model`."""

    sample: str | None = None
    "The sample whose background is used; null takes the first readable one."
    showers: Annotated[int, Meta(ge=8)] = 400
    "Library showers to embed. A dense brick gets fewer, within `max_tracks`."
    max_tracks: Annotated[int, Meta(ge=10_000)] = 12_000_000
    "Background base tracks in all the training and validation bricks together."
    core_only: Share = 0.15
    "Share of the embedded showers that keep only their core, as in scans that follow a shower within a cone."
