"""The method: arrays in, arrays out. Nothing here sees a path, a config dictionary or Snakemake."""
