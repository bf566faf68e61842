"""Calorimeter hits and the report, through Python, `emshower` and `snakemake`."""

from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Bricks, Timing, apart, megabytes, sheet_rows, typical

from emshower import config

EVENTS = (10, 100, 1000)


def _calorimeter_seconds(events: int, path: Path) -> tuple[int, float]:
    """Write simulated events to `path`, and time clustering them from memory."""
    import numpy as np

    from emshower.data.hits import Joiner
    from emshower.formats import store
    from emshower.formats.hits.library import read_showers
    from emshower.formats.hits.results import write_csv
    from emshower.physics.calorimeter.clusters import find_clusters
    from emshower.physics.calorimeter.events import arrange
    from emshower.physics.calorimeter.overlay import simulate_events
    from emshower.physics.calorimeter.trees import grow_trees

    section = config.load({"calorimeter.simulate.events": events}).calorimeter
    library, overlay = (
        read_showers(config.RESOURCES / section.library),
        section.simulate,
    )
    hits, _ = simulate_events(library, overlay, np.random.default_rng(0))
    write_csv(path, {name: getattr(hits, name) for name in ("event", "layer", "x", "y", "z", "energy")})
    joiner = store.load(config.RESOURCES / section.model, "joiner", Joiner)
    cut, join = section.cut, section.join

    def cluster() -> None:
        arranged = arrange(hits, section.cell_size)
        find_clusters(arranged, grow_trees(arranged, section.tree, None), cut, join, joiner)

    return len(hits.x), typical(cluster)


def _calorimeter(bench: Bench) -> Iterator[Timing]:
    for events in dict.fromkeys(max(round(count * bench.scale), 1) for count in EVENTS):
        path, work = bench.folder / f"calorimeter_{events}.csv", f"cluster {events} calorimeter events"
        (hits, seconds), peak = apart(_calorimeter_seconds, events, path)
        whole, jobs = bench.command(work, hits, "calo", path)
        yield from (Timing(work, "Python", hits, seconds, peak), whole, *jobs)
        yield bench.snakemake(work, hits, sheet_rows(Bricks([path], hits), kind="calorimeter")).whole


def _report_seconds(out: Path) -> float:
    from emshower.report.content import run_page, write_page
    from emshower.report.folder import RunFolder

    settings = config.load().report
    return typical(lambda: write_page(out / "timed.html", run_page(RunFolder(out), settings)), repeats=1)


def _report(bench: Bench) -> Iterator[Timing]:
    for scenario, count, model in (("course", 1, "course"), ("course", 20, "course"), ("full", 1, "dense")):
        bricks, out = bench.bricks(scenario, count, together=count > 1), bench.folder / "out"
        work = f"report on {count} x `{scenario}`"
        _, jobs = bench.command(work, bricks.tracks, "run", *bricks.files, "--model", bench.model(model)[0])
        size = megabytes([out / "report.html"])
        yield from (
            job._replace(work=work, items=bricks.tracks, disk_mb=size) for job in jobs if job.work == "- report"
        )
        yield Timing(work, "Python", bricks.tracks, *apart(_report_seconds, out))


CASES = {"calorimeter": _calorimeter, "report": _report}
