"""Where compiled kernels are kept.

numba notices an edit only in the file of the kernel itself, not in the helpers that it calls. So the folder is
named after all the kernels' sources, and every run and notebook of one user shares it.
"""

import hashlib
import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_EXACT = "EMSHOWER_KERNEL_CACHE"


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "emshower"


def kernel_cache() -> Path:
    """The folder for today's sources: below NUMBA_CACHE_DIR if that is set, else below the user's cache."""
    if _EXACT in os.environ:
        return Path(os.environ[_EXACT])
    digest = hashlib.sha256(bytes(_PACKAGE))
    for path in sorted([*_PACKAGE.glob("physics/**/*.py"), *_PACKAGE.glob("data/*.py")]):
        digest.update(path.read_bytes())
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache())
    return (base.parent if base.name.startswith("kernels-") else base) / f"kernels-{digest.hexdigest()[:16]}"


def use_kernel_cache() -> None:
    """Point numba at `kernel_cache()`. Call it before importing anything from `physics`."""
    os.environ["NUMBA_CACHE_DIR"] = str(kernel_cache())
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()
