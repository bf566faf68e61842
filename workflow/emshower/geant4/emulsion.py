"""The base tracks that single particles leave in a stack of absorber plates and films."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import geant4_pybind as g4
import numpy as np

from emshower.data.arrays import F64
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.geant4.driver import Shot, Simulator, Slab, particle_rng
from emshower.settings.detector import Detector, Spectrum

MM = 1000.0  # micrometres
PRIMARY = 1  # Geant4's number for the fired particle
HALF_WIDTH = 1000.0  # mm; wide enough that nothing leaks sideways before `simulate` cuts out a brick
_PRIMARY_COLUMNS = ("energy", "depth", "primary_tx", "primary_ty")
DRAWS = 4096  # candidates for a value that must lie between limits


class _Entry(NamedTuple):
    """One particle of the library. `rows` has the columns track, layer, x, y, tx and ty."""

    rows: F64
    pdg: int
    energy: float
    depth: float
    primary_tx: float
    primary_ty: float


def _slabs(exposure: Detector) -> Iterator[Slab]:
    """The middle of film 0's base lies at z = 0."""
    cell = exposure.cell
    for film in range(exposure.films):
        front = film * cell.pitch() - cell.film_thickness() / 2 - cell.absorber.thickness
        for name in ("absorber", "emulsion", "base", "emulsion"):
            layer = getattr(cell, name)
            yield Slab(layer.material, layer.density, front / MM, layer.thickness / MM, sensitive=name == "base")
            front += layer.thickness


class _Recorder:
    """Collects one event's base tracks and, if asked, which of the primary's interactions each descends from."""

    def __init__(self, exposure: Detector) -> None:
        self.pitch, self.max_slope = exposure.cell.pitch(), exposure.max_track_slope
        self.min_energy = exposure.min_track_energy * g4.GeV
        self.clear()

    def clear(self) -> None:
        self.rows: list[tuple[float, ...]] = []
        self.vertex: dict[int, float] = {}  # of each track: the z at which its ancestor left the primary
        self.daughters: dict[float, list[tuple[float, ...]]] = defaultdict(list)

    def on_step(self, step: Any) -> None:
        point = step.GetPreStepPoint()
        if not point.GetCharge() or point.GetStepStatus() != g4.fGeomBoundary:
            return
        heading = point.GetMomentumDirection()
        if point.GetKineticEnergy() < self.min_energy or heading.perp() >= self.max_slope * heading.z:
            return
        at, tx, ty = point.GetPosition(), heading.x / heading.z, heading.y / heading.z
        layer = round(at.z * MM / self.pitch)
        dz = layer * self.pitch - at.z * MM
        self.rows.append((step.GetTrack().GetTrackID(), layer, at.x * MM + tx * dz, at.y * MM + ty * dz, tx, ty))

    def on_track(self, track: Any) -> None:
        parent = track.GetParentID()
        if parent == PRIMARY:
            z, heading = track.GetPosition().z * MM, track.GetMomentumDirection()
            self.vertex[track.GetTrackID()] = z
            self.daughters[z].append((track.GetKineticEnergy() / g4.GeV, heading.x, heading.y, heading.z))
        elif parent:
            self.vertex[track.GetTrackID()] = self.vertex[parent]

    def tracks(self) -> F64:
        """The event's rows, particle by particle, so that the primary's come first."""
        return np.array(sorted(self.rows)).reshape(-1, 6)


def _first_allowed(values: Any, allowed: Any, what: str) -> Any:
    if not allowed.any():
        raise InputError(f"the detector's limits on a particle's {what} leave almost nothing to draw: widen them")
    return values[allowed.argmax()]


def _draw(spectrum: Spectrum, rng: np.random.Generator) -> tuple[float, float, float]:
    """An energy and two slopes."""
    energy = spectrum.median_energy * np.exp(rng.normal(0, spectrum.energy_spread, DRAWS))
    slope = rng.normal(0, spectrum.slope_spread, (DRAWS, 2)) * (2 if rng.random() < spectrum.wide_share else 1)
    tx, ty = _first_allowed(slope, np.hypot(*slope.T) <= spectrum.max_slope, "slope")
    return _first_allowed(energy, (energy >= spectrum.min_energy) & (energy <= spectrum.max_energy), "energy"), tx, ty


def _split_showers(muon: _Entry, recorder: _Recorder, min_energy: float) -> list[_Entry]:
    """The muon with its soft secondaries, then an entry for each interaction that gave away `min_energy` or more."""
    vertex = np.array([recorder.vertex.get(int(track), np.nan) for track, *_ in muon.rows])
    soft, showers = np.ones(len(vertex), bool), []
    for z, daughters in sorted(recorder.daughters.items()):
        energy, heading = np.array(daughters)[:, 0], np.array(daughters)[:, 1:]
        if energy.sum() >= min_energy and (vertex == z).any():
            px, py, pz = energy @ heading
            showers.append(_Entry(muon.rows[vertex == z], 0, energy.sum(), -z, px / pz, py / pz))
            soft &= vertex != z
    return [muon._replace(rows=muon.rows[soft]), *showers]


def _assemble(entries: list[_Entry], exposure: Detector) -> Library:
    _, layer, x, y, tx, ty = np.concatenate([np.empty((0, 6)), *(entry.rows for entry in entries)]).T
    floats = {name: [getattr(entry, name) for entry in entries] for name in _PRIMARY_COLUMNS}
    columns = {name: np.array(values, np.float32) for name, values in dict(floats, x=x, y=y, tx=tx, ty=ty).items()}
    offsets = np.cumsum([0, *(len(entry.rows) for entry in entries)])
    pdg = np.array([entry.pdg for entry in entries], np.int32)
    return Library(exposure.cell.pitch(), exposure.films, offsets, layer.astype(np.int16), pdg=pdg, **columns)


def simulate_particles(exposure: Detector, kind: str, indices: Iterable[int], seed: int) -> Library:
    """Fire the particles `indices` of the detector's "showers" or "muons", and keep those that leave a track.

    A shower starts anywhere in the first absorber plate, and a muon at its front. Each shower that a muon starts
    follows it as an entry of its own, with particle code 0, in the muon's frame.
    """
    muons, cell = kind == "muons", exposure.cell
    spectrum = exposure.muons if muons else exposure.showers
    recorder = _Recorder(exposure)
    # A particle below the threshold cannot make one above it, so stopping it loses no base track.
    simulator = Simulator(
        list(_slabs(exposure)), HALF_WIDTH, 0.9 * exposure.min_track_energy, recorder.on_step,
        recorder.on_track if muons else None,
    )  # fmt: skip
    entries = []
    for index in indices:
        rng = particle_rng(seed, index)
        energy, tx, ty = _draw(spectrum, rng)
        depth = cell.film_thickness() / 2 + cell.absorber.thickness * (1 if muons else rng.random())
        particle = spectrum.particles[index % len(spectrum.particles)]
        recorder.clear()
        pdg = simulator.fire(Shot(particle, energy, (0, 0, -depth / MM), (tx, ty, 1)), rng)
        entry = _Entry(recorder.tracks(), pdg, energy, depth, tx, ty)
        if len(entry.rows):
            entries += _split_showers(entry, recorder, exposure.showers.min_energy) if muons else [entry]
    return _assemble(entries, exposure)
