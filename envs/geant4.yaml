# Rules that make new libraries. The first job compiles the project's few C++ classes against Geant4.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - geant4=11.4.2=noqt*
  - gxx=15.3.0
  - h5py=3.16.0
  - msgspec=0.20.0
  - numpy=2.4.6
  - python-xxhash=3.7.0
variables:
  EMSHOWER_PYTHON: python
