"""What to simulate or inject."""

from typing import Annotated, Literal

from msgspec import Meta

from emshower.settings.detector import Response
from emshower.settings.types import (
    GEV,
    PER_MM2,
    RAD,
    SLOPE,
    UM,
    Count,
    CountOrZero,
    Films,
    NotNegative,
    Positive,
    Section,
    Share,
)


class Views(Section):
    """The microscope's views, or the scanning cells. Where they overlap, each lists the base track."""

    overlap: Annotated[NotNegative, UM] = 0
    "Width of the band that neighbouring views share; 0 for none."
    width: Annotated[Positive, UM] = 770
    "Step from one view to the next along x."
    height: Annotated[Positive, UM] = 570
    "The same along y."
    position_error: Annotated[NotNegative, UM] = 0.5
    "R.m.s. by which a further measurement differs from the first, in x and y."
    slope_error: Annotated[NotNegative, SLOPE] = 0.0015
    "The same in both slopes."


class Scenario(Section):
    """Simulated bricks. A key given here overrides that of the scenario."""

    width: Annotated[Positive, UM]
    "Scanned length along x; the detector's unless given."
    height: Annotated[Positive, UM]
    "The same along y."
    films: Films
    "Films, lost ones included; the detector's unless given."
    response: Response
    "Changes to the detector's response."
    electron_energy: Annotated[NotNegative, GEV]
    "Electrons count in the figures of merit from this energy; the detector's unless given."
    scenario: str
    "A name under `scenarios`."
    bricks: Count = 1
    "Bricks in each simulated sample."
    pitch_spread: Annotated[NotNegative, UM] = 0
    "R.m.s. of the distance between films."
    pitch_alternation: Annotated[float, Meta(ge=0, le=0.6)] = 0
    "The distance between films is in turn longer and shorter by this share."
    showers: CountOrZero = 20
    "Showers in each brick."
    extra_showers: CountOrZero = 0
    "Each brick gets up to this many more, drawn evenly."
    min_energy: Annotated[NotNegative, GEV] = 0
    "Use library showers from this energy."
    max_energy: Annotated[Positive, GEV] = 100_000
    "Use library showers up to this energy."
    min_tracks: CountOrZero = 20
    "Use library showers with at least this many true base tracks."
    max_tracks: Count = 1_000_000
    "Use library showers with at most this many."
    tail: bool = False
    "Whether to use the library's tail of large showers too."
    neutrinos: CountOrZero = 0
    "Neutrino events in each brick."
    neutrino_kinds: tuple[Literal["nu_e", "nu_mu", "nu_nc"], ...] = ("nu_e", "nu_mu", "nu_nc")
    "The kinds to draw them from, antineutrinos included: two charged currents, and the neutral one."
    hadrons: CountOrZero = 0
    "Single hadrons in each brick."
    cascade_tracks: Count = 20
    "A cascade in such an event is a true shower if it leaves this many base tracks, or if an electron starts it."
    beam_slope: Annotated[tuple[float, float], SLOPE] = (0, 0)
    "The beam's slopes in x and y, which tilt showers, events and muons alike."
    margin: Annotated[float, UM] = 5000
    "Showers and events start at least this far from the sides; if negative, up to that far outside."
    start_depth: Share = 0.5
    "They are fired within this share of the stack, from its front."
    upstream: CountOrZero = 0
    "They are also fired in this many plates before the first film."
    fakes: Annotated[NotNegative, PER_MM2] = 0
    "Fake base tracks in each film."
    beam_fakes: Annotated[NotNegative, PER_MM2] = 0
    "Further fakes, whose slopes crowd towards the beam's."
    beam_fake_spread: Annotated[Positive, SLOPE] = 0.08
    "Their mean distance in slope from the beam."
    uneven_fakes: Annotated[NotNegative, PER_MM2] = 0
    "Further fakes, which grow from none to this along x, and differ up to threefold between films."
    fog: Annotated[NotNegative, PER_MM2] = 0
    "Further fakes in one square spot, at a random place and depth."
    fog_side: Annotated[Positive, UM] = 1000
    "The side of that spot."
    fog_films: Count = 3
    "The films in a row that have it."
    gap: Annotated[NotNegative, UM] = 0
    "A band of this width in x is not scanned, which leaves two separate areas."
    cone: Share = 1
    "The share of the width and height that is scanned on the first film; it grows to all on the last."
    muons: Annotated[NotNegative, PER_MM2] = 0
    "Muons."
    muon_showers: bool = True
    "Whether to keep the muons that start a shower."
    muon_shower_tracks: Count = 20
    "A muon's interaction that leaves this many base tracks is a true shower."
    incoming_muons: bool = False
    "Whether those muons also start upstream of the brick and beside it, so that their showers come in."
    muon_boost: Annotated[float, Meta(ge=1, le=1000)] = 1
    "Muons with a shower of `muon_boost_energy` or more are this many times as common as in nature."
    muon_boost_energy: Annotated[Positive, GEV] = 20
    "See `muon_boost`."
    lost_films: CountOrZero = 0
    "Films lost at random, never the first or the last."
    shift: Annotated[NotNegative, UM] = 0
    "R.m.s. of each film's offset in x and y."
    rotation: Annotated[NotNegative, RAD] = 0
    "R.m.s. of each film's turn about its centre."
    slope_offset: Annotated[NotNegative, SLOPE] = 0
    "R.m.s. of each film's offset in both slopes."
    slip: Annotated[NotNegative, UM] = 0
    "How far the back of the stack has slipped, in a random direction."
    slip_rotation: Annotated[float, RAD] = 0
    "How far it has turned."
    slip_film: CountOrZero = 0
    "The first film that has slipped, counted from 0; 0 means the middle one."
    scale_error: Annotated[float, Meta(ge=0, le=0.02)] = 0
    "R.m.s. of each film's stretch along x and y, and of its shear."
    shrinkage: Annotated[float, Meta(ge=0, le=0.1)] = 0
    "R.m.s. of the share by which each film's slopes are too steep."
    z_error: Annotated[NotNegative, UM] = 0
    "R.m.s. of each film's distance from the z that its tracks state."
    distortion: Annotated[NotNegative, UM] = 0
    "R.m.s. of each film's smooth local displacement in x and y."
    distortion_length: Annotated[Positive, UM] = 5000
    "Its shortest wavelength; the longest is four times that."
    chi2: bool = False
    "Whether base tracks have a chi2."
    views: Views = Views()
    "Overlapping views, in which base tracks are measured more than once."

    def area(self) -> float:
        """What is scanned of a film in mm^2, on average."""
        share = (1 + self.cone) / 2
        return max((share**2 + (1 - self.cone) ** 2 / 12) * self.width - share * self.gap, 0) * self.height / 1e6

    def whole(self) -> bool:
        """Whether the bricks have the truth of whole events."""
        return bool(self.neutrinos or self.hadrons or self.upstream or self.incoming_muons or self.margin < 0)


