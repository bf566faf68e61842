"""The truth about a simulated brick."""

from typing import NamedTuple

from emshower.data.arrays import F64, Mask


class TrueFilms(NamedTuple):
    """The truth about a simulated brick's films: micrometres, radians about the film's centre, and slopes."""

    z: F64
    lost: Mask
    dx: F64
    dy: F64
    rotation: F64
    dtx: F64
    dty: F64
    scale_x: F64  # the share by which lengths along x are too long
    scale_y: F64
    shear: F64
    shrinkage: F64  # the share by which slopes are too steep
    dz: F64  # how far the film lies behind `z`, which its tracks state
    # By film and wave: tracks move by (wave_dx, wave_dy) cos(wave_kx x + wave_ky y + wave_phase), from the centre.
    wave_kx: F64
    wave_ky: F64
    wave_phase: F64
    wave_dx: F64
    wave_dy: F64
