"""The formulas of `data.alignment`, for kernels to call."""

from emshower.data import alignment
from emshower.physics.compute.kernels import inline

mapped, grid_cell, interpolated = inline(alignment.mapped), inline(alignment.grid_cell), inline(alignment.interpolated)
