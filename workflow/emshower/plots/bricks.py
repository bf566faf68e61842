"""A brick's event display, its showers close up, and its films. Positions are in millimetres."""

from typing import NamedTuple

import numpy as np

from emshower.plots.colours import BLUE, GREEN, INK, ORANGE, RED
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, strokes

AXES = {name: Axis(f"{name} [mm]") for name in "xyz"}
_BANDS = (("score ≥ 0.9", 0.9, 2, BLUE), ("0.5 to 0.9", 0.5, 0.9, ORANGE), ("below 0.5", -1, 0.5, RED))


class BrickView(NamedTuple):
    """As much of a reconstructed brick as can be drawn."""

    title: str
    pitch: float
    tracks: Frame  # x, y, z, tx, ty, score, shower, and truth if there is any
    showers: Frame  # shower, x, y, z, tx, ty, energy, tracks, and the box around each: x_low, x_high, ...
    along: Frame  # shower, depth, tracks
    lateral: Frame  # shower, radius, density, low, high
    sampling: str  # what was left out of `tracks`


def _axis_layers(showers: Frame, columns: str) -> list[Layer]:
    """Each shower's fitted axis and start."""
    length = showers["z_high"] - showers["z"]
    ends = {"x": showers["x"] + showers["tx"] * length, "y": showers["y"] + showers["ty"] * length}
    lines = Frame({name: strokes(showers[name], end) for name, end in {**ends, "z": showers["z_high"]}.items()})
    lines["shower"] = np.repeat(showers["shower"], 3)
    return [
        Layer("line", lines, tuple(columns), "fitted axis", INK, 0.7),
        Layer("points", showers, tuple(columns), "start", INK, 3.5),
    ]


def display_chart(view: BrickView, by: str = "shower") -> Chart:
    """The whole brick in three dimensions, then from two sides and along the beam."""

    def panel(columns: str) -> Panel:
        tracks = Layer("segments", view.tracks, tuple(columns), size=view.pitch, by=by)
        axes = tuple(AXES[name] for name in columns)
        fitted = (layer._replace(label="") for layer in _axis_layers(view.showers, columns))
        return Panel(axes, [tracks, *fitted], to_scale=columns == "xy")

    source = "true" if by == "truth" else "reconstructed"
    caption = f"Base tracks coloured by {source} shower, with the fitted axes and starts."
    panels = [panel(columns) for columns in ("zxy", "zx", "zy", "xy")]
    name = "display_truth" if by == "truth" else "display"
    return Chart(name, view.title, caption, panels, footnote=view.sampling)


def shower_chart(view: BrickView) -> Chart:
    def projection(columns: str) -> Panel:
        bands = [
            Layer("segments", view.tracks, tuple(columns), label, colour, 0.8 * view.pitch, within=("score", low, high))
            for label, low, high, colour in _BANDS
        ]
        layers = [*bands, *_axis_layers(view.showers, columns)]
        if columns == "zy":
            layers = [layer._replace(label="") for layer in layers]
        return Panel(tuple(AXES[name] for name in columns), layers, f"Projection on {columns[1]} and z")

    along = Panel(
        (Axis("depth behind the start [mm]"), Axis("tracks per film")),
        [Layer("bars", view.along, ("depth", "tracks"), size=0.85 * view.pitch)],
        "Longitudinal profile",
    )
    lateral = Panel(
        (Axis("distance from the axis [mm]", log=True), Axis("tracks per mm², all films", log=True)),
        [Layer("points", view.lateral, ("radius", "density"), size=5, errors=("low", "high"))],
        "Lateral profile",
    )
    showers = view.showers.take(np.argsort(-view.showers["tracks"], kind="stable"))
    rows = zip(showers["shower"].tolist(), showers["energy"], showers["tracks"], strict=True)
    options = {number: f"shower {number}: {energy:.1f} GeV, {tracks:,} tracks" for number, energy, tracks in rows}
    caption = "The profiles count every track of the shower; the projections hold those in the display."
    panels = [projection("zx"), projection("zy"), along, lateral]
    return Chart("shower", view.title, caption, panels, choice=Choice("shower", options))


def film_chart(films: Frame, titles: dict[int, str]) -> Chart:
    """`films` has the columns of a result's films/, with `place` to tell the bricks apart, and `density`."""
    film = Axis("film")
    table = Frame({name: films[name] for name in ("place", "film", "density", "efficiency", "dx", "dy")})
    table |= {name: 1000 * films[name] for name in ("rotation", "dtx", "dty")}
    # Where no film could be aligned to another, the residuals are unknown, not zero.
    measured = np.bincount(films["place"], films["matches"])[films["place"]] > 0
    table |= {name: np.where(measured, table[name], np.nan) for name in ("dx", "dy", "rotation", "dtx", "dty")}
    table = table.take(films["scanned"])

    def points(*series: tuple[str, str, str]) -> list[Layer]:
        return [Layer("points", table, ("film", key), label, colour, 4) for key, label, colour in series]

    angles = points(("dtx", "slope in x", BLUE), ("dty", "slope in y", ORANGE), ("rotation", "rotation", GREEN))
    panels = [
        Panel((film, Axis("tracks per mm²")), [Layer("bars", table, ("film", "density"), size=0.85)], "Density"),
        Panel((film, Axis("efficiency", limits=(0, 1.05))), points(("efficiency", "", BLUE)), "Efficiency"),
        Panel((film, Axis("shift [µm]")), points(("dx", "x", BLUE), ("dy", "y", ORANGE)), "Residual shift"),
        Panel((film, Axis("angle [mrad]")), angles, "Residual slope offset and rotation"),
    ]
    caption = (
        "A gap in the density is a lost film. The efficiency is the share of the stiff tracks crossing a film that it "
        "saw, and is missing where too few do. Residuals are as measured, before any correction."
    )
    return Chart("films", "Film by film", caption, panels, choice=Choice("place", titles))
