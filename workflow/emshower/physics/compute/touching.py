"""Groups of cells that touch. scipy.ndimage would cost every job its import."""

import numpy as np

from emshower.data.arrays import I32, I64, Mask
from emshower.physics.compute.kernels import kernel


def touching(cells: Mask) -> list[tuple[I64, ...]]:
    """The films, rows and columns of each group of marked `cells`."""
    label = _connect(cells).ravel()
    marked = np.flatnonzero(label)
    marked = marked[np.argsort(label[marked], kind="stable")]
    groups = np.split(marked, np.flatnonzero(np.diff(label[marked], prepend=0)))[1:]
    return [np.unravel_index(group, cells.shape) for group in groups]


@kernel
def _connect(cells: Mask) -> I32:
    """Number the groups from 1."""
    films, rows, columns = cells.shape
    label, count = np.zeros(cells.shape, np.int32), 0
    for first in np.flatnonzero(cells):
        waiting = [(first // (rows * columns), first // columns % rows, first % columns)]
        if label[waiting[0]]:
            continue
        count += 1
        label[waiting[0]] = count
        while waiting:
            film, row, column = waiting.pop()
            for f in range(max(film - 1, 0), min(film + 2, films)):
                for r in range(max(row - 1, 0), min(row + 2, rows)):
                    for c in range(max(column - 1, 0), min(column + 2, columns)):
                        if cells[f, r, c] and not label[f, r, c]:
                            label[f, r, c] = count
                            waiting.append((f, r, c))
    return label
