# The rule that generates neutrino events.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - pythia8=8.312
  - h5py=3.16.0
  - msgspec=0.20.0
  - numpy=2.4.6
  - python-xxhash=3.7.0
variables:
  EMSHOWER_PYTHON: python
