"""`emshower inspect`: what a file holds, as the pipeline will see it."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emshower.cli.settings import layers
from emshower.config import load
from emshower.data.errors import InputError
from emshower.data.stack import Stack
from emshower.data.tracks import BACKGROUND, Brick, Truth
from emshower.formats.tracks import read_sample
from emshower.settings import Settings

_DETAILED_BRICKS = 3
_UNEVEN = 0.02  # of the pitch
_FEW_TRACKS = 50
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


def _oddities(brick: Brick, stack: Stack, scatter: float) -> Iterator[str]:
    geometry, base_tracks = stack.geometry, stack.base_tracks
    if stack.rows < _FEW_TRACKS:
        yield f"Only {stack.rows} track(s)."
    if len(geometry.film_z) == 1:
        yield "Every track is on one film, so no shower can be found."
    if len(lost := np.flatnonzero(geometry.film_tracks == 0)):
        yield f"No tracks on film(s) {', '.join(map(str, lost + 1))}, counting from 1 at the lowest z."
    if len(faint := np.flatnonzero(~geometry.scanned & (geometry.film_tracks > 0))):
        yield f"Film(s) {', '.join(map(str, faint + 1))} hold far fewer tracks than their neighbours, so count as lost."
    steps = np.diff(geometry.film_z)
    if len(steps) and np.ptp(steps) > _UNEVEN * geometry.pitch:
        yield f"The pitch is uneven: {steps.min():.0f} to {steps.max():.0f} um."
    if len(stack.duplicates):
        yield f"{len(stack.duplicates):,} row(s) repeat another; each is used once."
    if strays := stack.rows - len(base_tracks.z) - len(stack.duplicates):
        yield f"{strays:,} row(s) lie far outside the stack in z and are left out."
    films = np.split(base_tracks.z, base_tracks.first[1:-1])
    if off := sum(np.count_nonzero(np.abs(own - z) > scatter) for own, z in zip(films, geometry.film_z, strict=True)):
        yield f"{off:,} row(s) lie over {scatter:g} um from their nearest film."
    for name, column in brick.tracks._asdict().items():
        if name != "z" and column is not None and len(column) > 1 and column.min() == column.max():
            yield f"{name} is {column[0]:g} in every row."


def _details(brick: Brick, stack: Stack, scatter: float) -> Iterator[str]:
    geometry = stack.geometry
    columns = {name: column for name, column in brick.tracks._asdict().items() if column is not None}
    yield _line("tracks", f"{stack.rows:,}")
    yield _line("films", f"{np.count_nonzero(geometry.film_tracks)} with tracks, in {len(geometry.film_z)} places")
    yield _line("pitch", f"{geometry.pitch:.0f} um" if geometry.pitch else "none")
    yield _line("density", f"{_density(stack):.3g} tracks per mm^2 per film, over the area that they span")
    yield _line("columns", ", ".join(columns))
    for name, column in columns.items():
        low, high = column.min(), column.max()
        yield _line(
            f"  {name}", f"{low:.0f} to {high:.0f} um" if name in ("x", "y", "z") else f"{low:.3g} to {high:.3g}"
        )
    yield _line("truth", _truth(brick.truth))
    yield from (_line("odd", text) for text in _oddities(brick, stack, scatter))


def _in_brief(brick: Brick, stack: Stack, scatter: float) -> Iterator[str]:
    geometry = stack.geometry
    yield (
        f"  {stack.rows:,} tracks, {np.count_nonzero(geometry.film_tracks)} films, pitch {geometry.pitch:.0f} um, "
        f"density {_density(stack):.3g}"
    )
    yield from (_line("odd", text) for text in _oddities(brick, stack, scatter))


def describe(path: Path, config: Settings) -> str:
    """The format, films, pitch, density, columns and oddities. Raises InputError for a file that a run would refuse."""
    limits, films = config.limits, config.films
    sample = read_sample(path, config.input, limits)
    from emshower.physics.brick.films import stack_films

    lines = [
        str(path),
        _line("format", sample.format),
        _line("rows", f"{sample.rows:,} in {len(sample.bricks)} brick(s)"),
    ]
    lines += [_line("note", note) for note in sample.notes]
    for place, brick in enumerate(sample.bricks):
        try:
            stack = stack_films(brick.tracks, films, limits)
        except InputError as error:
            raise InputError(f"{path}, brick {brick.number}: {error}") from None
        if len(sample.bricks) > 1 or brick.number:
            lines.append(f"brick {brick.number}")
        lines += (_details if place < _DETAILED_BRICKS else _in_brief)(brick, stack, films.z_scatter)
    return "\n".join(lines)


def main(arguments: argparse.Namespace) -> int:
    """Describe every file, going on past those that cannot be read."""
    config, status = load(*layers(arguments)), 0
    for path in arguments.files:
        try:
            print(describe(path, config), flush=True)
        except InputError as error:
            print(f"emshower: {error}", file=sys.stderr)
            status = 1
    return status
