"""The peak of an energy spectrum, and the energy scale that a beam of known energy gives."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import Mask
from emshower.data.evaluation import ONE_SIGMA
from emshower.data.results import CALLED

FEWEST = 5  # showers that make a peak
WINDOW = 3.0  # widths on either side of the peak; it cuts 0.3 % off a Gaussian
BROAD = 0.5  # a relative width that no single energy is measured with
_MIDDLE_HALF = 1.349  # of a Gaussian, in standard deviations


class Peak(NamedTuple):
    energy: float  # GeV: the median of the showers in the peak
    error: float
    width: float  # half their central 68 % range, over the median
    showers: int

    def __str__(self) -> str:
        digits = max(0, 2 - math.floor(math.log10(self.energy)))
        where = f"{self.energy:.{digits}f} +- {self.error:.{digits}f} GeV"
        name = "peak" if self.width < BROAD else "broad peak"
        return f"{name} {where}, width {100 * self.width:.0f} %, of {self.showers:,} showers"


def in_spectrum(showers: Mapping[str, Any]) -> Mask:
    """Those of electrons and photons. A test beam's are `incoming`, and may be taken for either."""
    electromagnetic = showers["electron_probability"] + showers["photon_probability"] >= CALLED
    return np.asarray(electromagnetic & (showers["energy"] > 0))


def peak_of(showers: Mapping[str, Any]) -> Peak | None:
    """Begin with the half of the showers that lie closest in log(energy), and take in all that belong with them.

    So fragments and pairs of merged showers move neither the peak nor its width.
    """
    values = np.sort(np.log(showers["energy"][in_spectrum(showers)]))
    if len(values) < FEWEST:
        return None
    half = max(len(values) // 2, FEWEST - 1)
    first = int(np.argmin(values[half:] - values[:-half]))
    core = values[first : first + half + 1]
    spread = np.ptp(core) / _MIDDLE_HALF
    for _ in range(10):
        near = values[np.abs(values - np.median(core)) <= WINDOW * spread]
        core = near if len(near) >= FEWEST else core
        spread = np.ptp(np.percentile(core, ONE_SIGMA)) / 2
    low, median, high = np.exp(np.percentile(core, ONE_SIGMA)).tolist()
    error = math.sqrt(math.pi / 2 / len(core)) * (high - low) / 2  # of a Gaussian's median
    return Peak(median, error, (high - low) / 2 / median, len(core))


def spectrum_of(showers: Mapping[str, Any], scale: float, beam: float | None) -> dict[str, Any]:
    """A sample's peak, the `scale` that its energies have, and the one that would put the peak at the beam's energy."""
    peak = peak_of(showers)
    found = {"peak": peak and peak._asdict(), "scale": scale, "beam": beam}
    if beam and peak and peak.width < BROAD:
        wanted = scale * beam / peak.energy
        found |= {"beam_scale": wanted, "beam_scale_error": wanted * peak.error / peak.energy}
    return found


def beam_remark(spectrum: Mapping[str, Any]) -> str:
    """What a sample with a beam energy says of the scale."""
    beam = f"the beam's {spectrum['beam']:g} GeV"
    if not spectrum["peak"]:
        return f"fewer than {FEWEST} showers have an energy, so {beam} give no scale."
    peak = Peak(**spectrum["peak"])
    if "beam_scale" not in spectrum:
        return f"{peak}. That is too broad for one energy, so {beam} give no scale."
    wanted, error = spectrum["beam_scale"], spectrum["beam_scale_error"]
    if abs(wanted - spectrum["scale"]) <= error:
        return f"{peak}. That agrees with {beam}."
    return f"{peak}. To put it at {beam}, run again with --set energy.scale={wanted:.3f} (known to +- {error:.3f})."
