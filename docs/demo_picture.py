"""Draw the README's picture from the demo's results: `python docs/demo_picture.py results docs/images/demo.png`."""

import io
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from emshower.plots.bricks import display_chart
from emshower.plots.paper import STYLE, draw_panel
from emshower.report.folder import RunFolder

COLOURS = 128  # a palette keeps the file small


def main(results: Path, target: Path) -> None:
    run = RunFolder(results)
    brick = run.bricks[0]
    view = run.view(0, brick["tracks"], brick["showers"])
    side = display_chart(view).panels[2]
    *_, tracks, axes_drawn, starts = side.layers
    scanned = tracks._replace(by=None, within=None, colour="#1c2430")
    panels = [
        side._replace(layers=[scanned], title=f"A simulated brick of {brick['tracks']:,} base tracks"),
        side._replace(
            layers=[tracks, axes_drawn, starts],
            title=f"The {brick['showers']} showers that emshower finds in it",
        ),
    ]
    picture = io.BytesIO()
    with matplotlib.rc_context({**STYLE, "font.size": 10, "axes.titlesize": 12}):
        figure = Figure((11, 3.9), layout="constrained")
        both = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, panel in zip(both, panels, strict=True):
            draw_panel(axes, panel, {})
            axes.set(xlim=(view.tracks["z"].min() - 1, view.tracks["z"].max() + 1))
            axes.set(ylim=(view.tracks["y"].min(), view.tracks["y"].max()))
            axes.label_outer()
        both[0].lines[0].set(linewidth=0.035)
        figure.savefig(picture, dpi=130)
    Image.open(picture).convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        target, optimize=True
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
