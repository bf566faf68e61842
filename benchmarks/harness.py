"""The benchmark's working folder: it makes bricks and models once, and measures functions and commands."""

import csv
import multiprocessing
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from emshower import config, scenarios
from emshower.cache import kernel_cache, use_kernel_cache

EMSHOWER = (sys.executable, "-m", "emshower.cli")
SNAKEMAKE = (sys.executable, "-m", "snakemake", "--snakefile", config.ROOT / "Snakefile")
TRAINING_BRICKS = {"dense": 3, "snd": 4}  # of these large scenarios; 6 of the others


class Timing(NamedTuple):
    """One row of a table. `items` are tracks or hits, and 0 where a rate would mean nothing."""

    work: str
    through: str
    items: int
    seconds: float
    peak_mb: float | None = None
    disk_mb: float | None = None

    def rate(self) -> float:
        return self.items / self.seconds


class Bricks(NamedTuple):
    files: list[Path]
    tracks: int


class Run(NamedTuple):
    """A run of the workflow: its peak memory is that of its largest job, and its disk use that of `work/`."""

    whole: Timing
    jobs: list[Timing]


def detector_of(scenario: str) -> str:
    return "snd" if scenario in ("snd", "lhc", "raw") else "opera"


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def typical(function: Callable[..., Any], *arguments: Any, repeats: int = 3) -> float:
    """The median time of calls after a first one, which loads or compiles the kernels."""
    function(*arguments)
    return statistics.median(timed(function, *arguments)[0] for _ in range(repeats))


