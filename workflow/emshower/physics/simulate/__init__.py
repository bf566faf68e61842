"""Bricks from a library of particles and events: placing them, scanning them, and adding backgrounds."""

from emshower.physics.simulate.brick import fill_brick
from emshower.physics.simulate.films import draw_films
from emshower.physics.simulate.particles import draw_particles, part_of
from emshower.physics.simulate.placing import place_showers
from emshower.physics.simulate.scanning import measure
from emshower.physics.simulate.tables import join_tracks

__all__ = ["draw_films", "draw_particles", "fill_brick", "join_tracks", "measure", "part_of", "place_showers"]
