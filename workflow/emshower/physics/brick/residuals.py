"""From the measured steps between neighbouring films to each film's own residuals."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F64, Mask
from emshower.physics.compute.kernels import kernel


class Residuals(NamedTuple):
    """Micrometres, radians and slopes. Arrays of steps and of their errors have these columns."""

    dx: float
    dy: float
    rotation: float
    dtx: float
    dty: float


def add_up_steps(steps: F64, errors: F64, z: F64, measured: Mask) -> F64:
    """Each film's residuals from the steps between films, by least squares.

    Steps cannot tell a shift, shear or bend of the whole brick, and their errors would add up along it. So the
    residuals are also held to be no larger than the steps suggest, beyond their errors.
    """
    change = np.diff(np.eye(len(z)), axis=0)[measured]
    lever = np.abs(change) * np.diff(z)[measured, None] / 2  # a slope offset moves a track in the midplane too
    steps, errors = steps[measured], np.maximum(errors[measured], 1e-9)
    typical = np.median(errors, axis=0)
    size = np.sqrt(np.maximum(np.mean(steps**2, axis=0) - typical**2, 0.1 * typical**2))

    def solve(design: F64, *names: str) -> F64:
        columns = [Residuals._fields.index(name) for name in names]
        scale, error = np.repeat(size[columns], len(z)), errors[:, columns].T.ravel()
        solution = ridge_solve(design * scale / error[:, None], steps[:, columns].T.ravel() / error)
        return (scale * solution).reshape(len(columns), -1)

    both = np.block([[change, -lever], [0 * change, change]])
    (dx, dtx), (dy, dty), (rotation,) = solve(both, "dx", "dtx"), solve(both, "dy", "dty"), solve(change, "rotation")
    return np.array([dx, dy, rotation, dtx, dty])


@kernel
def ridge_solve(design: F64, target: F64) -> F64:
    """Least squares with a unit prior on every unknown, for a sparse `design`.

    LAPACK would wake BLAS's threads, which then spin on the cores for longer than a whole brick takes.
    """
    size = design.shape[1]
    system = np.zeros((size, size + 1))
    for row in range(len(design)):
        for i in range(size):
            if design[row, i]:
                for j in range(size):
                    system[i, j] += design[row, i] * design[row, j]
                system[i, size] += design[row, i] * target[row]
    for i in range(size):
        system[i, i] += 1
    for i in range(size):  # Gauss-Jordan; a positive definite matrix needs no pivoting
        for k in range(size):
            factor = system[k, i] / system[i, i]
            if k != i and factor:
                for j in range(i, size + 1):
                    system[k, j] -= factor * system[i, j]
    for i in range(size):
        system[i, size] /= system[i, i]
    return system[:, size].copy()