class InjectSettings(Section):
    """Measuring efficiency and chance showers on your own brick."""

    showers: Count = 200
    "Library showers to inject in all."
    events: CountOrZero | None = None
    "Neutrino events to inject besides, at all depths; `null` is half as many."
    spacing: Annotated[Positive, UM] = 10_000
    "A copy of the brick gets at most one shower for each square of this side."
    max_copies: Count = 20
    "Most copies to reconstruct; a small brick may thus get fewer showers."
    margin: Annotated[NotNegative, UM] = 5000
    "Injected showers start at least this far from the sides."
    start_depth: Share = 0.5
    "They are fired within this share of the stack, from its front."
    min_tracks: CountOrZero = 20
    "Inject library showers with at least this many true base tracks."
    energy_edges: Annotated[tuple[float, ...], Meta(min_length=2), GEV] = (0.5, 1, 2, 4, 8, 16, 32, 128)
    "Edges of the table's energy bins."
    depth_bins: Count = 4
    "Number of the table's depth bins."
    shuffles: Count = 3
    "Copies with shuffled films in which to count chance showers, and as many with further radiating muons."


class Geant4Settings(Section):
    """Making a new library."""

    shards: Count = 4
    "Jobs for each library. The result does not depend on it."

    def shard(self, number: int, events: int) -> range:
        return range(events * number // self.shards, events * (number + 1) // self.shards)
