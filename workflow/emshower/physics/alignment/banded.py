"""Solve symmetric banded systems.

LAPACK would wake BLAS's threads, which then spin on the cores for longer than a whole brick takes.
"""

from emshower.data.arrays import F64
from emshower.physics.compute.kernels import kernel


@kernel
def solve_banded(band: F64, targets: F64) -> F64:
    """The solution for each column of `targets`. `band[i, k]` is element (i, i + k) of a positive definite matrix."""
    band, result = band.copy(), targets.copy()
    size, width = band.shape
    for i in range(size):  # Gaussian elimination; a positive definite matrix needs no pivoting
        for k in range(1, min(width, size - i)):
            factor = band[i, k] / band[i, 0]
            if factor:
                for j in range(width - k):
                    band[i + k, j] -= factor * band[i, k + j]
                for column in range(result.shape[1]):
                    result[i + k, column] -= factor * result[i, column]
    for i in range(size - 1, -1, -1):
        for column in range(result.shape[1]):
            for k in range(1, min(width, size - i)):
                result[i, column] -= band[i, k] * result[i + k, column]
            result[i, column] /= band[i, 0]
    return result
