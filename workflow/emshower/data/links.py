"""Base tracks joined across films, and what is derived from them on the way to clusters."""

from typing import NamedTuple

from emshower.data.arrays import F32, I32, Mask
from emshower.data.background import Background, Scan
from emshower.data.stack import BaseTracks, Geometry

CHAIN = 5  # base tracks
PREVIOUS, MIDDLE, NEXT = 1, 2, 3  # columns of `Chains.members`


class Links(NamedTuple):
    """Each base track's best continuation downstream and upstream: a row of `tracks`, or -1."""

    tracks: BaseTracks
    stack_row: I32  # each base track's row in the stack
    next: I32
    previous: I32
    geometry: Geometry
    background: Background  # in `Chains`, without the muons


class LinkedTracks(NamedTuple):
    """Runs of base tracks that chose each other. `number` has an entry per base track, the others one per run."""

    number: I32
    head: I32
    tail: I32
    length: I32
    scatter: F32  # mean over its links
    log_likelihood_ratio: F32  # against chance, summed over its links
    films_upstream: F32  # scanned films in which it could have been seen before it starts
    films_downstream: F32


class Followed(NamedTuple):
    """A beam's muons that were followed through the stack, and so need no links."""

    tracks: BaseTracks  # the stack's
    taken: Mask
    number: int


class Muons(NamedTuple):
    """The base tracks of through-going particles."""

    sample: BaseTracks  # an even one
    stack_row: I32  # of them all, in the stack
    number: int
    share: float  # of all the brick's tracks, with pieces of muons that are not listed here


class Chains(NamedTuple):
    """The candidates: base tracks whose links are unlikely to be chance, and which are not through-going."""

    links: Links
    members: I32  # shape (n, 5): the 5-track chain centred on each track, -1 where it ends early
    linked: LinkedTracks
    muons: Muons
    efficiency: float  # of scanning; NaN if there are too few stiff tracks to tell
    scan: Scan


class Conditions(NamedTuple):
    """What a model must have met in training to suit a brick."""

    pitch: float  # um
    films: int
    area: float  # mm^2
    density: float  # tracks per mm^2 per film
    muons: float  # per mm^2, as seen on one film
    has_chi2: bool


class Features(NamedTuple):
    values: F32  # one row per candidate
    names: list[str]
    row: I32  # each candidate's row in its brick's input order
    conditions: Conditions


class Scores(NamedTuple):
    probability: F32  # per candidate
    chosen: Mask  # stiff, and above the cut: these are clustered
    cut: float


class Cores(NamedTuple):
    label: I32  # per candidate: its cluster, or -1
