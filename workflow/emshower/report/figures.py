"""The report's charts as matplotlib figures, for a finished run or for a brick in memory."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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
from emshower.report.content import films_of
from emshower.report.folder import Part, RunFolder
from emshower.report.sampling import brick_view
from emshower.report.sections import sections
from emshower.report.windows import around_shower
from emshower.settings import ReportSettings
from emshower.steps import Products

ENDINGS = ("pdf", "png")

Folder = str | os.PathLike[str]


def run_figures(folder: Folder, config: Changes | None = None) -> dict[str, Figure]:
    """The figures of a whole run: spectrum, causes, maps, truth, feature importance, studies and calorimeter.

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
    place, settings = run.find(sample, brick, shower), configuration.load(config)
    part = None if shower is None else around_shower(run, place, shower, settings)
    return _drawn(brick_charts(run, place, settings.report, shower, part))


def result_figures(
    brick: Brick,
    result: Reconstruction,
    shower: int | None = None,
    config: Changes | None = None,
    only: Collection[str] | None = None,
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
    only : list of str, optional
        The names of the figures to draw.

    Returns
    -------
    dict of Figure
        By name. Positions are in millimetres.
    """
    count = len(result.showers.x)
    if len(result.score) != len(brick.tracks.x):
        raise InputError("the result has another number of tracks than the brick; pass the brick it was made from")
    if shower is not None and not (isinstance(shower, int | np.integer) and 0 <= shower < count):
        raise InputError(f"the result has {count} showers, numbered from 0; choose one of them")
    made = Products(configuration.load(config), brick=brick)
    parts = made["stack"], made["alignment"], result, brick.truth and brick.truth.shower

    def view(focus: int | None) -> BrickView:
        numbers = np.arange(count) if focus is None else np.array([focus], int)
        return brick_view(f"Brick {brick.number}", *parts, numbers, made.settings.report.brick_tracks, focus)

    return _drawn(chart for chart in _view_charts(view, shower) if only is None or chart.name in only)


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


def brick_charts(
    run: RunFolder, place: int, settings: ReportSettings, shower: int | None = None, part: Part | None = None
) -> list[Chart]:
    """`part` holds the tracks around `shower`, where the brick is in tiles."""

    def view(focus: int | None) -> BrickView:
        return run.view(
            place, settings.brick_tracks, run.bricks[place]["showers"], focus, None if focus is None else part
        )

    return [*_view_charts(view, shower), films_of(run, [place], settings.rows)]


def _view_charts(view: Callable[[int | None], BrickView], shower: int | None) -> Iterator[Chart]:
    """The display may hold a sample of a shower's tracks, so the shower gets a view of its own."""
    whole = view(None)
    yield from (display_chart(whole, by) for by in ("shower", "truth") if by in whole.tracks)
    if shower is None and whole.showers.size:
        shower = int(whole.showers["shower"][whole.showers["tracks"].argmax()])
    if shower is not None:
        yield shower_chart(view(shower))


def _drawn(charts: Iterable[Chart]) -> dict[str, Figure]:
    return {chart.name: draw(chart) for chart in charts}
