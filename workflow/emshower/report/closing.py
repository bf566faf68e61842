"""What a run prints as it ends."""

import json
from pathlib import Path

SUMMARY = "summary.json"  # it lists the names of the other files


def show_summary(folder: Path) -> list[str]:
    """Print the run's summary, if it has one, and where its results are. Returns a line for each refused brick."""
    if not (folder / SUMMARY).exists():
        return []
    print((folder / SUMMARY).with_suffix(".txt").read_text(), end="")
    print(f"\nResults are in {folder}: open report.html, or read showers.csv and reco/.", flush=True)
    refused = [each for each in json.loads((folder / SUMMARY).read_text())["refused"] if each["brick"] is not None]
    return [f"{each['sample']}, brick {each['brick']}: {each['reason']}" for each in refused]
