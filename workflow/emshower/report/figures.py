"""The report's charts as matplotlib figures, for a finished run or for a brick in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emshower import config as configuration
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.results import Reconstruction
from emshower.data.tracks import Brick
from emshower.plots.bricks import BrickView, display_chart, shower_chart
from emshower.plots.description import Chart
from emshower.plots.paper import draw, save
from emshower.report.content import films_of, sections
from emshower.report.folder import RunFolder
from emshower.report.sampling import brick_view
from emshower.settings import ReportSettings
from emshower.steps import Products

ENDINGS = ("pdf", "png")

Folder = str | os.PathLike[str]


def run_figures(folder: Folder, config: Changes | None = None) -> dict[str, Figure]:
    """The figures of a whole run: truth, feature importance, studies and calorimeter.

    Parameters
    ----------
    folder : path
        The output folder of a finished run.
    config : mapping, optional
        Config keys under ``report``.

    Returns
    -------
    dict of Figure
        By name. Each axis states its unit.
    """
    return _drawn(run_charts(RunFolder(Path(folder)), configuration.load(config).report))


def brick_figures(
    folder: Folder,
    sample: str | None = None,
    brick: int | None = None,
    shower: int | None = None,
    config: Changes | None = None,
) -> dict[str, Figure]:
    """One brick of a run: its display, its films, and one shower.

    Parameters
    ----------
    folder : path
        The output folder of a finished run.
    sample : str, optional
        The sample's name, as in showers.csv.
    brick : int, optional
        The brick's number within the sample.
    shower : int, optional
        The shower to draw close up, numbered as in the result; by default the largest.
    config : mapping, optional
        Config keys, such as ``{"report.brick_tracks": 5000}``.

    Returns
    -------
    dict of Figure
        By name. Positions are in millimetres.
    """
    run = RunFolder(Path(folder))
    return _drawn(brick_charts(run, run.find(sample, brick, shower), configuration.load(config).report), shower)


def result_figures(
    brick: Brick, result: Reconstruction, shower: int | None = None, config: Changes | None = None
) -> dict[str, Figure]:
    """The display of a brick that `reconstruct` was given, and one shower.

    Parameters
    ----------
    brick : Brick
        Its base tracks, in micrometres.
    result : Reconstruction
        What `reconstruct` returned for it.
    shower : int, optional
        The shower to draw close up, numbered as in the result; by default the largest.
    config : mapping, optional
        Config keys, such as ``{"report.brick_tracks": 5000}``.

    Returns
    -------
    dict of Figure
        By name. Positions are in millimetres.
    """
    count = len(result.showers.x)
    if len(result.score) != len(brick.tracks.x):
        raise InputError("the result has another number of tracks than the brick; pass the brick it was made from")
    if shower is not None and not 0 <= shower < count:
        raise InputError(f"the result has {count} showers, numbered from 0; choose one of them")
    made = Products(configuration.load(config), brick=brick)
    parts = made["stack"], made["alignment"], result, brick.truth and brick.truth.shower
    view = brick_view(f"Brick {brick.number}", *parts, np.arange(count), made.settings.report.brick_tracks)
    return _drawn(_view_charts(view), shower)


def save_figures(figures: Mapping[str, Figure], folder: Folder) -> None:
    """Write each figure as <name>.pdf and <name>.png.

    Parameters
    ----------
    figures : mapping of Figure
        By name.
    folder : path
        Made if it does not exist.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        for ending in ENDINGS:
            save(figure, Path(folder, f"{name}.{ending}"))


def run_charts(run: RunFolder, settings: ReportSettings) -> list[Chart]:
    return [item for section in sections(run, settings) for item in section.items if isinstance(item, Chart)]


def brick_charts(run: RunFolder, place: int, settings: ReportSettings) -> list[Chart]:
    view = run.view(place, settings.brick_tracks, run.bricks[place]["showers"])
    return [*_view_charts(view), films_of(run, [place], settings.rows)]


def _view_charts(view: BrickView) -> Iterator[Chart]:
    yield from (display_chart(view, by) for by in ("shower", "truth") if by in view.tracks)
    if view.showers.size:
        yield shower_chart(view)


def _drawn(charts: Iterable[Chart], shower: int | None = None) -> dict[str, Figure]:
    return {chart.name: draw(chart, shower if chart.name == "shower" else None) for chart in charts}
