"""Calorimeter hits, and what is made of them. Lengths are in millimetres and energies in GeV."""

from typing import Any, NamedTuple

from emshower.data.arrays import F32, F64, I16, I32, I64


class Hits(NamedTuple):
    """The hits of any number of events, in the input's order. `z` is None where the input gives only layers."""

    event: I64
    x: F64
    y: F64
    z: F64 | None
    energy: F64
    layer: I64 | None


class HitFile(NamedTuple):
    hits: Hits
    particle: I64 | None  # the true one of each hit, if the file tells
    tags: dict[str, Any]  # columns with the file's own names of each hit
    format: str
    notes: list[str]


class Events(NamedTuple):
    """Hits event by event, each event sorted by position so that no result depends on the order of the rows."""

    number: I64  # of each event
    offsets: I64  # event k holds the hits from offsets[k] to offsets[k + 1]
    row: I64  # each hit's row in the input
    position: F64  # one row of x, y, z per hit
    energy: F64
    layer: I64  # -1 where unknown
    size: F64  # the longest edge of each hit's cell

    def span(self, event: int) -> slice:
        return slice(int(self.offsets[event]), int(self.offsets[event + 1]))


class Tree(NamedTuple):
    """The branches of a minimal spanning forest, shortest first: the two points of each, and its length."""

    a: I32
    b: I32
    length: F64


class Trees(NamedTuple):
    """Every event's tree. `a` and `b` count hits from the start of their event in `Events`."""

    offsets: I64  # event k holds the branches from offsets[k] to offsets[k + 1]
    a: I32
    b: I32
    length: F64
    reach: float  # longer branches are left out
    cell: float  # the length of one cell under the metric

    def of(self, event: int) -> Tree:
        span = slice(int(self.offsets[event]), int(self.offsets[event + 1]))
        return Tree(self.a[span], self.b[span], self.length[span])


class Clusters(NamedTuple):
    """One row per cluster, event by event, the most energetic first."""

    event: I64
    cluster: I32  # its number within the event
    energy: F64
    hits: I32
    x: F64  # the energy-weighted centroid
    y: F64
    z: F64
    axis_x: F64  # the principal axis, a unit vector; NaN if the cluster is a point
    axis_y: F64
    axis_z: F64


class Quality(NamedTuple):
    """Means over particles, by energy, for the cluster that holds most of each."""

    particles: int
    efficiency: float
    purity: float
    f1: float
    f1_error: float


class Clustering(NamedTuple):
    """The result. Each hit's numbers are in the input's order, and count from 0 within its event."""

    event: I64
    cluster: I32
    precluster: I32  # the plain cut of the tree
    clusters: Clusters
    bound: float
    flight: F64  # the direction that particles were taken to fly in; zero for outwards from the origin


class Joiner(NamedTuple):
    """A small neural network that gives the log-odds that two groups of hits come from one particle."""

    features: str  # the names of its inputs, in order
    weights: list[F32]
    biases: list[F32]


class ShowerLibrary(NamedTuple):
    """Single particles that enter a calorimeter at the origin. Particle k has the hits offsets[k] to offsets[k + 1]."""

    layer_z: F64
    layer_cell: F64
    pdg: I32
    particle_energy: F32
    offsets: I64
    layer: I16
    column: I16  # a hit's x is (column + 0.5) cells
    row: I16
    energy: F32
