"""The method: arrays in, arrays out. Nothing here sees a path, a config dictionary or Snakemake."""

from emshower.cache import use_kernel_cache

use_kernel_cache()
