"""Fire single particles into any geometry. Lengths here are Geant4's own, millimetres."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import geant4_pybind as g4
import numpy as np

from emshower.data.errors import InputError

Vector = tuple[float, float, float]
Hook = Callable[[Any], None]


class Shot(NamedTuple):
    particle: str  # Geant4's name
    energy: float  # kinetic, GeV
    position: Vector
    direction: Vector  # of any length


class Slab(NamedTuple):
    """A plate across the z axis. Steps in a sensitive one are reported, with the slab's index in the list."""

    material: str  # a name in Geant4's NIST table
    density: float | None  # g/cm^3; None for the table's
    front: float
    thickness: float
    sensitive: bool


def particle_rng(seed: int, index: int) -> np.random.Generator:
    """The random numbers of a library's particle `index`: the same however the library is cut into shards."""
    return np.random.default_rng([seed, index])


def _material(slab: Slab) -> Any:
    table = g4.G4NistManager.Instance()
    material = table.FindOrBuildMaterial(slab.material)
    if material is None or slab.density is None:
        return material
    name, density = f"{slab.material}_{slab.density}", slab.density * g4.g / g4.cm3
    return table.FindMaterial(name) or table.BuildMaterialWithNewDensity(name, slab.material, density)


class _Listener(g4.G4VSensitiveDetector):
    def __init__(self, on_step: Hook) -> None:
        super().__init__("listener")
        self.on_step = on_step

    def ProcessHits(self, step: Any, _history: Any) -> bool:
        self.on_step(step)
        return True


class _Geometry(g4.G4VUserDetectorConstruction):
    def __init__(self, slabs: Sequence[Slab], half_width: float, stop_below: float, listener: _Listener) -> None:
        super().__init__()
        self.slabs, self.half_width, self.listener = slabs, half_width, listener
        self.limits = g4.G4UserLimits("stop")
        self.limits.SetUserMinEkine(stop_below * g4.GeV)
        self.sensitive: list[Any] = []

    def _volume(self, name: str, half_depth: float, material: Any) -> Any:
        volume = g4.G4LogicalVolume(g4.G4Box(name, self.half_width, self.half_width, half_depth), material, name)
        volume.SetUserLimits(self.limits)
        return volume

    def Construct(self) -> Any:
        reach = max(abs(slab.front) + slab.thickness for slab in self.slabs) + 100
        world = self._volume("world", reach, g4.G4NistManager.Instance().FindOrBuildMaterial("G4_Galactic"))
        for number, slab in enumerate(self.slabs):
            volume = self._volume(f"slab{number}", slab.thickness / 2, _material(slab))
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
        self.gun = g4.G4ParticleGun(1)

    def GeneratePrimaries(self, event: Any) -> None:
        self.gun.GeneratePrimaryVertex(event)


class _Follower(g4.G4UserTrackingAction):
    def __init__(self, on_track: Hook) -> None:
        super().__init__()
        self.on_track = on_track

    def PreUserTrackingAction(self, track: Any) -> None:
        self.on_track(track)


class Simulator:
    """Geant4 with FTFP_BERT in a stack of slabs. Geant4 allows one to a process.

    `on_step` gets each G4Step in a sensitive slab, and `on_track` each G4Track as it starts. Particles stop
    once their kinetic energy is below `stop_below` GeV.
    """

    def __init__(
        self, slabs: Sequence[Slab], half_width: float, stop_below: float, on_step: Hook, on_track: Hook | None = None
    ) -> None:
        for slab in slabs:
            if _material(slab) is None:
                raise InputError(f"Geant4 has no material {slab.material!r}: use a NIST name, such as G4_Pb")
        self._manager = g4.G4RunManagerFactory.CreateRunManager(g4.G4RunManagerType.Serial)
        self._geometry = _Geometry(slabs, half_width, stop_below, _Listener(on_step))
        self._manager.SetUserInitialization(self._geometry)
        physics, limiter = g4.FTFP_BERT(), g4.G4StepLimiterPhysics()
        limiter.SetApplyToAll(True)
        physics.RegisterPhysics(limiter)
        self._manager.SetUserInitialization(physics)
        self._source = _Gun()
        self._manager.SetUserAction(self._source)
        if on_track is not None:
            self._follower = _Follower(on_track)
            self._manager.SetUserAction(self._follower)
        self._manager.Initialize()

    def fire(self, shot: Shot, rng: np.random.Generator) -> int:
        """Follow one particle to its end, seeded from `rng` alone, and return its PDG code."""
        particle = g4.G4ParticleTable.GetParticleTable().FindParticle(shot.particle)
        if particle is None:
            raise InputError(f"Geant4 has no particle {shot.particle!r}: use its names, such as e-, gamma or mu+")
        gun = self._source.gun
        gun.SetParticleDefinition(particle)
        gun.SetParticleEnergy(shot.energy * g4.GeV)
        gun.SetParticlePosition(g4.G4ThreeVector(*shot.position))
        gun.SetParticleMomentumDirection(g4.G4ThreeVector(*shot.direction).unit())
        g4.G4Random.setTheSeed(int(rng.integers(1, 2**31)))
        self._manager.BeamOn(1)
        return int(particle.GetPDGEncoding())
