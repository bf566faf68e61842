"""Clustering of calorimeter hits."""

from typing import Annotated, Literal

from msgspec import Meta

from emshower.settings.types import (
    CELLS,
    GEV,
    MM,
    NS,
    SLOPE,
    Auto,
    Count,
    CountOrZero,
    Names,
    NotNegative,
    Positive,
    Section,
)

Probability = Annotated[float, Meta(gt=0, lt=1)]
SOME = Meta(min_length=1)


class TreeSettings(Section):
    """The minimal spanning tree."""

    metric: Annotated[str, Meta(pattern=r"^(cells|density|euclidean|.+\.py:\w+)$")] = "cells"
    "cells, density, euclidean, or your own as FILE.py:FUNCTION."
    reach: NotNegative | Auto = "auto"
    "The longest branch that is stored, and so the largest bound, in the metric's unit; .inf for the whole tree."
    auto_reach: Annotated[Positive, CELLS] = 5
    "What a reach of `auto` stands for."
    density_power: Annotated[float, Meta(ge=-1, le=1)] = 0.1
    "In the density metric, a hit's cell counts as larger by its energy density over the event's median, to this power."
    least_rate: NotNegative = 0
    "A promise that your own metric is at least this much for each mm, which lets the spatial index serve it."
    max_unindexed: Count = 100_000
    "The most hits in an event if your own metric makes no such promise, since time then grows as their square."

    def metric_file(self) -> str:
        return self.metric.rpartition(":")[0]


class CutSettings(Section):
    """The cut of the tree into preclusters."""

    bound: NotNegative | Auto = "auto"
    "Longer branches are cut. In the metric's unit: cells, or mm for euclidean."
    auto_bound: Annotated[Positive, CELLS] = 1.5
    "What a bound of `auto` stands for."
    flight: tuple[float, float, float] | Literal["auto", "radial"] = "auto"
    "The particles' direction: a vector such as [0, 0, 1], or `radial` for outwards from the origin."


class JoinSettings(Section):
    """The second step, which separates touching showers and joins fragments to their parents."""

    enabled: bool = True
    "If false, the clusters are the plain preclusters."
    thresholds: Annotated[tuple[Probability, ...], SOME] = (0.97, 0.93, 0.85, 0.75, 0.6, 0.5)
    "The probability that a join needs, round by round. The last repeats; raise it for more and purer clusters."
    fragment_hits: CountOrZero = 12
    "A cluster that ends with at most this many hits is a fragment."
    fragment_threshold: Probability = 0.15
    "The probability that a fragment needs to join its likeliest parent after all."
    max_gap: Annotated[Positive, CELLS] = 40
    "Nothing is joined across a wider gap."
    flat_gap: Annotated[Positive, CELLS] = 3
    "The same where all hits have one z, as in a single layer."


class OverlaySettings(Section):
    """Calorimeter samples that have no file."""

    events: Count = 100
    "How many."
    min_particles: Count = 2
    "The fewest particles in an event."
    max_particles: Count = 6
    "The most."
    spread: Annotated[NotNegative, MM] = 600
    "Side of the square in which they enter."
    pdg: tuple[int, ...] | None = None
    "The PDG codes to draw from; null for all in the library."
    min_energy: Annotated[NotNegative, GEV] = 3
    "Least energy of a particle."
    max_energy: Annotated[Positive, GEV] = 30
    "Greatest energy."


class JoinTraining(Section):
    """The calorimeter_joiner target."""

    events: Count = 8000
    "Overlaid events to learn from."
    knee: Annotated[Positive, GEV] = 20
    "The energy above which particles are rare in most training events."
    draws: Positive = 2
    "How often a join that matters most is drawn as an example, on average."
    units: Annotated[tuple[Annotated[int, Meta(ge=2)], ...], SOME] = (40, 20)
    "Sizes of the hidden layers."


class Layers(Section):
    layers: Count
    "How many."
    absorber: str
    "A name in Geant4's NIST table."
    absorber_thickness: Annotated[Positive, MM]
    "Of each plate."
    sensor: str
    "A name in Geant4's NIST table."
    sensor_thickness: Annotated[Positive, MM]
    "Of each sensor."
    gap: Annotated[NotNegative, MM]
    "Empty space behind the sensor."
    cell: Annotated[Positive, MM]
    "Side of a square cell."
    threshold: Annotated[Positive, GEV]
    "Least deposit that makes a hit."
    weight: Positive
    "A hit's energy over its deposit."


class CalorimeterGeant4(Section):
    """The calorimeter_library target."""

    events: Count = 2625
    "Particles to fire."
    particles: Names = ("gamma", "pi+", "kaon0L")
    "Geant4's names, fired in turn."
    min_energy: Annotated[Positive, GEV] = 1
    "Least kinetic energy. Its logarithm is uniform."
    max_energy: Annotated[Positive, GEV] = 60
    "Greatest kinetic energy."
    slope_spread: Annotated[NotNegative, SLOPE] = 0.05
    "Standard deviation of each slope."
    stop_below: Annotated[NotNegative, GEV] = 0.001
    "Particles stop below this kinetic energy."
    time_window: Annotated[Positive, NS] = 150
    "Later deposits are not read out."
    half_width: Annotated[Positive, MM] = 1000
    "Half the side of the plates."
    sections: Annotated[tuple[Layers, ...], SOME] = (
        Layers(28, "G4_W", 3, "G4_Si", 0.5, gap=1.5, cell=5, threshold=0.00007, weight=43),
        Layers(44, "G4_Fe", 20, "G4_POLYSTYRENE", 3, gap=3, cell=30, threshold=0.00025, weight=35),
    )
    "Layers of one kind each, from front to back."


class CalorimeterSettings(Section):
    """Clustering of calorimeter hits."""

    collections: Names | None = None
    "The EDM4hep collections to read; null for all of type CalorimeterHit that do not repeat another's cells."
    cell_size: Annotated[Positive | Annotated[tuple[tuple[int, Positive], ...], SOME] | Auto, MM] = "auto"
    "A cell's longest edge: `auto` to measure it, a number, or first layers with sizes, as in [[0, 10], [30, 30]]."
    tree: TreeSettings = TreeSettings()
    cut: CutSettings = CutSettings()
    join: JoinSettings = JoinSettings()
    scan_steps: Annotated[int, Meta(ge=1, le=1000)] = 20
    "How many bounds, up to the reach, are evaluated where there is truth."
    model: str = "calorimeter_joiner.h5"
    "The second step's network, as a bundled file's name or a path."
    library: str = "calorimeter_showers.h5"
    "Library of single particles for simulated events and for training, likewise."
    simulate: OverlaySettings = OverlaySettings()
    train: JoinTraining = JoinTraining()
    geant4: CalorimeterGeant4 = CalorimeterGeant4()
