"""What decides whether a model suits a brick."""

from collections.abc import Sequence

from emshower.data.links import CHAIN, Chains, Conditions
from emshower.data.models import TrackModel

PITCH_TOLERANCE = 0.1
DENSITY_TOLERANCE = 3.0  # times the densest training brick
HARMLESS_DENSITY = 1.0  # per mm^2 per film; below it chance links are rare whatever the training saw
MUON_TOLERANCE = 8.0  # times the most in training; at 5 times one shower in 17 is false, at 20 times one in 4
HARMLESS_MUONS = 0.01  # per mm^2; a model that saw no muon makes a shower of one in ten
FEWEST_MUONS = 8  # in a brick; fewer may be electrons that enter it
THINNER, DEEPER = 2.0, 1.5  # times the films in training; beyond these, energies are off by a tenth
FEWEST_FILMS = 8  # no shower develops in fewer, so all thinner stacks are alike
RETRAIN = "retrain by running without --model, or with --train on bricks like this one"


def conditions(chains: Chains) -> Conditions:
    geometry = chains.links.geometry
    muons = chains.muons.share * geometry.film_tracks.sum() / geometry.scanned.sum() / chains.scan.area
    return Conditions(
        geometry.pitch, len(geometry.film_z), chains.scan.area, geometry.density, float(muons), geometry.has_chi2
    )


def span(bricks: Sequence[Conditions]) -> tuple[Conditions, Conditions]:
    """The least and the most of each condition."""
    least, most = (Conditions._make(map(extreme, zip(*bricks, strict=True))) for extreme in (min, max))
    return least, most


def unsuited(model: TrackModel, brick: Conditions) -> str:
    """Why the model would give wrong results on such a brick, and the remedy; empty if it would not."""
    least, most = model.least, model.most
    films, fewest, most_films = (max(each.films, FEWEST_FILMS) for each in (brick, least, most))
    if not brick.has_chi2 and any(name.endswith("chi2") for name in model.forest.names):
        cause = "the model needs a chi2 column, which this brick lacks"
    elif brick.pitch and not (1 - PITCH_TOLERANCE) * least.pitch <= brick.pitch <= (1 + PITCH_TOLERANCE) * most.pitch:
        cause = f"its pitch is {brick.pitch:.0f} um, but the model's is {(least.pitch + most.pitch) / 2:.0f} um"
    elif brick.density > max(DENSITY_TOLERANCE * most.density, HARMLESS_DENSITY):
        cause = f"it has {brick.density:.3g} tracks per mm^2 per film, but the model saw {most.density:.3g}"
    elif brick.muons > max(MUON_TOLERANCE * most.muons, HARMLESS_MUONS, FEWEST_MUONS / brick.area):
        cause = f"it has {brick.muons:.2g} muons per mm^2, but the model saw {most.muons:.2g}"
    elif brick.films >= CHAIN and not fewest / THINNER <= films <= most_films * DEEPER:
        cause = f"it has {brick.films} films, but the model saw {least.films if films < fewest else most.films}"
    else:
        return ""
    return f"{cause}; {RETRAIN}"
