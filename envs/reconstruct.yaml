# Rules that read and write only the workflow's own HDF5 files.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - h5py=3.16.0
  - numba=0.68.0
  - msgspec=0.20.0
  - numpy=2.4.6
  - pyyaml=6.0.3
  - python-xxhash=3.7.0
  - threadpoolctl=3.7.0
  - pip=26.2.1
  - pip:
      - deflate==0.9.0
variables:
  EMSHOWER_PYTHON: python
