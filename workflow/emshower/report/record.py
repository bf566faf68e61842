"""What a run was made with: versions, and each step's time and memory."""

import csv
import importlib.metadata
import platform
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from emshower import __version__

PACKAGES = ("snakemake", "numpy", "numba", "h5py", "xgboost", "jax", "pandas", "uproot", "plotly", "matplotlib")


def versions() -> dict[str, str]:
    found = {name: each.version for name in PACKAGES for each in importlib.metadata.distributions(name=name)}
    return {"emshower": __version__, "Python": platform.python_version(), **found}


def run_times(folder: Path, samples: Collection[str], variants: Collection[str]) -> list[dict[str, Any]]:
    """A row for each step that ran for these samples, in the order in which they first ended."""
    jobs = []
    for variant in {"", *variants}:
        home = folder / variant / "benchmarks"
        for path in home.rglob("*.tsv"):
            step, own = _step(path.relative_to(home), samples)
            if own and step not in ("report", "figures"):
                log = folder / variant / "logs" / path.relative_to(home).with_suffix(".log")
                # Snakemake samples a job's memory too rarely for short jobs, but each reports its own peak.
                peak = re.findall(rb"peak memory (\d+) MB", log.read_bytes()) if log.exists() else []
                for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
                    name = f"{step} (variants)" if variant else step
                    jobs.append((path.stat().st_mtime, name, float(row["s"]), list(map(int, peak))))
    steps: dict[str, dict[str, Any]] = {}
    for _, name, seconds, peaks in sorted(jobs):
        total = steps.setdefault(name, {"step": name, "jobs": 0, "seconds": 0, "longest": 0, "memory": None})
        total["jobs"] += 1
        total["seconds"] += seconds
        total["longest"] = max(total["longest"], seconds)
        total["memory"] = max(filter(None, [total["memory"], *peaks]), default=None)
    return list(steps.values())


def _step(path: Path, samples: Collection[str]) -> tuple[str, bool]:
    """The rule that wrote a benchmark, and whether it is not for a sample that has since left the run."""
    if len(path.parts) == 1 or path.stem in ("train_tracks", "train_showers", "calibrate", "collect_models"):
        return path.stem, True
    return path.parts[0], path.stem in samples or path.parts[0] in ("export", "calo_export", "comparison")
