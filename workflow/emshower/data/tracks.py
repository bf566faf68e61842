"""Base tracks as users hold them: in the input's frame and row order. Micrometres, slopes and GeV."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Ints, Mask

Table = TypeVar("Table")
Plates = dict[int, float]  # the z of each of the input's plate numbers

BACKGROUND = -1
UNNAMED = -2  # a shower track whose shower the file does not name
ELECTRON, MUON, PHOTON = 11, 13, 22  # PDG codes
HADRON = 211  # the pion's code stands for any hadron, as the cause of a cascade
NU_E, NU_MU, NEUTRAL_CURRENT = 12, 14, 23  # kinds of neutrino event; the last is the Z boson's code
NEUTRINO_KINDS = {"nu_e": NU_E, "nu_mu": NU_MU, "nu_nc": NEUTRAL_CURRENT}
COORDINATES = ("x", "y", "z", "tx", "ty")


class Tracks(NamedTuple):
    x: F32
    y: F32
    z: F32
    tx: F32
    ty: F32
    chi2: F32 | None = None


def coordinates(table: Any) -> list[Any]:
    """The COORDINATES of tracks, origins or showers."""
    return [getattr(table, name) for name in COORDINATES]


class Origins(NamedTuple):
    """Where showers start. An unknown energy is NaN, an unknown particle code 0.

    The code is the cause: an electron's own; PHOTON if one was fired or came from decays alone; MUON for all that a
    muon made; HADRON for all that came of a hadron's collision.
    """

    x: F64
    y: F64
    z: F64
    tx: F64
    ty: F64
    energy: F64
    pdg: I32


def unknown_origins(count: int) -> Origins:
    unknown = np.full(count, np.nan)
    return Origins(unknown, unknown, unknown, unknown, unknown, unknown, np.zeros(count, np.int32))


class Scope(NamedTuple):
    """What the figures of merit for whole events need to know of a brick."""

    least_energy: float = 0.0  # of the electrons that count
    area: float = 0.0  # mm^2
    pitch: float = 0.0


class Events(NamedTuple):
    """The truth of whole events. Muons and fakes belong to none, which is BACKGROUND."""

    of_track: I32  # each track's event
    of_origin: I32  # this and the next two have a row for each origin
    vertex_tracks: I32  # other charged particles that leave its start and make a base track
    incoming: Mask  # it lies before the first film or outside the area
    kind: I32  # this and the rest have a row for each event: a particle's or a neutrino's code, or NEUTRAL_CURRENT
    energy: F64
    x: F64  # the vertex, or where the particle was fired
    y: F64
    z: F64
    scope: Scope = Scope()


ORIGIN_COLUMNS, EVENT_COLUMNS = Events._fields[1:4], Events._fields[4:-1]


class Truth(NamedTuple):
    """Each track's shower (a row of `origins`, counted from 0 in each brick), BACKGROUND or UNNAMED."""

    shower: I32
    origins: Origins | None = None
    events: Events | None = None


def mirrored(table: Table, beam: int) -> Table:
    """Tracks, origins or showers with z reversed if `beam` is -1: from the input's frame to the beam's, or back."""
    old: Any = table
    return table if beam > 0 else old._replace(z=-old.z, tx=-old.tx, ty=-old.ty)


class Brick(NamedTuple):
    """`rows` gives each track's row in its file; None means that the tracks are the whole file, in order."""

    tracks: Tracks
    truth: Truth | None = None
    number: int = 0
    rows: I64 | None = None
    detector: str = ""  # the preset that the file's format belongs to, if any
    plates: Plates | None = None
    cores_only: bool = False  # its format lists nothing else of a shower

    def __repr__(self) -> str:
        truth = f"{np.count_nonzero(self.truth.shower != BACKGROUND):,} in true showers" if self.truth else "no truth"
        return f"Brick {self.number}: {len(self.tracks.x):,} base tracks, {truth}"


class Sample(NamedTuple):
    """One input file or folder. Rows that a quality cut removed count in `rows` but belong to no brick."""

    bricks: list[Brick]
    rows: int
    format: str
    notes: list[str]
    tags: dict[str, Any] | None = None  # if asked for: columns with the input's own names of each row


def take_rows(tracks: Tracks, index: Ints | Mask | slice) -> Tracks:
    return Tracks._make(None if column is None else column[index] for column in tracks)
