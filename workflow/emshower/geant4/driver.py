"""Fire particles into a stack of slabs. Lengths here are Geant4's own, millimetres."""

import importlib.util
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from emshower.data.errors import InputError
from emshower.geant4.rows import HIT, PARTICLE, SHOT, Event, Rows

if not (importlib.util.find_spec("geant4_pybind") and os.environ.keys() & {"G4LEDATA", "GEANT4_DATA_DIR"}):
    raise InputError("Geant4 or its data sets are missing: add Snakemake's option `--sdm conda`, which installs them")

# Without this, importing geant4_pybind offers to download every data set, needed or not.
os.environ.setdefault("GEANT4_DATA_DIR", "")

import geant4_pybind as g4

GEV, NS = g4.GeV, g4.ns
BOUNDARY, DECAY = g4.G4StepStatus.fGeomBoundary, g4.G4ProcessType.fDecay

Row = tuple[float, ...]


class Slab(NamedTuple):
    """A plate across the z axis. Hits in a sensitive one are reported, with the slab's index in the list."""

    material: str  # a name in Geant4's NIST table
    density: float | None  # g/cm^3; None for the table's
    front: float
    thickness: float
    sensitive: bool


def _material(slab: Slab) -> Any:
    table = g4.G4NistManager.Instance()
    if (material := table.FindOrBuildMaterial(slab.material)) is None:
        raise InputError(f"Geant4 has no material {slab.material!r}: use a NIST name, such as G4_Pb")
    if slab.density is None:
        return material
    name, density = f"{slab.material}_{slab.density}", slab.density * g4.g / g4.cm3
    return table.FindMaterial(name) or table.BuildMaterialWithNewDensity(name, slab.material, density)


def _table(rows: list[Row], dtype: np.dtype[np.void]) -> Rows:
    return np.array(rows, float).reshape(-1).view(dtype)


class _Listener(g4.G4VSensitiveDetector):
    """Geant4 calls `ProcessHits` for each step in a sensitive slab, so it returns as early as it can."""

    def __init__(self) -> None:
        super().__init__("listener")
        self.hits: list[Row] = []

    def add(self, step: Any, before: Any, energy: float, at: Any) -> None:
        particle, slab = step.GetTrack().GetTrackID() - 1, before.GetTouchable().GetCopyNumber()
        time, to = before.GetGlobalTime() / NS, before.GetMomentumDirection()
        self.hits.append((particle, slab, energy / GEV, time, at.x, at.y, at.z, to.x, to.y, to.z))


class _Entries(_Listener):
    def ProcessHits(self, step: Any, _history: Any) -> bool:
        before = step.GetPreStepPoint()
        if before.GetCharge() and before.GetStepStatus() == BOUNDARY:
            self.add(step, before, before.GetKineticEnergy(), before.GetPosition())
        return True


class _Deposits(_Listener):
    def ProcessHits(self, step: Any, _history: Any) -> bool:
        if energy := step.GetTotalEnergyDeposit():
            before, end = step.GetPreStepPoint(), step.GetPostStepPoint().GetPosition()
            # A neutral particle deposits where its step ends, a charged one all along it.
            self.add(step, before, energy, (before.GetPosition() + end) * 0.5 if before.GetCharge() else end)
        return True


class _Geometry(g4.G4VUserDetectorConstruction):
    def __init__(self, slabs: Sequence[Slab], half_width: float, stop_below: float, listener: _Listener) -> None:
        super().__init__()
        self.slabs, self.half_width, self.listener = slabs, half_width, listener
        self.materials = [_material(slab) for slab in slabs]
        self.limits = g4.G4UserLimits("stop")
        self.limits.SetUserMinEkine(stop_below * GEV)
        self.sensitive: list[Any] = []

    def _volume(self, name: str, half_depth: float, material: Any) -> Any:
        volume = g4.G4LogicalVolume(g4.G4Box(name, self.half_width, self.half_width, half_depth), material, name)
        volume.SetUserLimits(self.limits)
        return volume

    def Construct(self) -> Any:
        reach = max(abs(slab.front) + slab.thickness for slab in self.slabs) + 100
        world = self._volume("world", reach, g4.G4NistManager.Instance().FindOrBuildMaterial("G4_Galactic"))
        for number, slab in enumerate(self.slabs):
            volume = self._volume(f"slab{number}", slab.thickness / 2, self.materials[number])
            centre = g4.G4ThreeVector(0, 0, slab.front + slab.thickness / 2)
            g4.G4PVPlacement(None, centre, volume, f"slab{number}", world, False, number)
            if slab.sensitive:
                self.sensitive.append(volume)
        return g4.G4PVPlacement(None, g4.G4ThreeVector(), world, "world", None, False, 0)

    def ConstructSDandField(self) -> None:
        g4.G4SDManager.GetSDMpointer().AddNewDetector(self.listener)
        for volume in self.sensitive:
            self.SetSensitiveDetector(volume, self.listener)


