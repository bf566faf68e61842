"""Reconstruct the project's own scenarios with `emshower run` and its defaults, and tabulate the figures of merit.

python benchmarks/quality.py [SCENARIO...] [--self-calibrated] [--set KEY=VALUE]...
"""

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import EMSHOWER, TRAINING_BRICKS, call, detector_of, write_sheet
from tabulation import table

SCENARIOS = ("course", "overlap", "packed", "dense", "damaged", "empty", "snd")
TRAINED_ON = {"empty": "damaged"}  # a brick without showers teaches nothing
FIGURES = (
    "bricks", "showers", "roc_auc", "average_precision", "found", "genuine", "false_per_brick", "recovered",
    "completeness", "fowlkes_mallows", "mae_x", "mae_z", "mae_tx", "energy_resolution", "energy_bias",
    "energy_pull_width", "electron_auc",
)  # fmt: skip


def _row(scenario: str, role: str, bricks: int) -> dict[str, Any]:
    settings = f"{{simulate.scenario: {scenario}, simulate.bricks: {bricks}}}"
    return {"sample": f"{scenario}_{role}", "path": "", "kind": "bricks", "role": role, "settings": settings}


def measure(scenario: str, folder: Path, arguments: argparse.Namespace) -> dict[str, float]:
    count = TRAINING_BRICKS.get(scenario, 6)
    rows = [_row(scenario, "test", arguments.bricks or count)]
    if not arguments.self_calibrated:
        source = TRAINED_ON.get(scenario, scenario)
        rows += [_row(source, "train", count - 1), _row(source, "validation", 1)]
    write_sheet(folder / "samples.tsv", rows)
    options = ["--samples", "samples.tsv", "--detector", detector_of(scenario), "--cores", arguments.cores]
    call([*EMSHOWER, "run", "--out", "out", *options, *(f"--set={pair}" for pair in arguments.set)], folder)
    return json.loads((folder / "out" / "evaluation.json").read_text())["overall"]


def cell(figures: dict[str, float], name: str) -> str:
    """The value to the second digit of its error."""
    value, error = figures.get(name), figures.get(f"{name}_error")
    if value is None or not error:
        return "" if value is None else f"{value:.4g}"
    digits = min(max(1 - math.floor(math.log10(error)), 0), 5)
    return f"{value:.{digits}f} ± {error:.{digits}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, metavar="SCENARIO")
    parser.add_argument("--self-calibrated", action="store_true", help="train on no labelled brick")
    parser.add_argument("--bricks", type=int, help="test bricks of each scenario (default: as many as for training)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for `emshower run`")
    parser.add_argument("--cores", type=int, default=2, help="(default: %(default)s)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure there")
    arguments = parser.parse_args()

    results = {}
    for scenario in arguments.scenarios:
        print(f"reconstructing {scenario}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            results[scenario] = measure(scenario, Path(folder), arguments)
    rows = [[f"`{name}`", *(cell(figures, name) for figures in results.values())] for name in FIGURES]
    print(table(["Figure", *(f"`{scenario}`" for scenario in results)], rows))
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
