"""A film's position in the brick."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, Floats


def affine(a11: float, a12: float, a21: float, a22: float, b1: float, b2: float) -> F64:
    """FEDRA's six numbers as a 3 x 3 matrix that acts on (x, y, 1)."""
    return np.array([[a11, a12, b1], [a21, a22, b2], [0, 0, 1]], np.float64)


def is_sound(matrix: F64) -> bool:
    """Alignment shifts, turns and mirrors a film, and stretches it a little: it never halves or doubles its area."""
    return bool(np.isfinite(matrix).all() and 0.5 < abs(np.linalg.det(matrix)) < 2)


def named_plates(numbers: Iterable[int]) -> str:
    return "plate(s) " + ", ".join(map(str, sorted(numbers)))


class CorrectionMap(NamedTuple):
    """A further alignment for each cell of a grid in the brick's frame. Cells run along x first."""

    corner: F64
    size: F64  # of a cell
    shape: tuple[int, int]
    position: F64  # a matrix for each cell
    slope: F64  # likewise, with the turn and the shrinkage in it
    dz: F64  # by which a cell's tracks are moved along themselves

    def correct(self, position: F64, slope: F64) -> None:
        """Both have a row for x and one for y. Tracks outside the grid stay as they are."""
        # FEDRA rounds towards zero, so the first cells reach one cell further.
        column, row = ((position - self.corner[:, None]) / self.size[:, None]).astype(np.int64)
        inside = np.flatnonzero((column >= 0) & (column < self.shape[0]) & (row >= 0) & (row < self.shape[1]))
        cell = (row * self.shape[0] + column)[inside]
        for values, matrices in ((slope, self.slope), (position, self.position)):
            own = matrices[cell, :2]
            values[:, inside] = np.einsum("nij,jn->in", own[..., :2], values[:, inside]) + own[..., 2].T
        position[:, inside] += slope[:, inside] * self.dz[cell]


class Plate(NamedTuple):
    z: float
    position: F64
    shrinkage: float
    slope: F64
    local: CorrectionMap | None = None

    def whole_slope(self) -> F64:
        """The turn, the shrinkage and the slope affine as one matrix."""
        turn = np.eye(3)
        turn[:2, :2] = self.position[:2, :2] / self.shrinkage
        return self.slope @ turn

    def to_brick(self, x: Floats, y: Floats, tx: Floats, ty: Floats) -> tuple[F32, ...]:
        """x, y, z, tx and ty in the brick's frame."""
        position, slope = (
            matrix[:2, :2] @ np.array(values, np.float64) + matrix[:2, 2:]
            for matrix, values in ((self.position, [x, y]), (self.whole_slope(), [tx, ty]))
        )
        if self.local:
            self.local.correct(position, slope)
        return (*position.astype(np.float32), np.full(len(x), self.z, np.float32), *slope.astype(np.float32))
