"""`emshower inspect`: what a file holds, as the pipeline will see it."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emshower.cli.settings import layers
from emshower.config import load
from emshower.data.errors import InputError
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND, Brick, Sample, Truth
from emshower.formats.hits.reading import holds_hits, read_hits
from emshower.settings import Settings
from emshower.spooling import ManyBricks, Overview, large_stream, overview, read_region
from emshower.steps import Products

_DETAILED_BRICKS = 3
_SAMPLE = 100_000


def _line(label: str, text: str) -> str:
    return f"  {label:<9}{text}"


def _density(stack: Stack) -> float:
    """The plain mean, which a user can check. The middle 98 % along each axis gives a span that strays cannot widen."""
    step = max(len(stack.base_tracks.x) // _SAMPLE, 1)
    spans = [np.ptp(np.quantile(column[::step], [0.01, 0.99])) / 0.98 for column in stack.base_tracks[:2]]
    area = max(float(spans[0] * spans[1]), 1.0) / 1e6
    return len(stack.base_tracks.x) / int(np.count_nonzero(stack.geometry.film_tracks)) / area


def _truth(truth: Truth | None) -> str:
    if truth is None:
        return "none"
    showers = truth.shower.max() + 1 if truth.origins is None else len(truth.origins.x)
    text = f"{np.count_nonzero(truth.shower != BACKGROUND):,} shower tracks"
    if showers > 0:
        text += f" in {showers:,} shower(s), {'without' if truth.origins is None else 'with'} origins"
    return text


def _verdict(brick: Products) -> str:
    """What a run will say too, short of what only a model can tell. Raises an InputError if a run would refuse it."""
    from emshower.physics.brick.verdict import verdict

    return verdict(brick["problems"], brick["alignment"])


def _details(brick: Brick, stack: Stack, large: Overview | None = None) -> Iterator[str]:
    """Of a `large` brick, `brick` is the sample window."""
    geometry = stack.geometry
    columns = {name: column for name, column in brick.tracks._asdict().items() if column is not None}
    yield _line("tracks", f"{large.tracks if large else stack.rows:,}")
    yield _line("films", f"{np.count_nonzero(geometry.film_tracks)} with tracks, in {len(geometry.film_z)} places")
    if stack.plate is not None:
        yield _line("plates", f"{stack.plate[0]} to {stack.plate[-1]}")
    yield _line("pitch", f"{geometry.pitch:.0f} um" if geometry.pitch else "none")
    if len(steps := np.diff(geometry.film_z)) and np.ptp(steps) >= 1:
        yield _line("", f"from {steps.min():.0f} to {steps.max():.0f} um")
    yield _line("density", f"{_density(stack):.3g} tracks per mm^2 per film, over the area that they span")
    yield _line("columns", ", ".join(columns))
    for name, column in columns.items():
        low, high = large.ranges[name] if large else (column.min(), column.max())
        yield _line(
            f"  {name}", f"{low:.0f} to {high:.0f} um" if name in ("x", "y", "z") else f"{low:.3g} to {high:.3g}"
        )
    yield _line("truth", f"{large.labelled:,} shower tracks" if large and large.labelled else _truth(brick.truth))


def _read(path: Path, config: Settings) -> tuple[Sample, Overview | None]:
    with large_stream(path, config) as stream, contextlib.suppress(ManyBricks):
        if stream and len((large := overview(stream, config.tiles)).tiling.boxes) > 1:
            tiles = f"A run cuts it into {len(large.tiling.boxes):,} tiles."
            note = f"{tiles} The films, the density and the verdict are those of {large.tiling.sample}."
            return Sample([large.window], large.rows, stream.format, [*stream.notes, note]), large
    return read_region(path, config), None


def _in_brief(stack: Stack) -> Iterator[str]:
    geometry = stack.geometry
    yield (
        f"  {stack.rows:,} tracks, {np.count_nonzero(geometry.film_tracks)} films, pitch {geometry.pitch:.0f} um, "
        f"density {_density(stack):.3g}"
    )


def _of_hits(path: Path, config: Settings) -> Iterator[str]:
    from emshower.physics.calorimeter.events import arrange

    hits, particle, tags, kind, notes = read_hits(path, config.calorimeter.collections, config.limits.rows)
    events = arrange(hits, config.calorimeter.cell_size)
    yield from (str(path), _line("format", f"{kind}, for `emshower calo`"))
    yield _line("hits", f"{len(hits.x):,} in {len(events.number):,} event(s)")
    yield from (_line("note", note) for note in notes)
    for name, count in zip(*np.unique(tags.get("collection", []), return_counts=True), strict=True):
        yield _line("", f"{count:,} in {name}")
    yield _line("cells", f"{events.size.min():.3g} to {events.size.max():.3g} mm")
    for name, unit in {"x": " mm", "y": " mm", "z": " mm", "layer": "", "energy": " GeV"}.items():
        if (column := getattr(hits, name)) is not None:
            yield _line(f"  {name}", f"{column.min():.4g} to {column.max():.4g}{unit}")
    yield _line("energy", f"{hits.energy.sum():.6g} GeV in all")
    yield _line("truth", "none" if particle is None else f"{np.count_nonzero(particle >= 0):,} hits of known particles")


def _holds_hits(path: Path, config: Settings) -> bool:
    with contextlib.suppress(InputError):  # the reader of tracks has said what is wrong
        return not config.input.columns.tx and holds_hits(path, config.limits.rows)
    return False


def describe(path: Path, config: Settings) -> tuple[str, list[str]]:
    """The format, films, pitch, density, columns and verdicts; and a line for each brick that a run would refuse."""
    try:
        (sample, large), refusals = _read(path, config), []
    except InputError:
        if not _holds_hits(path, config):
            raise
        return "\n".join(_of_hits(path, config)), []
    lines = [
        str(path),
        _line("format", sample.format),
        _line("rows", f"{sample.rows:,} in {len(sample.bricks)} brick(s)"),
    ]
    lines += [_line("note", note) for note in sample.notes]
    for index, brick in enumerate(sample.bricks):
        if len(sample.bricks) > 1 or brick.number:
            lines.append(f"brick {brick.number}")
        made = Products(config, brick=brick)
        try:
            stack = made["stack"]
            lines += _details(brick, stack, large) if index < _DETAILED_BRICKS else _in_brief(stack)
            lines.append(_line("verdict", _verdict(made)))
        except InputError as error:
            lines.append(_line("verdict", f"Refused: {error}."))
            refusals.append(f"{path}, brick {brick.number}: {error}")
    return "\n".join(lines), refusals


def main(arguments: argparse.Namespace) -> int:
    """Describe every file, going on past those that cannot be read."""
    config, status = load(*layers(arguments)), 0
    for path in arguments.files:
        try:
            text, refusals = describe(path, config)
            print(text, flush=True)
        except InputError as error:
            refusals = [str(error)]
        for refusal in refusals:
            print(f"emshower: {refusal}", file=sys.stderr)
            status = 1
    return status
