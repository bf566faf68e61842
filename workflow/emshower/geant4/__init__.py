"""Particles through Geant4. This package runs in an environment of its own, which has no numba."""