class _Gun(g4.G4VUserPrimaryGeneratorAction):
    def __init__(self) -> None:
        super().__init__()
        self.gun, self.shots = g4.G4ParticleGun(1), np.empty(0, SHOT)

    def GeneratePrimaries(self, event: Any) -> None:
        for shot in self.shots:
            self.gun.SetParticleDefinition(g4.G4ParticleTable.GetParticleTable().FindParticle(int(shot["pdg"])))
            self.gun.SetParticleEnergy(shot["energy"] * GEV)
            self.gun.SetParticlePosition(g4.G4ThreeVector(*shot["start"]))
            self.gun.SetParticleMomentumDirection(g4.G4ThreeVector(*shot["direction"]).unit())
            self.gun.GeneratePrimaryVertex(event)


class _Follower(g4.G4UserTrackingAction):
    def __init__(self) -> None:
        super().__init__()
        self.particles: dict[int, Row] = {}
        self.least_loss, self.abandoned = -np.inf, False

    def PostUserTrackingAction(self, track: Any) -> None:
        pdg, parent = track.GetDefinition().GetPDGEncoding(), track.GetParentID() - 1
        energy, left = track.GetVertexKineticEnergy() / GEV, track.GetKineticEnergy() / GEV
        at, to, end = track.GetVertexPosition(), track.GetVertexMomentumDirection(), track.GetPosition()
        decay = parent >= 0 and track.GetCreatorProcess().GetProcessType() == DECAY
        row = (pdg, energy, at.x, at.y, at.z, to.x, to.y, to.z, end.x, end.y, end.z, left, parent, decay)
        self.particles[track.GetTrackID()] = row
        if parent < 0 and energy - left < self.least_loss:
            self.abandoned = True
            track.SetTrackStatus(g4.G4TrackStatus.fKillTrackAndSecondaries)


class Simulator:
    """Geant4 with FTFP_BERT in a stack of slabs. Geant4 allows one to a process.

    A hit is a charged particle as it enters a sensitive slab or, with `deposits`, the energy that a step leaves there.
    Particles stop once their kinetic energy is below `stop_below` GeV. Without `ancestry`, which costs a call to Python
    for each particle, an event has only its hits and `least_loss` has no effect.
    """

    def __init__(
        self, slabs: Sequence[Slab], half_width: float, stop_below: float, *, deposits: bool, ancestry: bool = True
    ) -> None:
        self._listener = _Deposits() if deposits else _Entries()
        self._geometry = _Geometry(slabs, half_width, stop_below, self._listener)
        self._manager = g4.G4RunManagerFactory.CreateRunManager(g4.G4RunManagerType.Serial)
        self._manager.SetUserInitialization(self._geometry)
        physics, limiter = g4.FTFP_BERT(), g4.G4StepLimiterPhysics()
        limiter.SetApplyToAll(True)
        physics.RegisterPhysics(limiter)
        self._manager.SetUserInitialization(physics)
        self._gun, self._follower = _Gun(), _Follower()
        self._manager.SetUserAction(self._gun)
        if ancestry:
            self._manager.SetUserAction(self._follower)
        self._manager.Initialize()

    def shot(self, particle: str, energy: float, start: Sequence[float], direction: Sequence[float]) -> Rows:
        """One row of SHOT, for a particle that is given by Geant4's name."""
        found = g4.G4ParticleTable.GetParticleTable().FindParticle(particle)
        if found is None or not (pdg := found.GetPDGEncoding()):
            raise InputError(f"Geant4 has no particle {particle!r}: use its names, such as e-, gamma or mu+")
        return np.array([(pdg, energy, start, direction)], SHOT)

    def fire(self, shots: Rows, seed: int, least_loss: float = -np.inf) -> Event | None:
        """Follow particles and all that they make. None, which is quick, if one loses less than `least_loss` GeV."""
        follower = self._follower
        self._gun.shots, self._listener.hits = shots, []
        follower.particles, follower.least_loss, follower.abandoned = {}, least_loss, False
        g4.G4Random.setTheSeed(seed)
        self._manager.BeamOn(1)
        if follower.abandoned:
            return None
        # Geant4 numbers the particles from 1 as they are made, and follows them in another order.
        particles = [follower.particles[number + 1] for number in range(len(follower.particles))]
        return Event(_table(particles, PARTICLE), _table(self._listener.hits, HIT))
