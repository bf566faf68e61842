"""A detector, as a preset or a user's YAML file describes it. Micrometres, slopes and GeV."""

from typing import NamedTuple

from emshower.data.library import Response


class Layer(NamedTuple):
    material: str  # a name in Geant4's NIST table
    density: float  # g/cm^3
    thickness: float


class Cell(NamedTuple):
    """What repeats along the stack: an absorber plate, then a film of emulsion, base and emulsion."""

    absorber: Layer
    emulsion: Layer
    base: Layer

    def film_thickness(self) -> float:
        return self.base.thickness + 2 * self.emulsion.thickness

    def pitch(self) -> float:
        return self.absorber.thickness + self.film_thickness()


class Spectrum(NamedTuple):
    """The particles of one library. Energies are log-normal between the limits."""

    events: int
    particles: list[str]  # Geant4 names, fired in turn
    min_energy: float
    median_energy: float
    max_energy: float
    energy_spread: float  # r.m.s. of the energy's natural logarithm
    slope_spread: float  # r.m.s. in each projection
    wide_share: float  # of particles, which get twice that spread
    max_slope: float


class Detector(NamedTuple):
    name: str
    library: str  # of showers: the name of a bundled file, or a path
    muon_library: str
    cell: Cell
    films: int
    width: float
    height: float
    response: Response


class Exposure(NamedTuple):
    """The keys of a detector that Geant4 needs."""

    cell: Cell
    films: int
    min_track_energy: float  # kinetic; a library keeps no softer base track
    max_track_slope: float
    showers: Spectrum
    muons: Spectrum
