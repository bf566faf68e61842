"""The config's reconstruction sections, typed. Their meanings, units and defaults are in the config alone."""

from typing import NamedTuple


class LimitSettings(NamedTuple):
    rows: int
    films: int
    local_density: float


class FilmSettings(NamedTuple):
    z_scatter: float


class AlignSettings(NamedTuple):
    enabled: bool
    max_shift: float
    max_rotation: float
    max_kink: float
    min_matches: int
    shift_tolerance: float
    slope_tolerance: float


class NeighbourSettings(NamedTuple):
    max_gap: int
    max_scatter: float
    chance: float


class ChainSettings(NamedTuple):
    min_evidence: float
    muon_films: int
    muon_scatter: float


class ModelSettings(NamedTuple):
    kind: str
    trees: int
    depth: int
    learning_rate: float


class ScoreSettings(NamedTuple):
    cut: float | str
    field: bool
    coupling: float
    max_scatter: float


class ClusterSettings(NamedTuple):
    method: str
    metric: str
    radius: float
    min_tracks: int
    angle_scale: float
    depth_scale: float
    k: int | str


class RefineSettings(NamedTuple):
    enabled: bool
    chance: float
    min_odds: float
    reach: float
    trees: int
    depth: int


class ShowerSettings(NamedTuple):
    min_confidence: float
    min_probability: float | str
    min_share: float
    min_tracks: int
    knock_on_tracks: int
    containment: float


class CalibrateSettings(NamedTuple):
    sample: str | None
    showers: int
    max_tracks: int
    core_only: float


class Settings(NamedTuple):
    """Each field is the config key of the same name."""

    seed: int
    limits: LimitSettings
    films: FilmSettings
    align: AlignSettings
    neighbours: NeighbourSettings
    chains: ChainSettings
    model: ModelSettings
    score: ScoreSettings
    cluster: ClusterSettings
    refine: RefineSettings
    showers: ShowerSettings
    calibrate: CalibrateSettings
