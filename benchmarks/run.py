"""Time emshower on its own simulated bricks, beside the usual recipe. Run nothing else on the machine meanwhile.

python benchmarks/run.py            every case
python benchmarks/run.py targets    the cases that have a target: baseline, commands and scaling
python benchmarks/run.py large      calibration, lhc-2, lhc-5 (needs 12 GB of disk), raw-2, steps and fedra
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

import features
import large
import outputs
import targets
from harness import Bench, Timing
from tabulation import number, table
from targets import Target

from emshower import __version__

CASES = targets.CASES | features.CASES | outputs.CASES | large.CASES
GROUPS = {"targets": targets.CASES, "large": large.CASES}


def _machine(cores: int) -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    processor = names[0].partition(": ")[2] if names else platform.machine()
    return f"{cores} cores of {processor}, {platform.system()}, Python {platform.python_version()}"


def _target_cells(row: Target) -> list[str]:
    limit = f"{'at most' if row.at_most else 'at least'} {number(row.limit)}"
    return [row.work, f"{number(row.measured)} {row.unit}", limit, "yes" if row.met() else "**no**"]


def _timing_cells(row: Timing) -> list[str]:
    numbers = (row.items or None, row.seconds, row.rate() or None, row.peak_mb, row.disk_mb)
    return [row.work, row.through, *map(number, numbers)]


def _write(out: Path, about: str, goals: list[Target], timings: dict[str, list[Timing]]) -> str:
    parts = [f"# Benchmark\n\n{about}.\n"]
    if goals:
        parts.append("## Targets\n\n" + table(["Work", "Measured", "Target", "Met"], map(_target_cells, goals)))
    header = ["Work", "Through", "Tracks or hits", "Seconds", "Per second", "Peak MB", "Disk MB"]
    parts += [f"## {case.capitalize()}\n\n" + table(header, map(_timing_cells, rows)) for case, rows in timings.items()]
    record = {
        "about": about,
        "targets": [{**row._asdict(), "met": row.met()} for row in goals],
        "timings": {case: [row._asdict() for row in rows] for case, rows in timings.items()},
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "benchmark.json").write_text(json.dumps(record, indent=2))
    (out / "benchmark.md").write_text(text := "\n".join(parts))
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"targets, large, {', '.join(CASES)} (default: all)")
    parser.add_argument("--cores", type=int, default=2, help="(default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("build/benchmark"), help="(default: %(default)s)")
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink every brick's area, to check the benchmark itself"
    )
    parser.add_argument("--fedra", type=Path, metavar="FOLDER", help="a brick to read in the case fedra")
    arguments = parser.parse_args()
    asked = [case for name in arguments.cases or CASES for case in GROUPS.get(name, [name])]
    if unknown := set(asked) - set(CASES):
        parser.error(f"no case is called {min(unknown)}")

    # The baseline's libraries take every core that they may use, so the limit is set for the whole process tree.
    os.environ.update(
        dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), str(arguments.cores))
    )
    about = f"emshower {__version__} on {_machine(arguments.cores)}"
    about += f", with areas scaled by {arguments.scale:g}" if arguments.scale != 1 else ""
    goals: list[Target] = []
    timings: dict[str, list[Timing]] = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.cores, arguments.scale, arguments.fedra)
        for case in dict.fromkeys(asked):
            for row in CASES[case](bench):
                if isinstance(row, Target):
                    goals.append(row)
                else:
                    timings.setdefault(case, []).append(row)
                cells = _target_cells(row) if isinstance(row, Target) else _timing_cells(row)
                print(f"{case}:", " | ".join(cells), file=sys.stderr)
            text = _write(arguments.out, about, goals, timings)
    print(text)


if __name__ == "__main__":
    main()
