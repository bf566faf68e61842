"""Where compiled kernels are kept, and how processes share them.

numba notices an edit only in the file of the kernel itself, not in the helpers that it calls. So the folder is named
after the code of all the kernels, and every run and notebook of one user shares it.
"""

import contextlib
import fcntl
import functools
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from emshower import sources

KEPT = 4  # folders of kernels, the most recently used: enough for a few installed versions side by side


@functools.cache
def user_cache() -> Path:
    """Where the home folder cannot be written to, this process and those that it starts use a temporary one."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "emshower")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        home = Path(tempfile.gettempdir(), f"emshower-cache-{os.getuid()}")
        home.mkdir(0o700, exist_ok=True)
        # Kernels are code, so they are never taken from a folder that someone else has prepared.
        os.environ["XDG_CACHE_HOME"] = str(home) if home.lstat().st_uid == os.getuid() else tempfile.mkdtemp()
        (folder := Path(os.environ["XDG_CACHE_HOME"], "emshower")).mkdir(exist_ok=True)
    return folder


def kernel_cache() -> Path:
    """The folder for today's code: below NUMBA_CACHE_DIR if that is set, or else below the user's cache.

    Two versions of numba, as with a conda environment beside the user's own, would overwrite each other's kernels.
    """
    from importlib.metadata import version

    every = sources.modules(user_cache())
    key = sources.digest(every, (name for name in every if name.startswith(("emshower.physics", "emshower.data"))))
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache())
    return (base.parent if base.name.startswith("kernels-") else base) / f"kernels-{key}-{version('numba')}"


def use_kernel_cache() -> None:
    """Point numba at `kernel_cache()`. Importing anything from `physics` does this."""
    folder = kernel_cache()
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    with contextlib.suppress(OSError):  # another process may be clearing up too
        for old in sorted(folder.parent.glob("kernels-*"), key=os.path.getmtime)[:-KEPT] if is_new else ():
            shutil.rmtree(old)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if "numba" in sys.modules:  # it has read its environment already, and reads it again when it compiles
        import numba

        numba.njit(lambda: None)()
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
