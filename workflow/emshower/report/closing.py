"""What a run prints as it ends."""

import json
from pathlib import Path

SUMMARY = "summary.json"  # it lists the names of the other files


def show_summary(folder: Path) -> list[str]:
    """Print the run's summary, if it has one, and where its results are. Returns a line for each refused brick."""
    if not (folder / SUMMARY).exists():
        return []
    print((folder / SUMMARY).with_suffix(".txt").read_text(), end="")
    summary = json.loads((folder / SUMMARY).read_text())
    hits = list(summary["calorimeter"])
    tables = ["showers.csv"] * bool(summary["bricks"] or not hits)
    tables += [f"calorimeter/{hits[0] if len(hits) == 1 else '*'}_clusters.csv"] if hits else []
    print(f"\nResults are in {folder}: open report.html, or read {', '.join(tables)} and reco/.", flush=True)
    refused = [each for each in summary["refused"] if each["brick"] is not None]
    return [f"{each['sample']}, brick {each['brick']}: {each['reason']}" for each in refused]
