"""A film's position in the brick."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, Floats


def affine(a11: float, a12: float, a21: float, a22: float, b1: float, b2: float) -> F64:
    """FEDRA's six numbers as a 3 x 3 matrix that acts on (x, y, 1)."""
    return np.array([[a11, a12, b1], [a21, a22, b2], [0, 0, 1]], np.float64)


def is_sound(matrix: F64) -> bool:
    """Alignment shifts, turns and mirrors a film, and stretches it a little: it never halves or doubles its area."""
    return bool(np.isfinite(matrix).all() and 0.5 < abs(np.linalg.det(matrix)) < 2)


class Plate(NamedTuple):
    z: float
    position: F64
    shrinkage: float
    slope: F64

    def to_brick(self, x: Floats, y: Floats, tx: Floats, ty: Floats) -> tuple[F32, ...]:
        """x, y, z, tx and ty in the brick's frame."""
        turn = self.position[:2, :2]
        position = turn @ np.array([x, y]) + self.position[:2, 2:]
        slope = self.slope[:2, :2] @ turn @ np.array([tx, ty]) / self.shrinkage + self.slope[:2, 2:]
        return tuple(np.asarray(column, np.float32) for column in (*position, np.full(len(x), self.z), *slope))
