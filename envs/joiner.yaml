# The rule that trains the calorimeter's joining network.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - h5py=3.16.0
  - numba=0.68.0
  - msgspec=0.20.0
  - numpy=2.4.6
  - python-xxhash=3.7.0
  - scikit-learn=1.9.1
variables:
  EMSHOWER_PYTHON: python
