"""Pictures of a brick in memory. matplotlib is imported when the first is drawn."""

from typing import TYPE_CHECKING

from emshower import config as configuration
from emshower.api.arguments import Source, one_brick, results_of
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.results import Reconstruction, no_showers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_brick(brick: Source, result: Reconstruction | None = None, config: Changes | None = None) -> "Figure":
    """Draw a brick's base tracks in three dimensions, from two sides and along the beam.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    result : Reconstruction, optional
        Its showers are coloured. Without it, the true ones are, if the brick has truth.
    config : mapping, optional
        Config keys, such as ``{"report.brick_tracks": 5000}``.

    Returns
    -------
    matplotlib.figure.Figure
        In millimetres. A notebook shows it, and its `savefig` writes it.
    """
    from emshower.report.figures import result_figures

    brick = one_brick(brick, configuration.load(config))
    name = "display_truth" if result is None and brick.truth else "display"
    (result,) = [no_showers(len(brick.tracks.x))] if result is None else results_of(result, [brick])
    return result_figures(brick, result, config=config, only=[name])[name]


def plot_shower(
    brick: Source, result: Reconstruction, shower: int | None = None, config: Changes | None = None
) -> "Figure":
    """Draw every track of one shower from two sides, with its longitudinal and lateral profiles.

    Parameters
    ----------
    brick : Brick, or what `load_tracks` reads
    result : Reconstruction
        What `reconstruct` returned for it.
    shower : int, optional
        A row of `shower_table`; by default the shower with most tracks.
    config : mapping, optional
        Config keys for reading the brick.

    Returns
    -------
    matplotlib.figure.Figure
        In millimetres. A notebook shows it, and its `savefig` writes it.
    """
    from emshower.report.figures import result_figures

    brick = one_brick(brick, configuration.load(config))
    (result,) = results_of(result, [brick])
    if not len(result.showers.x):
        raise InputError("the result has no shower to draw; plot_brick shows the brick")
    return result_figures(brick, result, shower, config, only=["shower"])["shower"]
