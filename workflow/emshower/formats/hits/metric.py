"""A user's metric, from their own Python file."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from emshower.data.errors import InputError


def load_metric(path: Path, metric: str) -> Callable[..., float]:
    """The function that `metric`, FILE.py:FUNCTION, names in the file at `path`."""
    name = metric.rpartition(":")[2]
    module = sys.modules["emshower_user_metric"] = ModuleType("emshower_user_metric")
    module.__file__ = str(path)
    try:
        # Python's own loader would trust its byte code after an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{path}: cannot be run ({cause}); correct it, or calorimeter.tree.metric") from error
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{path}: has no function {name}; correct calorimeter.tree.metric")
    return function  # type: ignore[no-any-return]
