"""A detector. These keys take their defaults from the presets in config/detectors/."""

from typing import Annotated

from emshower.settings.types import (
    G_PER_CM3,
    GEV,
    SLOPE,
    UM,
    Count,
    CountOrZero,
    Films,
    Names,
    NotNegative,
    Positive,
    Section,
    Share,
)


class Medium(Section):
    material: str
    "A name in Geant4's NIST table."
    density: Annotated[Positive, G_PER_CM3]
    "Its density."
    thickness: Annotated[Positive, UM]
    "Along the beam."


class Cell(Section):
    """What repeats along the stack. Libraries must have been made in this cell."""

    absorber: Medium
    "The plate before each film."
    emulsion: Medium
    "The layer on each side of the base."
    base: Medium
    "The film's plastic base."

    def film_thickness(self) -> float:
        return self.base.thickness + 2 * self.emulsion.thickness

    def pitch(self) -> float:
        return self.absorber.thickness + self.film_thickness()


class Response(Section):
    """What scanning does to a true base track."""

    efficiency: Share
    "Share that is seen at slope 0."
    efficiency_loss: NotNegative
    "Fall of the efficiency per unit slope."
    position_error: Annotated[NotNegative, UM]
    "R.m.s. in x and y."
    slope_error: Annotated[NotNegative, SLOPE]
    "R.m.s. across the slope; along it, 1 + 4 x slope times as much."
    merge_distance: Annotated[NotNegative, UM]
    "Base tracks closer than this and than `merge_angle` are seen as one; 0 for never."
    merge_angle: Annotated[NotNegative, SLOPE]
    "The same limit on the difference in slope."
    acceptance: Annotated[Positive, SLOPE]
    "Largest slope scanned, for true and fake base tracks alike."


class Spectrum(Section):
    events: Count
    "Particles to fire."
    particles: Names
    "Geant4's names, fired in turn. For neutrinos: nu_e, nu_mu or nu_nc (neutral current), or anti_ before one."
    min_energy: Annotated[Positive, GEV]
    "Lowest kinetic energy."
    median_energy: Annotated[Positive, GEV]
    "Median of the log-normal spectrum before the limits apply."
    max_energy: Annotated[Positive, GEV]
    "Highest kinetic energy."
    energy_spread: NotNegative
    "R.m.s. of the energy's natural logarithm."
    slope_spread: Annotated[NotNegative, SLOPE]
    "R.m.s. slope in each projection."
    wide_share: Share
    "Share of particles with twice that spread."
    max_slope: Annotated[NotNegative, SLOPE]
    "Largest slope fired."
    hardening: NotNegative
    "Fire the spectrum times this power of the energy, with weights that undo it."
    keep_loss: Annotated[NotNegative, GEV]
    "A particle that loses less is kept with a chance in proportion to its loss, and weighted up; 0 keeps all."
    extra_films: CountOrZero
    "Films beyond the brick's, which let these particles start that far upstream of it."


class Tail(Section):
    """Large showers after those of the spectrum. They extend the energy scale, and are 5 % of self-calibration's."""

    events: CountOrZero
    "Showers to fire, at energies that rise in equal ratios from `showers.max_energy`."
    max_energy: Annotated[Positive, GEV]
    "The last one's energy."


class Detector(Section, kw_only=True):
    """The detector. Name a preset (opera, snd, faser) or a YAML file that holds this section. `auto` takes the
    preset that the data fit; with any of these keys changed, it is `opera`."""

    name: str
    "Named in summaries and models."
    library: str
    "Library of showers, as a bundled file's name or a path. It sets the energy scale."
    muon_library: str
    "Library of muons, likewise."
    event_library: str
    "Library of neutrino events and hadrons, likewise."
    identity: str = "identity.h5"
    "The classifiers of what started a shower, likewise. A model keeps a copy."
    network: str = "network.h5"
    "The weights that the message-passing network starts from, likewise."
    cell: Cell
    films: Films
    "Films in a brick."
    width: Annotated[Positive, UM]
    "Of a brick, along x."
    height: Annotated[Positive, UM]
    "Of a brick, along y."
    min_track_energy: Annotated[Positive, GEV]
    "A new library keeps base tracks above this kinetic energy."
    max_track_slope: Annotated[Positive, SLOPE]
    "A new library keeps base tracks below this slope."
    electron_energy: Annotated[NotNegative, GEV]
    "Electrons count in efficiencies from this energy, and false ones from half of it."
    response: Response
    showers: Spectrum
    "The particles of a new shower library."
    tail: Tail
    muons: Spectrum
    "The particles of a new muon library."
    neutrinos: Spectrum
    "The neutrinos of a new event library."
    hadrons: Spectrum
    "The hadrons of a new event library. Their `extra_films` must be the neutrinos'."

    def fired(self, kind: str) -> int:
        """The number of "showers", "muons", "neutrinos" or "hadrons" in a new library."""
        return int(getattr(self, kind).events) + self.tail.events * (kind == "showers")
