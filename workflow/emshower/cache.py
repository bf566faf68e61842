"""Where compiled kernels are kept, and how processes share them.

numba notices an edit only in the file of the kernel itself, not in the helpers that it calls. So the folder is named
after the code of all the kernels, and every run and notebook of one user shares it.
"""

import fcntl
import os
import sys
import threading
from pathlib import Path
from typing import Any

from emshower import sources


def user_cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "emshower"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def kernel_cache() -> Path:
    """The folder for today's code: below NUMBA_CACHE_DIR if that is set, or else below the user's cache."""
    if "EMSHOWER_KERNEL_CACHE" in os.environ:
        return Path(os.environ["EMSHOWER_KERNEL_CACHE"])
    every = sources.modules(user_cache())
    key = sources.digest(every, (name for name in every if name.startswith(("emshower.physics", "emshower.data"))))
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache())
    return (base.parent if base.name.startswith("kernels-") else base) / f"kernels-{key}"


def use_kernel_cache() -> None:
    """Point numba at `kernel_cache()`. Importing anything from `physics` does this."""
    folder = kernel_cache()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if "numba" in sys.modules:  # it has read its environment already
        sys.modules["numba"].config.CACHE_DIR = str(folder)
    _take_turns(os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o666))


def _take_turns(lock: int) -> None:
    """Let one process at a time compile, since two that save one kernel at once can corrupt its index.

    numba's Event API says when it works on a kernel, from the look into the cache to the saving, and when it compiles.
    """
    from numba.core import event

    class Turns(event.Listener):
        guard, depth, alone = threading.Lock(), 0, False

        def on_start(self, begun: Any) -> None:
            with self.guard:
                self.depth += 1
                if self.depth == 1:
                    fcntl.lockf(lock, fcntl.LOCK_SH)
                if begun.kind == "numba:compile" and not self.alone:
                    fcntl.lockf(lock, fcntl.LOCK_UN)  # or two readers that both want to write would wait for ever
                    fcntl.lockf(lock, fcntl.LOCK_EX)
                    self.alone = True

        def on_end(self, _: Any) -> None:
            with self.guard:
                self.depth -= 1
                if self.depth == 0:
                    fcntl.lockf(lock, fcntl.LOCK_UN)
                    self.alone = False

    turns = Turns()
    for kind in ("numba:compiler_lock", "numba:compile"):
        event.register(kind, turns)
