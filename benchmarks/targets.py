"""The speed and memory that the project aims for, each measured beside the baseline."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import EMSHOWER, Bench, Bricks, Timing, apart, call, megabytes, timed, typical

import emshower

BASELINE_BRICKS = 2  # its speed varies little from brick to brick


class Target(NamedTuple):
    work: str
    measured: float
    limit: float
    at_most: bool
    unit: str

    def met(self) -> bool:
        return self.measured <= self.limit if self.at_most else self.measured >= self.limit


def _baseline(training: list[Path], files: list[Path]) -> tuple[float, float]:
    import baseline

    learn, test = ([brick for path in paths for brick in emshower.load_tracks(path)] for paths in (training, files))
    seconds, recipe = timed(baseline.train, learn)
    return seconds, sum(timed(baseline.reconstruct, brick, recipe)[0] for brick in test)


def baseline_timings(bench: Bench, scenario: str) -> tuple[Timing, Timing]:
    """The baseline's training with tuning, and its reconstruction of bricks already in memory."""
    training, test = bench.training(scenario), bench.bricks(scenario, BASELINE_BRICKS)
    (learn, apply), peak = bench.once(("baseline", scenario), lambda: apart(_baseline, training.files, test.files))
    return (
        Timing(f"train on {len(training.files)} `{scenario}` bricks", "baseline", training.tracks, learn, peak),
        Timing(f"reconstruct `{scenario}`", "baseline", test.tracks, apply, peak),
    )


def _reconstruct(files: list[Path], folder: Path) -> float:
    model = emshower.load_model(folder)
    return sum(typical(emshower.reconstruct, emshower.load_tracks(path)[0], model) for path in files)


def python_timing(work: str, bricks: Bricks, model: Path) -> Timing:
    """`emshower.reconstruct` on bricks already in memory."""
    return Timing(work, "Python", bricks.tracks, *apart(_reconstruct, bricks.files, model))


def _neighbours(path: Path) -> tuple[float, float]:
    from emshower import config
    from emshower.physics.brick.films import stack_films
    from emshower.physics.compute.kernels import set_threads
    from emshower.physics.tracking.links import find_links

    settings, seconds = config.load(), []
    stack = stack_films(emshower.load_tracks(path)[0].tracks, settings.films, settings.limits)
    for count in (1, 2):
        set_threads(count)
        seconds.append(typical(find_links, stack, settings.neighbours))
    return seconds[0], seconds[1]


def _against_baseline(bench: Bench) -> Iterator[Timing | Target]:
    for scenario, factor in (("course", 40), ("overlap", 2)):
        (model, training), (usual_training, usual) = bench.model(scenario), baseline_timings(bench, scenario)
        ours = python_timing(usual.work, bench.bricks(scenario, BASELINE_BRICKS), model)
        yield from (usual, ours, usual_training, training)
        yield Target(f"`{scenario}`, Python API", ours.rate() / usual.rate(), factor, False, "x baseline")
        if scenario == "course":
            speed = usual_training.seconds / training.seconds
            yield Target("Training on 6 `course` bricks", speed, 2, False, "x baseline")
            work, trees = "`course`, with `refine.kind: trees`", bench.model(scenario, "trees")[0]
            yield (ours := python_timing(work, bench.bricks(scenario, BASELINE_BRICKS), trees))
            yield Target(f"{work}, Python API", ours.rate() / usual.rate(), 80, False, "x baseline")


def _commands(bench: Bench) -> Iterator[Timing | Target]:
    usual = baseline_timings(bench, "course")[1].rate()
    full = bench.bricks("full")
    whole, jobs = bench.command(
        "reconstruct `full`", full.tracks, "run", *full.files, "--model", bench.model("dense")[0]
    )
    yield from (whole, *jobs)
    yield Target("`full`, `emshower run`", whole.rate() / usual, 20, False, "x baseline on `course`")
    yield Target("`full`, peak memory of any job", whole.peak_mb or 0, 2000, True, "MB")
    yield Target("`full`, intermediates on disk", (whole.disk_mb or 0) / megabytes(full.files), 3, True, "x input")
    for together, form, factor in ((False, "20 files", 3), (True, "one file", 15)):
        bricks, work = bench.bricks("course", 20, together=together), f"20 `course` bricks as {form}"
        whole, jobs = bench.command(work, bricks.tracks, "run", *bricks.files, "--model", bench.model("course")[0])
        yield from (whole, *jobs)
        yield Target(f"{work}, `emshower run`", whole.rate() / usual, factor, False, "x baseline")
    yield Target("`emshower --help`", typical(call, [*EMSHOWER, "--help"], bench.folder, repeats=5), 0.3, True, "s")


def _scaling(bench: Bench) -> Iterator[Timing | Target]:
    model = bench.model("course")[0]
    small, large = (python_timing(f"`course`, area x {k}", bench.bricks("course", area=k), model) for k in (1, 10))
    yield from (small, large)
    yield Target("Ten times the area at the same density", large.seconds / small.seconds, 12, True, "x the time")

    dense, snd = (
        python_timing(f"reconstruct `{name}`", bench.bricks(name), bench.model(name)[0]) for name in ("dense", "snd")
    )
    yield from (dense, snd)
    yield Target("`snd` against `dense`, Python API", dense.rate() / snd.rate(), 3, True, "x the time per track")

    (one, two), peak = apart(_neighbours, bench.bricks("dense").files[0])
    yield Timing("neighbours of `dense`, 1 thread", "Python", dense.items, one, peak)
    yield Timing("neighbours of `dense`, 2 threads", "Python", dense.items, two, peak)
    yield Target("Two threads against one, neighbour search", one / two, 1.7, False, "x the speed")


CASES = {"baseline": _against_baseline, "commands": _commands, "scaling": _scaling}
