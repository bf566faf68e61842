"""Every sample's results -> showers.csv, films.csv, summary.json and the lines that a run ends with."""

from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.results import Showers
from emshower.formats.export.shower_table import numbered, write_shower_table
from emshower.formats.reco import Columns, joined, read_reco, read_remarks
from emshower.formats.store import atomic
from emshower.stages.job import Job
from emshower.stages.summary_text import summary_text
from emshower.stages.tables import read_json, write_json


def run(job: Job) -> None:
    showers, films, bricks, notes = [], [], [], {}
    refused = [{"sample": sample, "brick": None, "reason": reason} for sample, reason in job.config["skip"].items()]
    library_energies = False
    for sample, path in zip(job.params["samples"], job.inputs["reco"], strict=True):
        own_showers, own_films, own_bricks = read_reco(path, "showers", "films", "bricks")
        remarks = read_remarks(path)
        showers.append(_named(sample, numbered(own_showers)))
        films.append(_named(sample, own_films))
        for row, verdict, reason in zip(_rows(own_bricks), remarks.alignment, remarks.refusals, strict=True):
            bricks.append({"sample": sample, "format": remarks.format, **row, "alignment": verdict})
            if reason:
                refused.append({"sample": sample, "brick": row["brick"], "reason": reason})
        notes[sample] = remarks.notes
        library_energies |= remarks.library_energies

    def by_sample(name: str, samples: list[str]) -> dict[str, Any]:
        return {sample: _content(path) for sample, path in zip(samples, job.inputs[name], strict=False)}

    summary = {
        "detector": job.config["detector"]["name"],
        "pretrained": job.params["pretrained"],
        "calibrated_on": list(job.params["calibrated_on"].values()),
        "library_energies": library_energies,
        "bricks": bricks,
        "notes": notes,
        "refused": refused,
        "evaluation": next((read_json(path)["overall"] for path in job.inputs["evaluation"]), {}),
        "comparisons": {each["study"]: each["variants"] for each in map(read_json, job.inputs["comparisons"])},
        "injection": by_sample("injection", job.params["samples"]),
        "false_rate": by_sample("false_rate", job.params["samples"]),
        "calorimeter": by_sample("calorimeter", job.params["calorimeter"]),
    }
    table = joined(showers) or {name: np.empty(0) for name in ("sample", "shower", "brick", *Showers._fields)}
    write_shower_table(job.output("showers"), table)
    write_shower_table(job.output("films"), joined(films) or {"sample": []})
    write_json(job, "json", summary)
    with atomic(job.output("text")) as partial:
        partial.write_text(summary_text(summary, table), errors="backslashreplace")


def _named(sample: str, columns: Columns) -> Columns:
    return {"sample": np.full(len(columns["brick"]), sample, object), **columns}


def _rows(columns: Columns) -> list[dict[str, Any]]:
    cells = ([cell if np.isfinite(cell) else None for cell in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _content(path: Path) -> dict[str, Any]:
    """A JSON result without its record of what it was made from."""
    record = ("format_version", "package_version", "settings", "seed", "inputs")
    return {key: value for key, value in read_json(path).items() if key not in record}
