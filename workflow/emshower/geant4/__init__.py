"""Single particles from Geant4. This package runs in an environment of its own, which has no numba."""

import os

# Without this, importing geant4_pybind offers to download every data set, needed or not.
os.environ.setdefault("GEANT4_DATA_DIR", "")
