"""Every stage and feature, through Python, `emshower` and `snakemake`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Bench, Timing, apart, megabytes, sheet_rows, timed, typical
from targets import python_timing

import emshower
from emshower import config, scenarios
from emshower.settings import EXPORT_SUFFIXES

SIZES = (10**4, 10**5, 10**6, 10**7, 3 * 10**7)
STAGES = (
    "ingest",
    "align",
    "correct",
    "neighbours",
    "chains",
    "features",
    "check",
    "score",
    "cluster",
    "refine",
    "showers",
)


def _sizes(bench: Bench) -> Iterator[Timing]:
    """Bricks of `course`'s density up to a million tracks, and of `dense`'s beyond."""
    for size in SIZES:
        scenario = "course" if size <= 10**6 else "dense"
        keys = config.load({"simulate.scenario": scenario}).simulate
        area = size / (keys.fakes * keys.width * keys.height / 1e6 * keys.films)
        bricks, model = bench.bricks(scenario, area=area), bench.model(scenario)[0]
        work = f"reconstruct one brick of `{scenario}` density"
        yield python_timing(work, bricks, model)
        yield bench.command(work, bricks.tracks, "run", *bricks.files, "--model", model).whole
        yield bench.snakemake(work, bricks.tracks, sheet_rows(bricks), pretrained=model).whole


def _stage_seconds(path: Path, folder: Path) -> dict[str, float]:
    from emshower import steps

    model, (brick,), seconds = emshower.load_model(folder), emshower.load_tracks(path), {}
    result = emshower.reconstruct(brick, model)  # loads the kernels
    learnt = {"track_model": model.tracks, "shower_model": model.showers}
    products = steps.Products(model.config, brick=brick, origins=None, **learnt)
    for name in STAGES:
        seconds[name], _ = timed(products.__getitem__, steps.STEPS[name].makes)
    seconds["evaluate"], _ = timed(emshower.evaluate, [brick], [result])
    return seconds


def _stages(bench: Bench) -> Iterator[Timing]:
    for scenario in ("course", "overlap", "damaged", "dense", "snd"):
        bricks, model, work = bench.bricks(scenario), bench.model(scenario)[0], f"reconstruct and evaluate `{scenario}`"
        seconds, peak = apart(_stage_seconds, bricks.files[0], model)
        yield Timing(work, "Python", bricks.tracks, sum(seconds.values()), peak)
        yield from (Timing(f"- {name}", "Python", bricks.tracks, value) for name, value in seconds.items())
        whole, jobs = bench.command(work, bricks.tracks, "run", *bricks.files, "--model", model)
        yield from (whole, *jobs)


def _simulation_seconds(changes: dict[str, Any]) -> tuple[int, float]:
    seconds, brick = timed(next, scenarios.simulate(config.load(changes)))
    return len(brick.tracks.x), seconds


def _simulation(bench: Bench) -> Iterator[Timing]:
    for scenario in ("tiny", "overlap", "course", "damaged", "snd", "full"):
        (tracks, seconds), peak = apart(_simulation_seconds, bench.resized(scenario))
        yield Timing(f"simulate `{scenario}`", "Python", tracks, seconds, peak)
    for whole, jobs in (bench.command("the demo", 0, "run"), bench.snakemake("the demo", 0, [])):
        yield from (whole, *jobs)


def _calibration_seconds(path: Path) -> float:
    return typical(emshower.calibrate, emshower.load_tracks(path)[0], repeats=1)


def _training(bench: Bench) -> Iterator[Timing]:
    training, test, timing = bench.training("course"), bench.bricks("course"), bench.model("course")[1]
    work = f"{timing.work}, and reconstruct one"
    whole, jobs = bench.command(work, training.tracks, "run", *test.files, "--train", *training.files)
    yield from (timing, whole, *jobs)
    yield bench.snakemake(work, training.tracks, sheet_rows(training, "train") + sheet_rows(test)).whole
    for scenario in ("course", "dense"):
        bricks, work = bench.bricks(scenario), f"self-calibrate on `{scenario}`"
        yield Timing(work, "Python", bricks.tracks, *apart(_calibration_seconds, bricks.files[0]))
        whole, jobs = bench.command(f"{work}, and reconstruct it", bricks.tracks, "run", *bricks.files)
        yield from (whole, *jobs)
        yield bench.snakemake(whole.work, bricks.tracks, sheet_rows(bricks)).whole


def _injection_seconds(path: Path, folder: Path) -> float:
    import numpy as np

    from emshower.data.tracks import Brick
    from emshower.physics.calibration.injection import inject_showers
    from emshower.physics.calibration.survey import survey, tracks_of
    from emshower.steps import Products

    model, (brick,) = emshower.load_model(folder), emshower.load_tracks(path)
    settings, detector = model.config, model.config.detector
    library, inject = scenarios.shower_library(detector), settings.inject

    def measure() -> None:
        products = Products(settings, brick=brick)
        found = survey(products["aligned"], products["chains"], model.showers.shape, detector.response)
        own = Brick(tracks_of(products["aligned"].base_tracks))
        for copy in inject_showers(own, library, found, inject, np.random.default_rng(0)):
            emshower.evaluate([copy], [emshower.reconstruct(copy, model)])

    return typical(measure, repeats=1)


def _studies(bench: Bench) -> Iterator[Timing]:
    bricks, model = bench.bricks("course"), bench.model("course")[0]
    yield Timing("injection into `course`", "Python", bricks.tracks, *apart(_injection_seconds, bricks.files[0], model))
    for work, options, settings in (
        ("injection", ["--injection"], {"studies": ["injection"]}),
        ("false rate", ["--false-rate"], {"studies": ["false_rate"]}),
        ("every export", [f"--export={kind}" for kind in EXPORT_SUFFIXES], {"export": list(EXPORT_SUFFIXES)}),
    ):
        work = f"reconstruct `course`, with {work}"
        whole, jobs = bench.command(work, bricks.tracks, "run", *bricks.files, "--model", model, *options)
        yield from (whole, *jobs)
        yield bench.snakemake(work, bricks.tracks, sheet_rows(bricks), pretrained=model, **settings).whole


def _reading_seconds(path: Path) -> tuple[int, float]:
    return sum(len(brick.tracks.x) for brick in emshower.load_tracks(path)), typical(emshower.load_tracks, path)


def _readers(bench: Bench) -> Iterator[Timing]:
    from inputs import write_inputs

    paths, _ = apart(write_inputs, bench.bricks("course").files[0], bench.folder / "inputs")
    for name, path in paths.items():
        (tracks, seconds), peak = apart(_reading_seconds, path)
        yield Timing(f"read {name}", "Python", tracks, seconds, peak, megabytes([path, *path.rglob("*")]))
        _, jobs = bench.command(name, tracks, "run", path, "--model", bench.model("course")[0])
        yield from (job._replace(items=tracks) for job in jobs if job.work == "- ingest")


CASES = {
    "sizes": _sizes,
    "stages": _stages,
    "simulation": _simulation,
    "readers": _readers,
    "training": _training,
    "studies": _studies,
}
