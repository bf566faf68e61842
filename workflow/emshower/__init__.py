"""Find electromagnetic showers in nuclear-emulsion bricks.

    import emshower

    (brick,) = emshower.load_tracks("tracks.csv")   # or simulate("demo")
    model = emshower.calibrate(brick)               # or train(labelled_bricks), or load_model("results/model")
    result = emshower.reconstruct(brick, model)
    emshower.shower_table(result)                   # also track_table, link_table and feature_table
    emshower.plot_shower(brick, result)             # also plot_brick

Lengths are in micrometres, directions are slopes, and energies are in GeV. docs/tutorial.ipynb goes through each step.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emshower.api import *

__version__ = "0.2.0"
__all__ = [
    "Model",
    "calibrate",
    "evaluate",
    "feature_table",
    "link_table",
    "load_model",
    "load_tracks",
    "plot_brick",
    "plot_shower",
    "reconstruct",
    "shower_table",
    "simulate",
    "track_table",
    "train",
    "write_submission",
]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]


def __getattr__(name: str) -> Any:
    """Import the interface on first use, since the command line and each job need only a little of it."""
    if name not in __all__:
        raise AttributeError(f"module 'emshower' has no attribute {name!r}")
    from emshower import api

    globals().update({public: getattr(api, public) for public in __all__})
    return globals()[name]
