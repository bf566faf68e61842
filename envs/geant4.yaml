# Rules that make new libraries. Activating the data packages tells Geant4 where they are.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - geant4-data-emlow=8.8.0
  - geant4-data-ensdfstate=3.0
  - geant4-data-particlexs=4.2.0
  - geant4-data-photonevaporation=6.1.2
  - h5py=3.16.0
  - msgspec=0.20.0
  - numpy=2.4.6
  - pip=26.2.1
  - python-xxhash=3.7.0
  - pip:
      - geant4-pybind==0.1.3
variables:
  EMSHOWER_PYTHON: python
