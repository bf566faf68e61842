"""What reconstruction reports, in the input's frame and row order."""

from typing import NamedTuple

from emshower.data.arrays import F32, F64, I32, Mask


class Showers(NamedTuple):
    x: F64  # start point, um
    y: F64
    z: F64
    tx: F64
    ty: F64
    energy: F64  # GeV
    energy_error: F64
    tracks: I32
    confidence: F64  # probability that this is a shower of its own: not noise, a muon or a fragment
    electron_probability: F64  # that it began with an electron or positron rather than a photon
    contained: Mask
    muon_start: Mask  # a through-going track passes through its start
    beyond_library: Mask  # its energy lies outside the range of the library, and is extrapolated


class Reconstruction(NamedTuple):
    score: F32  # probability of belonging to a shower
    shower: I32  # row in `showers`, or -1
    showers: Showers
    verdict: str = ""  # that the brick is clean, or each of its problems with the remedy
