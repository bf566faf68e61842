"""The base tracks that particles and neutrino events leave in a stack of absorber plates and films."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, I64, Ints
from emshower.data.library import ENTRY_COLUMNS, Interactions, Library
from emshower.geant4.ancestry import find_cascades
from emshower.geant4.driver import Simulator, Slab
from emshower.geant4.rows import SHOT, Event, Rows
from emshower.geant4.spectra import draw, next_seed, particle_rng
from emshower.settings.detector import Detector

MM = 1000.0  # micrometres
HALF_WIDTH = 1000.0  # mm; wide enough that nothing leaks sideways before `simulate` cuts out a brick


class _Entry(NamedTuple):
    """One entry of the library. `rows` has the columns layer, x, y, tx and ty."""

    rows: F64
    pdg: int
    energy: float
    depth: float
    primary_tx: float
    primary_ty: float
    weight: float = 1
    follows: bool = False
    start_x: float = 0
    start_y: float = 0
    vertex_tracks: int = 0


class _Stack:
    """The detector's cell, repeated. The middle of film 0's base lies at z = 0."""

    def __init__(self, detector: Detector, films: int, *, ancestry: bool = True) -> None:
        self.detector, self.films = detector, films
        # A particle below the threshold cannot make one above it, so stopping it loses no base track.
        stop_below = 0.9 * detector.min_track_energy
        self.simulator = Simulator(list(self._slabs()), HALF_WIDTH, stop_below, deposits=False, ancestry=ancestry)

    def _slabs(self) -> Iterator[Slab]:
        cell = self.detector.cell
        for film in range(self.films):
            front = film * cell.pitch() - self.depth(1)
            for name in ("absorber", "emulsion", "base", "emulsion"):
                layer = getattr(cell, name)
                yield Slab(layer.material, layer.density, front / MM, layer.thickness / MM, sensitive=name == "base")
                front += layer.thickness

    def depth(self, share: float) -> float:
        """How far upstream of z = 0 a point lies that has this share of the first absorber behind it."""
        return self.detector.cell.film_thickness() / 2 + self.detector.cell.absorber.thickness * share

    def base_tracks(self, event: Event) -> tuple[F64, I64]:
        """The rows of an entry, particle by particle, and the particle that made each."""
        hits, pitch = event.hits, self.detector.cell.pitch()
        px, py, pz = hits["direction"].T
        seen = hits["energy"] >= self.detector.min_track_energy
        hits = hits[seen & (np.hypot(px, py) < self.detector.max_track_slope * pz)]
        hits = hits[np.lexsort((hits["slab"], hits["particle"]))]
        (x, y, z), (tx, ty) = hits["at"].T * MM, hits["direction"].T[:2] / hits["direction"][:, 2]
        layer = np.rint(z / pitch)
        dz = layer * pitch - z
        return np.column_stack([layer, x + tx * dz, y + ty * dz, tx, ty]), hits["particle"].astype(np.int64)

    def split(self, head: _Entry, event: Event, mothers: Ints) -> list[_Entry]:
        """`head` with the tracks that belong to no cascade, then an entry for each cascade."""
        rows, particle = self.base_tracks(event)
        if not len(rows):
            return []
        z, least = rows[:, 0] * self.detector.cell.pitch() / MM, self.detector.showers.min_energy
        cascades, owner = find_cascades(event.particles, particle, z, mothers, least)
        entries = [head._replace(rows=rows[owner < 0])]
        for number, (cause, energy, start, tx, ty, others) in enumerate(cascades):
            x, y, z = start * MM
            entries.append(_Entry(rows[owner == number], cause, energy, -z, tx, ty, head.weight, True, x, y, others))
        return entries

    def library(self, entries: list[_Entry]) -> Library:
        layer, *floats = np.concatenate([np.empty((0, 5)), *(entry.rows for entry in entries)]).T
        x, y, tx, ty = (column.astype(np.float32) for column in floats)
        columns = {name: np.array([getattr(e, name) for e in entries], kind) for name, kind in ENTRY_COLUMNS.items()}
        offsets = np.cumsum([0, *(len(entry.rows) for entry in entries)])
        return Library(self.detector.cell.pitch(), self.films, offsets, layer.astype(np.int16), x, y, tx, ty, **columns)


def simulate_particles(detector: Detector, kind: str, indices: Iterable[int], seed: int) -> Library:
    """Fire the particles `indices` of the detector's "showers", "muons" or "hadrons"; keep those that leave a track.

    A muon starts at the front of the first absorber plate, and the others anywhere in it. The showers of the tail come
    after the spectrum's.
    """
    spectrum = getattr(detector, kind)
    ancestry = kind != "showers" or spectrum.keep_loss > 0
    stack, entries = _Stack(detector, detector.films + spectrum.extra_films, ancestry=ancestry), []
    for index in indices:
        rng = particle_rng(seed, index)
        particle, energy, tx, ty, weight = draw(spectrum, index, rng)
        if index >= spectrum.events:
            step = (index - spectrum.events + 1) / detector.tail.events
            energy, weight = spectrum.max_energy * (detector.tail.max_energy / spectrum.max_energy) ** step, 0
        depth = stack.depth(1 if kind == "muons" else rng.random())
        shot = stack.simulator.shot(particle, energy, (0, 0, -depth / MM), (tx, ty, 1))
        event = stack.simulator.fire(shot, next_seed(rng), spectrum.keep_loss * rng.random() or -np.inf)
        if event is None:
            continue
        if spectrum.keep_loss:
            weight *= max(spectrum.keep_loss / (energy - event.particles[0]["end_energy"]), 1)
        head = _Entry(stack.base_tracks(event)[0], int(shot[0]["pdg"]), energy, depth, tx, ty, weight)
        if len(head.rows):
            entries += [head] if kind == "showers" else stack.split(head, event, np.zeros(1, np.int64))
    return stack.library(entries)


def _shots(made: Interactions, index: int, depth: float) -> tuple[Rows, Ints]:
    rows = slice(*made.offsets[index : index + 2])
    shots = np.empty(rows.stop - rows.start, SHOT)
    shots["pdg"], shots["energy"], shots["direction"] = made.pdg[rows], made.kinetic_energy[rows], made.momentum[rows]
    shots["start"] = (made.start[rows] - [0, 0, depth]) / MM
    return shots, made.mother[rows]


def simulate_interactions(detector: Detector, made: Interactions, indices: Iterable[int], seed: int) -> Library:
    """Follow the products of the neutrino events `indices` from a vertex anywhere in the first absorber plate."""
    stack, entries = _Stack(detector, detector.films + detector.neutrinos.extra_films), []
    for index in indices:
        (rng,) = particle_rng(seed, index).spawn(1)  # the event itself was drawn from the parent stream
        depth = stack.depth(rng.random())
        shots, mothers = _shots(made, index, depth)
        inside = shots["start"][:, 2] * MM < stack.films * detector.cell.pitch()  # a charmed hadron may fly far
        if inside.any() and (event := stack.simulator.fire(shots[inside], next_seed(rng))):
            columns = (made.kind[index], made.energy[index], depth, made.tx[index], made.ty[index], made.weight[index])
            entries += stack.split(_Entry(np.empty((0, 5)), *columns), event, mothers[inside])
    return stack.library(entries)
