"""How each film lies in its brick, and the formula that takes that out. Plain numpy, so that reports can use it."""

from typing import Any, NamedTuple

from emshower.data.arrays import F64, I64


class Alignment(NamedTuple):
    """Each film's measured residuals: micrometres, radians about the film's centre, and slopes."""

    dx: F64
    dy: F64
    rotation: F64
    dtx: F64
    dty: F64
    matches: I64  # stiff tracks that align the film to the one before it
    efficiency: F64  # NaN where too few tracks cross the film
    applied: bool
    verdict: str


def corrected(position: Any, slope: Any, shift: Any, slope_offset: Any, turn: Any, centre: complex) -> tuple[Any, Any]:
    """Positions (x + iy, um) and slopes without their film's residuals, for arrays or for one track in a kernel.

    `turn` is exp(-i rotation).
    """
    return (position - shift - centre) * turn + centre, (slope - slope_offset) * turn
