"""A reconstruction compared with the truth, in a form small enough to store and to pool over bricks."""

from typing import NamedTuple

from emshower.data.arrays import F32, F64, I32, I64, Mask

# The first four are those of arXiv:2104.02040. An unseen shower left no track, and enters no figure.
VERDICTS = ("recovered", "stuck", "broken", "lost", "unseen")
RECOVERED, STUCK, BROKEN, LOST, UNSEEN = range(5)
ONE_SIGMA = (15.87, 50, 84.13)  # percentiles
CALIBRATION_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1)  # of the score


class Levels(NamedTuple):
    """Distinct scores, ascending, and the number of tracks that have each."""

    score: F32
    tracks: I64


class Matches(NamedTuple):
    """One row for each true shower. What is unknown, or was not reconstructed, is NaN."""

    tracks: I64
    energy: F64
    pdg: I32
    depth: F64  # of the true start behind the first film, um
    verdict: I32  # a place in VERDICTS
    found: Mask  # its best cluster is at least half complete and half pure
    cluster: I32  # the reconstructed shower that holds most of its tracks, or -1
    completeness: F64
    purity: F64
    dx: F64  # reconstructed minus true
    dy: F64
    dz: F64
    dtx: F64
    dty: F64
    fitted_energy: F64
    energy_error: F64
    electron_probability: F64


class Electrons(NamedTuple):
    """One row for each true electron that counts."""

    energy: F64
    depth: F64  # of its start behind the first film, um
    located: Mask
    score: F64  # the `electron_probability` of the shower that locates it; 0 if that is no candidate, or there is none
    fitted_energy: F64


class EventTally(NamedTuple):
    electrons: Electrons
    others: F64  # for each event with no primary electron, the highest score among its showers
    false: F64  # the scores of the candidates that belong to no event
    muon_showers: Mask  # for each large one, whether a shower was found on its line
    area: float  # mm^2


class Tally(NamedTuple):
    signal: Levels
    background: Levels
    assigned: int  # tracks given to any shower
    assigned_signal: int
    clusters: int  # reconstructed showers that hold a track
    false_clusters: int  # those that are mostly background, unless they are called a muon's
    judged_clusters: int  # without those muons', and those that are mostly tracks of unnamed showers
    genuine_clusters: int  # those that are some true shower's best
    fowlkes_mallows: float  # NaN without named showers
    matches: Matches
    events: EventTally | None = None
    muon_clusters: int = 0  # mostly background and called a muon's, so not among the false ones
