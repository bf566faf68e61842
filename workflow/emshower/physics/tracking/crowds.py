"""Whether a brick is so crowded that chance links mislead the search for showers."""

from emshower.data.links import Chains

CROWD = 30.0  # muons per mm^2, at which every fifth start has one within the 45 um in which it is traced upstream
OVERLAPPING = 1.0  # seeds per mm^2; a halo covers several, so each track then lies in many
FAKE = 0.1  # of a muon, as a track of any slope misleads that tracing


def muons_per_mm2(chains: Chains) -> float:
    """As seen on one film."""
    return chains.muons.share * chains.links.geometry.density


def is_crowded(chains: Chains) -> bool:
    return muons_per_mm2(chains) + FAKE * chains.links.geometry.density >= CROWD


def halos_overlap(chains: Chains, seeds: int) -> bool:
    return is_crowded(chains) and seeds > OVERLAPPING * chains.scan.area
