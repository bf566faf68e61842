# Rules that fit showers' shapes, grow trees or train networks.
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
  - scipy=1.17.1
  - scikit-learn=1.9.1
  - py-xgboost=3.2.0=cpu*
  - jax=0.10.2
  - jaxlib=0.10.2=cpu*
  - optax=0.2.8
variables:
  EMSHOWER_PYTHON: python
