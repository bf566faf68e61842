"""Bricks in tiles: collider bricks laid side by side, through `emshower run`."""

import functools
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from harness import Bench, Timing, apart, job_seconds, megabytes, timed, typical
from targets import Target, baseline_timings

import emshower
from emshower import config
from emshower.data.tracks import COORDINATES
from emshower.formats.tracks import opened_stream
from emshower.formats.tracks.stream import PIECE_ROWS

WHOLE_BRICK = 6e9  # base tracks of SND@LHC
MOST_MEGABYTES = 2000  # of any job
# The products that are timed, under the names of their steps.
STEPS = {
    "ingest": ["stack"],
    "align": ["aligned"],
    "follow": ["beam"],
    "neighbours": ["links"],
    "chains, features": ["features", "problems"],
    "score, cluster": ["cores"],
    "showers": ["result"],
}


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


def _calibrate(path: Path, folder: Path) -> None:
    emshower.calibrate(path, {"detector": "snd"}).save(folder)


def _model(bench: Bench, scenario: str, make: bool = True) -> Path:
    """That of a self-calibrated run, if there was one."""
    folder = bench.folder / f"calibrated-{scenario}"
    if make and not folder.exists():
        apart(_calibrate, bench.bricks(scenario).files[0], folder)
    return folder


def _calibration_seconds(out: Path) -> float:
    """Of every job that only self-calibration needs, one after another, though some run side by side."""
    records = (out / "benchmarks").rglob("*.tsv")
    return sum(job_seconds(each) for each in records if re.search("calibrat|train_", str(each.relative_to(out))))


def _large(scenario: str, side: int, bench: Bench, calibrating: bool = False) -> Iterator[Timing | Target]:
    path, tracks = side_by_side(bench, scenario, side)
    work = f"{side} x {side} `{scenario}` bricks"
    words = ["run", path, "--set", f"tiles.tracks={round(config.load().tiles.tracks * bench.scale)}"]
    if calibrating:
        run = bench.command(work := f"{work}, self-calibrated", tracks, *words, "--detector", "snd")
        shutil.copytree(bench.folder / "out/model", _model(bench, scenario, make=False), dirs_exist_ok=True)
    else:
        run = bench.command(work, tracks, *words, "--model", _model(bench, scenario))
    whole, size, learning = run.whole, megabytes([path]), _calibration_seconds(bench.folder / "out")
    path.unlink()
    shutil.rmtree(bench.folder / "out")
    yield from (whole, *run.jobs)
    yield Target(f"{work}, peak memory of any job", whole.peak_mb or 0, MOST_MEGABYTES, True, "MB")
    if calibrating:
        yield Target(f"{work}, the jobs that calibrate", learning, 90, True, "s")
        return
    usual, more = baseline_timings(bench, "course")[1].rate(), WHOLE_BRICK / tracks
    yield Target(f"{work}, `emshower run`", whole.rate() / usual, 25, False, "x baseline on `course`")
    yield Target(f"{work}, intermediates on disk", (whole.disk_mb or 0) / size, 1.5, True, "x input")
    label, seconds = "a whole brick at that density, all its jobs in turn", sum(job.seconds for job in run.jobs)
    yield Timing(label, "extrapolated", int(WHOLE_BRICK), more * seconds, whole.peak_mb, more * (whole.disk_mb or 0))


def _step_seconds(path: Path, folder: Path) -> dict[str, float]:
    """On one thread, the second time round; and the time to copy the tracks once, which memory alone limits."""
    from emshower.physics.compute.kernels import set_threads
    from emshower.steps import Products

    set_threads(1)
    (brick,), model, seconds = emshower.load_tracks(path), emshower.load_model(folder), {}
    for _ in range(2):
        made = Products(model.config, brick=brick, origins=None, track_model=model.tracks, shower_model=model.showers)
        for step, products in STEPS.items():
            start = time.process_time()
            for product in products:
                made[product]
            seconds[step] = time.process_time() - start
    source = np.array(brick.tracks[:5])
    copy = source.copy()
    return seconds | {"copying the tracks once": min(timed(np.copyto, copy, source)[0] for _ in range(5))}


def _steps(bench: Bench) -> Iterator[Timing]:
    (path,), tracks = bench.bricks("lhc")
    seconds, _ = apart(_step_seconds, path, _model(bench, "lhc"))
    for step, own in seconds.items():
        yield Timing(f"{step}: {own / min(seconds.values()):.0f} x a copy", "Python, 1 thread", tracks, own)


def _couples(folder: Path) -> int:
    settings = config.load()
    with opened_stream(folder, settings.input, settings.limits) as stream:
        return sum(piece.rows for piece in stream.pieces(PIECE_ROWS))


def _fedra(bench: Bench) -> Iterator[Timing | Target]:
    """Only ROOT itself can write couples as ROOT 6 stores them, so this takes a folder of the user's."""
    if bench.fedra:
        reading = Timing(f"read {bench.fedra.name}", "Python", _couples(bench.fedra), typical(_couples, bench.fedra))
        yield from (reading, Target("Reading a FEDRA folder", reading.rate() / 1e6, 5, False, "million couples/s"))


CASES = {
    "calibration": functools.partial(_large, "lhc", 2, calibrating=True),
    "lhc-2": functools.partial(_large, "lhc", 2),
    "lhc-5": functools.partial(_large, "lhc", 5),
    "raw-2": functools.partial(_large, "raw", 2),
    "steps": _steps,
    "fedra": _fedra,
}
