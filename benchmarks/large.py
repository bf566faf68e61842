"""Bricks in tiles: collider bricks laid side by side, through `emshower run`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from harness import Bench, Timing, megabytes
from targets import Target, baseline_timings

from emshower import config
from emshower.data.tracks import COORDINATES

WHOLE_BRICK = 6e9  # base tracks of SND@LHC
SIDES = {"lhc": (2, 5), "raw": (2,)}  # bricks along each edge


def side_by_side(bench: Bench, scenario: str, side: int) -> tuple[Path, int]:
    """A file with `side` x `side` copies of one brick, without its truth; and its number of tracks."""
    (source,), count = bench.bricks(scenario)
    size, path = config.load(bench.resized(scenario)).simulate, bench.folder / f"{scenario}-{side}.h5"
    with h5py.File(source) as brick, h5py.File(path, "w") as file:
        for name in COORDINATES:
            values, column = brick[f"tracks/{name}"][:], file.create_dataset(f"tracks/{name}", (side**2 * count,), "f4")
            for copy in range(side**2):
                shift = {"x": copy % side * size.width, "y": copy // side * size.height}.get(name, 0)
                column[copy * count : (copy + 1) * count] = values + np.float32(shift)
    return path, side**2 * count


def _large(bench: Bench, scenario: str) -> Iterator[Timing | Target]:
    usual, model = baseline_timings(bench, "course")[1].rate(), bench.folder / f"calibrated-{scenario}"
    smaller = ["--set", f"tiles.tracks={round(config.load().tiles.tracks * bench.scale)}"]
    for side in SIDES[scenario]:
        path, tracks = side_by_side(bench, scenario, side)
        work = f"{side} x {side} `{scenario}` bricks"
        if not model.exists():
            whole, jobs = bench.command(f"{work}, self-calibrated", tracks, "run", path, "--detector", "snd", *smaller)
            shutil.copytree(bench.folder / "out/model", model)
            yield from (whole, *jobs)
            calibrating = whole.peak_mb or 0, whole.seconds
        else:
            calibrating = None
        whole, jobs = bench.command(work, tracks, "run", path, "--model", model, *smaller)
        yield from (whole, *jobs)
        if calibrating:
            yield Target(f"{work}, self-calibration", calibrating[1] - whole.seconds, 90, True, "s more")
            yield Target(f"{work}, self-calibrated, peak memory of any job", calibrating[0], 2000, True, "MB")
        if scenario == "lhc":
            yield Target(f"{work}, `emshower run`", whole.rate() / usual, 25, False, "x baseline on `course`")
        yield Target(f"{work}, peak memory of any job", whole.peak_mb or 0, 2000, True, "MB")
        yield Target(f"{work}, intermediates on disk", (whole.disk_mb or 0) / megabytes([path]), 1.5, True, "x input")
        path.unlink()
    more = WHOLE_BRICK / tracks
    label = f"a whole brick at the density of `{scenario}`, extrapolated"
    yield Timing(label, "emshower", int(WHOLE_BRICK), more * whole.seconds, whole.peak_mb, more * (whole.disk_mb or 0))


CASES = {scenario: lambda bench, scenario=scenario: _large(bench, scenario) for scenario in SIDES}
