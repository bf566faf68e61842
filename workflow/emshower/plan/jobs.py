"""What a rule hands to its stage, and the threads, memory and time that it asks for."""

import functools
import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from emshower import config, model, sources
from emshower.cache import user_cache
from emshower.plan.run import Plan
from emshower.settings import Settings
from emshower.settings.reading import TileSettings

# CERN's HTCondor job flavours, and the minutes that each allows.
FLAVOURS = {"espresso": 20, "microcentury": 60, "longlunch": 120, "workday": 480, "tomorrow": 1440, "testmatch": 4320}
LARGEST_GROUP = 8  # rules that are submitted as one job
MOST_TILE_JOBS = 1000
TILES_AT_ONCE = 4  # on one machine
WINDOW_MEGABYTES = 250  # on disk, of as many tracks as a sample window has
UNCUT_MEGABYTES = 1000  # of the largest brick that is not cut
WHOLE_MEGABYTES = 10_000  # no larger file is expected to be read whole


class Jobs:
    """Each method gives a value, or a function of the wildcards, for a directive of a rule."""

    def __init__(self, plan: Plan, local_cores: Callable[[], int | None]) -> None:
        """`local_cores` gives the cores that all jobs share, or None on a cluster."""
        self.plan, self.local_cores = plan, local_cores
        self.stamps = functools.cache(lambda sample: stamps(plan.source_files(sample)))
        self.size = functools.cache(lambda sample: sum(size for size, *_ in self.stamps(sample).values()))
        self.model_sources = functools.cache(self._model_sources)

    def settings(self, wildcards: Any) -> Settings:
        return self.plan.settings(wildcards.get("variant", ""), self.plan.samples.get(wildcards.get("sample")))

    def job(self, *keys: str, **extras: Any) -> Callable[[Any], str]:
        """The config `keys` that a stage may read and its other arguments, as JSON. A change reruns the job."""

        def describe(wildcards: Any) -> str:
            arguments = {name: value(wildcards) if callable(value) else value for name, value in extras.items()}
            settings = config.excerpt(self.settings(wildcards), keys)
            return json.dumps({"settings": settings, "wildcards": dict(wildcards.items()), **arguments}, default=str)

        return describe

    def _own(self, sample: str) -> list[str]:
        entry = self.plan.sheet[sample]
        origins = [fingerprint(stamps([entry.origins]))] if entry.origins else []
        return [fingerprint(self.stamps(sample) if entry.path else sample), *origins]

    def _model_sources(self, group: str) -> list[str]:
        """Fingerprints of what a model is made from. While a run has them all, it can make that model again."""
        if self.plan.pretrained:
            return [fingerprint(stamps(self.plan.pretrained / name for name in model.FILES.values()))]
        return [source for sample in self.plan.model_samples(group) for source in self._own(sample)[:1]]

    def sources(self, sample: str) -> list[str]:
        """The same for a sample's results."""
        if sample not in self.plan.sheet:
            return []
        is_brick = self.plan.sheet[sample].kind == "bricks"
        return [*self._own(sample), *(self.model_sources(self.plan.group_of(sample)) if is_brick else ())]

    def further_sources(self, group: str) -> list[str]:
        """The same for the further models of a group that calibrates itself, to which each sample may add."""
        members = (name for name in self.plan.bricks if self.plan.group_of(name) == group)
        return [*self.model_sources(group), *(self._own(name)[0] for name in members)]

    def all_sources(self) -> list[str]:
        return sorted({source for sample in self.plan.samples for source in self.sources(sample)})

    def tile_parts(self, wildcards: Any) -> list[str]:
        return self._tile_parts(wildcards.sample, wildcards.get("variant", ""))

    def _tile_parts(self, sample: str, variant: str = "") -> list[str]:
        """A name for each job on the sample's tiles, such as `3of8`; none if it is sure to be reconstructed whole.

        Only `ingest` learns whether the file is one large brick. If it is not, these jobs find nothing to do.
        """
        entry, size = self.plan.samples[sample], self.size(sample)
        from_origins = entry.origins or "origins" in self.plan.studies or self.plan.given.start_from == "known"
        if (entry.kind, entry.role) != ("bricks", "test") or from_origins or not size:
            return []
        if not self.plan.settings(variant, entry).tiles.may_cut(size):
            return []
        # An even number keeps two cores busy to the end.
        parts = min(2 * math.ceil(size / 2e6 / self.plan.given.jobs.tile_job), MOST_TILE_JOBS)
        return [f"{part + 1}of{parts}" for part in range(parts)]

    def tile_threads(self, wildcards: Any) -> int:
        """Tiles side by side use cores best, but each takes its memory."""
        return min(math.ceil((self.local_cores() or 1) / TILES_AT_ONCE), self.plan.given.jobs.max_threads)

    def tile_megabytes(self, wildcards: Any) -> float:
        return 2000 * max(self.settings(wildcards).tiles.tracks / TileSettings().tracks, 1)

    def tile_minutes(self, wildcards: Any) -> float:
        return 15 + 30 * self.megabytes(wildcards) / len(self.tile_parts(wildcards)) / 1000

    def held_megabytes(self, wildcards: Any, attempt: int) -> float:
        """The part of `megabytes` that a job holds. A retry allows for a file that turned out to be read whole."""
        size = self.megabytes(wildcards)
        samples = [wildcards.sample] if wildcards.get("sample") in self.plan.samples else self.plan.bricks
        trains = wildcards.get("group") is not None and wildcards.group not in self.plan.calibrated_on
        if trains or not any(map(self._tile_parts, samples)):
            return size
        if size <= UNCUT_MEGABYTES or (attempt > 1 and size <= WHOLE_MEGABYTES):
            return size
        return WINDOW_MEGABYTES

    def megabytes(self, wildcards: Any) -> float:
        """The size of the job's sample on disk; for a job on a model or a whole run, that of the samples it reads."""
        if wildcards.get("sample") in self.plan.samples:
            return self.size(wildcards.sample) / 1e6
        if wildcards.get("group") is not None:
            return sum(map(self.size, self.plan.model_samples(wildcards.group))) / 1e6
        return max(map(self.size, self.plan.samples), default=0) / 1e6

    def threads(self, wildcards: Any) -> int:
        """Every core for a large sample, a model or a whole run; an equal share, at least one, for a small sample."""
        settings = self.plan.given.jobs
        if wildcards.get("sample") is None or self.megabytes(wildcards) >= settings.large_sample:
            return settings.max_threads
        return min(max((self.local_cores() or 1) // len(self.plan.sheet), 1), settings.max_threads)

    def request(
        self,
        mem_mb: Any,
        minutes: Any,
        mem_per_mb: float = 0,
        minutes_per_gb: float = 0,
        grouped: bool = False,
        streams: bool = False,
    ) -> dict[str, Any]:
        """Memory and time that grow with the input, and double at each retry: a track takes 15 to 100 bytes on disk.

        HTCondor's plugin has names of its own for both. Rules that are `grouped` must name one flavour, for them all.
        A rule that `streams` goes through all of a brick in tiles, and the others see its sample window.
        """

        def grown(base: Any, per_mb: float, megabytes: Callable[[Any, int], float]) -> Callable[..., int]:
            return lambda wildcards, attempt: math.ceil(
                ((base(wildcards) if callable(base) else base) + per_mb * megabytes(wildcards, attempt))
                * 2 ** (attempt - 1)
            )

        memory = grown(mem_mb, mem_per_mb, self.held_megabytes)
        read = (lambda wildcards, _: self.megabytes(wildcards)) if streams else self.held_megabytes
        runtime = grown(minutes, minutes_per_gb / 1000, read)

        def flavour(wildcards: Any, attempt: int) -> str:
            needed = runtime(wildcards, attempt) * (LARGEST_GROUP if grouped else 1)
            return next((name for name, limit in FLAVOURS.items() if needed <= limit), "nextweek")

        return {"mem_mb": memory, "runtime": runtime, "htcondor_request_mem_mb": memory, "classad_JobFlavour": flavour}

    def submission(self, half: str) -> Callable[[Any], str | None]:
        """A sample's rules are one cluster job, or two halves if they must wait in between for a model made from it.

        With jobs on tiles in between, each rule is a job.
        """

        def name(wildcards: Any) -> str | None:
            plan, sample = self.plan, wildcards.sample
            if self.tile_parts(wildcards):
                return None
            whole = plan.samples[sample].role == "test" and sample not in plan.calibrated_on.values()
            return f"{'brick' if whole else half}-{list(plan.variants).index(wildcards.variant)}"

        return name


def code(module: str, *stages: str) -> str:
    """A hash of the modules that a stage imports. Snakemake reruns a job when one of its parameters changes."""
    every, start = sources.modules(user_cache()), f"emshower.stages.{module}"
    narrow = [start] if module == "studies" else [start, "emshower.steps"]  # a study runs every step
    return sources.digest(every, sources.imported(every, start, narrow, stages))


def stamps(paths: Iterable[Path]) -> dict[str, list[int]]:
    """Size, time and inode of the user's files: unlike a comparison of times, they tell of an older file put in."""
    found = ((path, path.stat()) for path in paths if path.exists())
    return {str(path): [status.st_size, status.st_mtime_ns, status.st_ino] for path, status in found}


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def declared(paths: Iterable[Path]) -> list[str]:
    """The paths that Snakemake can take as inputs. It would read the rest as patterns; `stamps` watches those."""
    return [str(path) for path in paths if not re.search(r"[{}<>]", str(path))]