def megabytes(paths: Sequence[Path] | Iterator[Path]) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    use_kernel_cache()
    result = function(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def apart(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of a function that runs in a fresh process, and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def call(words: Sequence[object], folder: Path) -> None:
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr[-3000:]}")


def write_sheet(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)


def _write_bricks(changes: dict[str, Any], role: str, folder: Path, together: bool) -> Bricks:
    import numpy as np

    from emshower.formats.tracks.native import write_native
    from emshower.physics.simulate.tables import take_tracks

    files, held, tracks = [], [], 0
    for brick in scenarios.simulate(config.load(changes), role, role):
        # Rows in random order are the slowest to take in; a scan comes sorted by film.
        order = np.random.default_rng(0).permutation(len(brick.tracks.x))
        shuffled, truth = take_tracks(brick.tracks, brick.truth, order)
        held.append(brick._replace(tracks=shuffled, truth=truth, number=len(held)))
        tracks += len(order)
        if not together or len(held) == changes["simulate.bricks"]:
            files.append(folder / f"{role}_{brick.number}.h5")
            write_native(files[-1], held, {})
            held = []
    return Bricks(files, tracks)


def _train(files: list[Path], changes: dict[str, Any], folder: Path) -> float:
    import emshower

    bricks = [brick for path in files for brick in emshower.load_tracks(path)]
    emshower.train(emshower.simulate("tiny", "train", {"simulate.bricks": 5}))  # loads the kernels
    seconds, model = timed(emshower.train, bricks, (), changes)
    model.save(folder)
    return seconds


def job_seconds(record: Path) -> float:
    with record.open() as file:
        return float(next(csv.DictReader(file, delimiter="\t"))["s"])


def _jobs(out: Path, through: str) -> Iterator[Timing]:
    """Each rule's summed time and largest peak memory, from Snakemake's records and the jobs' logs."""
    rules: dict[str, list[tuple[float, float]]] = {}
    for record in sorted(out.glob("**/benchmarks/**/*.tsv"), key=lambda path: path.stat().st_mtime):
        variant, _, name = record.relative_to(out).with_suffix("").as_posix().partition("benchmarks/")
        peaks = re.findall(r"peak memory (\d+) MB", (out / f"{variant}logs/{name}.log").read_text())
        rules.setdefault(name.split("/")[0], []).append((job_seconds(record), max(map(float, peaks), default=0)))
    for rule, jobs in rules.items():
        label = rule if len(jobs) == 1 else f"{rule} ({len(jobs)} jobs)"
        yield Timing(f"- {label}", through, 0, sum(job[0] for job in jobs), max(job[1] for job in jobs))


@dataclass
class Bench:
    """`scale` multiplies every brick's area, for a quick check of the benchmark itself."""

    folder: Path
    cores: int
    scale: float
    fedra: Path | None = None  # a folder of the user's
    made: dict[object, Any] = field(default_factory=dict)

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def resized(self, scenario: str, area: float = 1) -> dict[str, Any]:
        """The config changes for a scenario with `area` times its area, at the same densities."""
        changes = {"detector": detector_of(scenario), "simulate.scenario": scenario}
        keys, area = config.excerpt(config.load(changes), ["simulate"])["simulate"], area * self.scale
        changes |= {f"simulate.{key}": keys[key] * area**0.5 for key in ("width", "height", "margin")}
        return changes | {
            f"simulate.{key}": max(round(keys[key] * area), min(keys[key], 2))
            for key in ("showers", "extra_showers", "neutrinos")
        }

    def bricks(
        self, scenario: str, count: int = 1, role: str = "test", area: float = 1, together: bool = False
    ) -> Bricks:
        """Native files of one brick each, or `together` in one."""
        changes = self.resized(scenario, area) | {"simulate.bricks": count}
        folder = self.folder / f"{scenario}-{count}-{role}-{area:g}-{'file' if together else 'files'}"
        return self.once(folder, lambda: apart(_write_bricks, changes, role, folder, together)[0])

    def training(self, scenario: str) -> Bricks:
        return self.bricks(scenario, TRAINING_BRICKS.get(scenario, 6), "train")

    def model(self, scenario: str, refine: str = "network") -> tuple[Path, Timing]:
        """The folder of a model for the scenario, and what training it took."""
        folder, bricks = self.folder / f"model-{scenario}-{refine}", self.training(scenario)
        changes = {"detector": detector_of(scenario), "refine.kind": refine}
        seconds, peak = self.once(folder, lambda: apart(_train, bricks.files, changes, folder))
        return folder, Timing(
            f"train on {len(bricks.files)} `{scenario}` bricks", "Python", bricks.tracks, seconds, peak
        )

    def _workflow(self, work: str, through: str, items: int, words: Sequence[object]) -> Run:
        out = self.folder / "out"
        # Compiling happens once for each installation, so a run that had to compile anything is repeated.
        for _ in range(2):
            shutil.rmtree(out, ignore_errors=True)
            compiled = set(kernel_cache().rglob("*.nbc"))
            seconds, _ = timed(call, [*words, "--cores", self.cores], self.folder)
            if compiled == set(kernel_cache().rglob("*.nbc")):
                break
        jobs = list(_jobs(out, through))
        peak, disk = max(job.peak_mb or 0 for job in jobs), megabytes(out.glob("work/**/*"))
        return Run(Timing(work, through, items, seconds, peak, disk), jobs)

    def command(self, work: str, items: int, *words: object) -> Run:
        """Time `emshower WORDS` into an empty folder."""
        return self._workflow(work, "emshower", items, [*EMSHOWER, *words, "--out", "out"])

    def snakemake(self, work: str, items: int, rows: list[dict[str, Any]], **settings: object) -> Run:
        """Time plain `snakemake` on a sample sheet of `rows` (the demo, if there are none), into an empty folder."""
        if rows:
            write_sheet(self.folder / "samples.tsv", rows)
            settings = {"samples": "samples.tsv", "studies": [], **settings}
        words = [*SNAKEMAKE, "--config", "results=out", *(f"{key}={value}" for key, value in settings.items())]
        return self._workflow(work, "snakemake", items, words)


def sheet_rows(bricks: Bricks, role: str = "test", kind: str = "bricks") -> list[dict[str, Any]]:
    return [{"sample": path.stem, "path": path, "kind": kind, "role": role} for path in bricks.files]
