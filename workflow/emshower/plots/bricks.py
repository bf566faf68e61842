"""A brick's event display, its showers close up, and its films. Positions are in millimetres."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from emshower.data.tracks import BACKGROUND, UNNAMED
from emshower.plots.colours import INK, MEANS, PALE, PLAIN
from emshower.plots.description import Axis, Chart, Choice, Frame, Layer, Panel, strokes

AXES = {name: Axis(f"{name} [mm]") for name in "xyz"} | {f"t{name}": Axis(f"slope d{name}/dz") for name in "xy"}
MOST_AXES = 30  # more would hide the tracks
_BANDS = (("score ≥ 0.9", 0.9, 2), ("0.5 to 0.9", 0.5, 0.9), ("below 0.5", -1, 0.5))
_ALONG, _RING = "{depth} mm deep: {tracks} tracks", "{from} to {to} mm from the axis: {tracks} tracks"
_NO_LIMIT = 2**31


class BrickView(NamedTuple):
    """As much of a reconstructed brick as can be drawn."""

    title: str
    pitch: float
    tracks: Frame  # x, y, z, tx, ty, score, shower, and truth if there is any, numbered like the showers that match
    showers: Frame  # shower, x, y, z, tx, ty, energy, tracks, and the box around each: x_low, x_high, ...
    along: Frame  # shower, depth, tracks
    lateral: Frame  # shower, radius, density, low, high; and each ring's from, to and tracks
    sampling: str  # what was left out of `tracks`
    focus: int | None = None  # only the tracks around this shower are held
    sample: str = ""  # with the brick's number, how `emshower show` and the page's address name it
    brick: int = 0


def track_layers(tracks: Frame, columns: str, pitch: float, by: str, noun: str) -> list[Layer]:
    """Base tracks in the colours of the groups that the column `by` numbers. The last layer holds the groups."""
    plain, grouped = Layer("segments", tracks, tuple(columns), size=pitch), (tracks[by] != BACKGROUND).any()
    return [
        plain._replace(label=f"in no {noun}" if grouped else "base tracks", colour=PALE, within=(by, BACKGROUND, 0)),
        plain._replace(label="unnamed showers", colour=MEANS["unnamed showers"], within=(by, UNNAMED, BACKGROUND)),
        plain._replace(label=f"{noun}s, a colour each", by=by, within=(by, 0, _NO_LIMIT)),
    ]


def _axis_lines(showers: Frame) -> Frame:
    """Each shower's fitted axis, with its `rank` by energy."""
    last = np.where(
        showers["z_high"] - showers["z"] > showers["z"] - showers["z_low"], showers["z_high"], showers["z_low"]
    )
    ends = {name: showers[name] + showers[f"t{name}"] * (last - showers["z"]) for name in "xy"} | {"z": last}
    lines = Frame({name: strokes(showers[name], end) for name, end in ends.items()})
    rank = np.argsort(np.lexsort((-showers["tracks"], -showers["energy"])))
    return Frame(lines, shower=np.repeat(showers["shower"], 3), rank=np.repeat(rank, 3))


def _axis_layers(showers: Frame, lines: Frame, columns: str) -> list[Layer]:
    return [
        Layer("line", lines, tuple(columns), "fitted axis", INK, 0.7),
        Layer(
            "points", showers, tuple(columns), "start", INK, 3.5, hover="shower {shower}: {energy} GeV, {tracks} tracks"
        ),
    ]


def display_chart(view: BrickView, by: str = "shower") -> Chart:
    """The whole brick in three dimensions, then from two sides and along the beam."""
    lines, crowded = _axis_lines(view.showers), view.showers.size > MOST_AXES

    def panel(columns: str) -> Panel:
        tracks = track_layers(view.tracks, columns, view.pitch, by, "true shower" if by == "truth" else "shower")
        axes, starts = _axis_layers(view.showers, lines, columns)
        if crowded:
            axes, starts = axes._replace(size=0.4, within=("rank", 0, MOST_AXES)), starts._replace(size=2.2)
        return Panel(tuple(AXES[name] for name in columns), [*tracks, axes, starts], to_scale=columns == "xy")

    source = "true" if by == "truth" else "reconstructed"
    caption = f"Base tracks coloured by {source} shower, with the fitted axes and starts."
    panels = [panel(columns) for columns in ("zxy", "zx", "zy", "xy")]
    name = "display_truth" if by == "truth" else "display"
    note = view.sampling + f" Axes are drawn for the {MOST_AXES} most energetic showers." * crowded
    return Chart(name, view.title, caption, panels, footnote=note)


