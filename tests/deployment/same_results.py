"""Fail unless two output folders hold the same results: `same_results.py A B [RELATIVE_TOLERANCE]`."""

import sys
from pathlib import Path

import h5py
import numpy as np


def arrays(folder):
    """Every dataset of every file in reco/, by file and name."""
    found = {}
    for path in sorted(Path(folder).glob("reco/*.h5")):
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            found |= {f"{path.name}:{name}": file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
    return found


def agree(a, b, tolerance):
    if a.dtype.kind == "f" and a.shape == b.shape:
        return np.allclose(a, b, rtol=tolerance, atol=0, equal_nan=True)
    return np.array_equal(a, b)


def main(first, second, tolerance="0"):
    a, b = arrays(first), arrays(second)
    assert a, f"{first} holds no results"
    unequal = {name for name in a.keys() & b.keys() if not agree(a[name], b[name], float(tolerance))}
    if different := unequal | (a.keys() ^ b.keys()):
        sys.exit(f"these differ: {', '.join(sorted(different))}")
    print(f"all {len(a)} arrays agree, to a relative tolerance of {tolerance}")


if __name__ == "__main__":
    main(*sys.argv[1:])
