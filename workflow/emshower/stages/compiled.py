"""Loading compiled kernels quickly, and sharing them safely between jobs that run at the same time."""

import fcntl
import os
from pathlib import Path
from typing import Any

from numba.core import entrypoints
from numba.core.caching import Cache
from numba.core.runtime import rtsys


def share_kernels() -> None:
    """Change how this process reads and writes numba's cache.

    numba sets up its whole compiler, and imports every package that extends it, before it looks in the cache. That
    costs more than most jobs' work, so here it waits for a miss. And two processes that save one kernel at once can
    corrupt its index, so the first to miss a kernel holds a lock until it has saved it, and the others then load it.
    """
    load, save = Cache.load_overload, Cache.save_overload
    load_extensions, entrypoints.init_all = entrypoints.init_all, lambda: None
    held: dict[Cache, int] = {}

    def load_overload(cache: Any, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        found = cache._load_overload(signature, context)
        if found is None and cache not in held:
            held[cache] = _locked(Path(cache.cache_path) / f"{cache._impl.filename_base}.lock")
            load_extensions()
            found = load(cache, signature, context)
            if found is not None:
                os.close(held.pop(cache))
        return found

    def save_overload(cache: Any, signature: Any, data: Any) -> None:
        save(cache, signature, data)
        if cache in held:
            os.close(held.pop(cache))

    Cache.load_overload, Cache.save_overload = load_overload, save_overload  # type: ignore[method-assign,assignment]


def _locked(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    fcntl.lockf(descriptor, fcntl.LOCK_EX)
    return descriptor
