"""How a rule calls its stage, and the threads, memory and time that it asks for."""

import contextlib
import json
import math
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from emshower.cache import kernel_cache
from emshower.config import PACKAGE, ROOT, merged
from emshower.plan.code import stage_hashes
from emshower.plan.run import Plan

# The job goes in on standard input, since a list of a thousand files is too long for an argument.
STAGE = "{params.python} -P -m emshower.stages <<< [{params.recipe:q},{params.files:q}] > {log:q} 2>&1"


class Jobs:
    """Makes the values of the rules' `params`, `threads` and `resources`."""

    def __init__(self, plan: Plan, conda: bool, local_cores: Callable[[], int | None]) -> None:
        """`local_cores` gives the cores that all jobs share, or None on a cluster."""
        self.plan = plan
        self.local_cores = local_cores
        self.hashes = stage_hashes()
        self.kernels = kernel_cache()
        self.conda = conda

    def python(self) -> str:
        """The start of a shell command that runs Python with this package and its compiled kernels."""
        variables = {"EMSHOWER_KERNEL_CACHE": self.kernels}
        if self.conda:
            variables["PYTHONPATH"] = self.kernels / "path"
        elif PACKAGE.parent == ROOT / "workflow":
            variables["PYTHONPATH"] = PACKAGE.parent
        settings = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
        return f"{settings} exec {'python' if self.conda else shlex.quote(sys.executable)}"

    def link_package(self) -> None:
        """Give conda environments a folder that holds this package and none of the host's others."""
        (self.kernels / "path").mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (self.kernels / "path" / PACKAGE.name).symlink_to(PACKAGE)

    def stage(self, module: str, *sections: str, **extras: Any) -> dict[str, Callable[..., str]]:
        """The `params` that STAGE needs to run `stages/<module>.py` with these config sections and extra parameters.

        Snakemake reruns a job when its `recipe` changes. It ignores parameters that depend on files or threads.
        """
        python = self.python()

        def settings(wildcards: Any) -> dict[str, Any]:
            return self.plan.settings(wildcards.get("variant", ""), wildcards.get("sample"))

        def recipe(wildcards: Any) -> str:
            config = merged({}, {key: _lookup(settings(wildcards), key) for key in sections})
            params = {name: value(wildcards) if callable(value) else value for name, value in extras.items()}
            content = {"stage": module, "code": self.hashes[module], "config": config, "params": params}
            return json.dumps(content, default=str)

        def files(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            content = {"inputs": _named(input), "outputs": _named(output), "wildcards": dict(wildcards.items())}
            return json.dumps({**content, "threads": threads, "seed": settings(wildcards)["seed"]})

        return {"python": lambda wildcards, output: python, "recipe": recipe, "files": files}

    def megabytes(self, wildcards: Any) -> float:
        """The size of the job's sample on disk; for a job on a model or a whole run, that of the samples it reads."""
        plan = self.plan
        if wildcards.get("sample") in plan.samples:
            return self._size(wildcards.sample)
        if wildcards.get("group") is not None:
            return sum(map(self._size, plan.model_samples(wildcards.group)))
        return max(map(self._size, plan.samples), default=0)

    def _size(self, sample: str) -> float:
        # Text, Parquet and ROOT hold a track in anything from 15 to 100 bytes; a retry makes up for the densest.
        return sum(path.stat().st_size for path in self.plan.source_files(sample) if path.exists()) / 1e6

    def threads(self, wildcards: Any) -> int:
        """Every core for a large sample, a model or a whole run; an equal share, at least one, for a small sample."""
        settings = self.plan.config["jobs"]
        if wildcards.get("sample") is None or self.megabytes(wildcards) >= settings["large_sample"]:
            return int(settings["max_threads"])
        share = (self.local_cores() or 1) // max(1, len(self.plan.sheet))
        return int(min(max(share, 1), settings["max_threads"]))

    def memory(self, base: float, per_input: float) -> Callable[..., int]:
        """`base` MB plus `per_input` times the input's size, doubled at each retry."""
        return lambda wildcards, attempt: math.ceil((base + per_input * self.megabytes(wildcards)) * 2 ** (attempt - 1))

    def minutes(self, base: float, per_gb: float) -> Callable[..., int]:
        """`base` minutes plus `per_gb` for each GB of input, doubled at each retry."""
        return self.memory(base, per_gb / 1000)


def stamps(paths: Iterable[Path]) -> dict[str, list[int]]:
    """Size and times of the user's files. As a parameter, they catch a file replaced by an older one too."""
    found = ((path, path.stat()) for path in paths if path.is_absolute() and path.exists())
    return {str(path): [status.st_size, status.st_mtime_ns, status.st_ctime_ns] for path, status in found}


def declared(paths: Iterable[Path]) -> list[str]:
    """The paths that Snakemake can take as inputs. It would read the rest as patterns; `stamps` watches those."""
    return [str(path) for path in paths if not re.search(r"[{}<>]", str(path))]


def _lookup(config: Any, key: str) -> Any:
    for part in key.split("."):
        config = config[part]
    return config


def _named(files: Any) -> dict[str, list[str]]:
    return {name: [value] if isinstance(value, str) else list(value) for name, value in files.items()}
