"""Single particles from Geant4. This package runs in an environment of its own, which has no numba."""

import importlib.util
import os

from emshower.data.errors import InputError

if not (importlib.util.find_spec("geant4_pybind") and os.environ.keys() & {"G4LEDATA", "GEANT4_DATA_DIR"}):
    raise InputError("Geant4 or its data sets are missing: add Snakemake's option `--sdm conda`, which installs them")

# Without this, importing geant4_pybind offers to download every data set, needed or not.
os.environ.setdefault("GEANT4_DATA_DIR", "")
