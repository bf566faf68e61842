"""Fail unless two output folders hold the same results: `same_results.py A B`."""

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


def differences(first, second):
    a, b = arrays(first), arrays(second)
    assert a, f"{first} holds no results"
    return sorted(a.keys() ^ b.keys()) + [
        name for name in a if name in b and not np.array_equal(a[name], b[name], equal_nan=a[name].dtype.kind == "f")
    ]


if __name__ == "__main__":
    if different := differences(*sys.argv[1:]):
        sys.exit(f"these differ: {', '.join(different)}")
    print(f"all {len(arrays(sys.argv[1]))} arrays are identical")
