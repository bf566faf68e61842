"""Find electromagnetic showers in nuclear-emulsion bricks."""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emshower.api import *

__version__ = "0.1.0"
__all__ = [
    "Model",
    "calibrate",
    "evaluate",
    "load_model",
    "load_tracks",
    "reconstruct",
    "shower_table",
    "simulate",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import the interface on first use, since the command line and each job need only a little of it."""
    if name not in __all__:
        raise AttributeError(f"module 'emshower' has no attribute {name!r}")
    from emshower import api

    globals().update({public: getattr(api, public) for public in __all__})
    return globals()[name]
