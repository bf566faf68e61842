"""One module per rule, each with `run(job)`: read HDF5, call physics, write HDF5."""
