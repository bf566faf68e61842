"""What to simulate or inject. The config explains each setting."""

from typing import NamedTuple

from emshower.data.arrays import F64, Mask
from emshower.data.library import Response


class Scenario(NamedTuple):
    width: float
    height: float
    films: int
    pitch_spread: float
    showers: int
    extra_showers: int
    min_energy: float
    max_energy: float
    min_tracks: int
    max_tracks: int
    margin: float
    start_depth: float
    fakes: float
    muons: float
    muon_showers: bool
    muon_shower_tracks: int
    lost_films: int
    shift: float
    rotation: float
    slope_offset: float
    chi2: bool
    response: Response


class Films(NamedTuple):
    """The truth about a simulated brick's films: micrometres, radians about the film's centre, and slopes."""

    z: F64
    lost: Mask
    dx: F64
    dy: F64
    rotation: F64
    dtx: F64
    dty: F64


class InjectSettings(NamedTuple):
    showers: int
    spacing: float
    max_copies: int
    margin: float
    start_depth: float
    min_tracks: int
    energy_edges: list[float]
    depth_bins: int
    shuffles: int
