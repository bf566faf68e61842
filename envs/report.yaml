# The report and its figures. Those of a brick in tiles take out its alignment with a kernel.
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
  - jinja2=3.1.6
  - matplotlib-base=3.11.2
  - plotly=7.1.0
variables:
  EMSHOWER_PYTHON: python