def shower_chart(view: BrickView) -> Chart:
    lines = _axis_lines(view.showers)

    def projection(columns: str) -> Panel:
        bands = [
            Layer(
                "segments",
                view.tracks,
                tuple(columns),
                label,
                MEANS[label],
                0.8 * view.pitch,
                within=("score", low, high),
            )
            for label, low, high in _BANDS
        ]
        layers = [*bands, *_axis_layers(view.showers, lines, columns)]
        return Panel(tuple(AXES[name] for name in columns), layers, f"Projection on {columns[1]} and z")

    along = Panel(
        (Axis("depth behind the start [mm]"), Axis("tracks per film", whole=True)),
        [Layer("bars", view.along, ("depth", "tracks"), size=0.85 * view.pitch, hover=_ALONG)],
        "Longitudinal profile",
    )
    lateral = Panel(
        (Axis("distance from the axis [mm]", log=True), Axis("tracks per mm², all films", log=True)),
        [Layer("points", view.lateral, ("radius", "density"), size=5, errors=("low", "high"), hover=_RING)],
        "Lateral profile",
    )
    showers = view.showers.take(np.argsort(-view.showers["tracks"], kind="stable"))
    held = Counter(view.tracks["shower"].tolist())
    options = {
        number: f"shower {number}: {f'{energy:.1f} GeV' if energy > 0 else 'no energy'}, {tracks:,} tracks"
        + f" ({held[number]:,} drawn)" * (held[number] < tracks)
        for number, energy, tracks in zip(
            *(showers[key].tolist() for key in ("shower", "energy", "tracks")), strict=True
        )
    }
    caption = "The profiles count every track of the shower."
    panels = [projection("zx"), projection("zy"), along, lateral]
    return Chart("shower", view.title, caption, panels, choice=Choice("shower", options))


def film_chart(films: Frame, titles: dict[int, str]) -> Chart:
    """`films` has the columns of a result's films/, with `place` to tell the bricks apart, and `density`."""
    film = Axis("film")
    table = Frame({name: films[name] for name in ("place", "film", "tracks", "density", "efficiency", "dx", "dy")})
    table |= {name: 1000 * films[name] for name in ("rotation", "dtx", "dty")}
    # Where no film could be aligned to another, the residuals are unknown, not zero.
    measured = np.bincount(films["place"], films["matches"])[films["place"]] > 0
    table |= {name: np.where(measured, table[name], np.nan) for name in ("dx", "dy", "rotation", "dtx", "dty")}
    table = table.take(films["scanned"])

    def points(unit: str, **labels: str) -> list[Layer]:
        return [
            Layer(
                "points",
                table,
                ("film", key),
                label,
                MEANS.get(label, PLAIN),
                4,
                hover=f"film {{film}}: {{{key}}} {unit}",
            )
            for key, label in labels.items()
        ]

    density = Layer(
        "bars", table, ("film", "density"), size=0.85, hover="film {film}: {tracks} tracks, {density} per mm²"
    )
    angles = points("mrad", dtx="x", dty="y", rotation="rotation")
    panels = [
        Panel((film, Axis("tracks per mm²")), [density], "Density"),
        Panel((film, Axis("efficiency", limits=(0, 1.05))), points("", efficiency=""), "Efficiency"),
        Panel((film, Axis("shift [µm]")), points("µm", dx="x", dy="y"), "Residual shift"),
        Panel((film, Axis("angle [mrad]")), angles, "Residual slope offset and rotation"),
    ]
    caption = (
        "A gap in the density is a lost film. The efficiency is the share of the stiff tracks crossing a film that it "
        "saw, and is missing where too few do. Residuals are as measured, before any correction."
    )
    return Chart("films", "Film by film", caption, panels, choice=Choice("place", titles))
