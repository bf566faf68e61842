"""From the samples' results to their evaluation, exports and summary."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.evaluation import Tally
from emshower.data.results import Reconstruction, Showers
from emshower.data.tracks import mirrored
from emshower.formats import store
from emshower.formats.export.shower_table import numbered, write_shower_table
from emshower.formats.reco import Columns, joined, read_reco, read_remarks
from emshower.stages.job import Job, note


def evaluate(job: Job, samples: dict[str, str | None]) -> None:
    """Of the samples that have a group, only the bricks that its training held out are evaluated."""
    from emshower.physics.evaluation import figures
    from emshower.physics.evaluation.events import electron_curve
    from emshower.physics.learning.folds import hold_out

    groups: dict[str | None, list[tuple[str, int, Tally]]] = {}
    for index, (sample, group) in enumerate(samples.items()):
        note(sample)
        groups.setdefault(group, []).extend((sample, *each) for each in _tallies(job, index))
    tallies, rows = [], []
    for group, bricks in groups.items():
        has_shower = [bool(tally.signal.tracks.any()) for *_, tally in bricks]
        for sample, number, tally in bricks if group is None else hold_out(bricks, has_shower)[1]:
            tallies.append(tally)
            rows.append({"sample": sample, "brick": number, **figures.figures([tally], resample=False)})
    overall = figures.figures(tallies)
    content = {
        "reported": sum(int(read_reco(reco, "bricks")[0]["showers"].sum()) for reco in job.inputs["reco"]),
        "overall": overall,
        "bricks": rows,
        "efficiencies": figures.efficiencies(tallies) if tallies else [],
        "curves": figures.curves(tallies),
        "electron_curve": electron_curve(figures.event_tallies(tallies)),
        "showers": figures.shower_table(tallies) if tallies else {},
    }
    job.write_json("json", "evaluation", content)
    job.write_rows("csv", [{"sample": "overall", **overall}, *rows] if rows else [], ["sample", "brick"])


def _tallies(job: Job, sample: int) -> Iterator[tuple[int, Tally]]:
    """The number and tally of each of a sample's bricks that has truth and was reconstructed."""
    from emshower.physics.evaluation.tally import tally_brick

    tracks, showers, table = read_reco(job.inputs["reco"][sample], "tracks", "showers", "bricks")
    with job.bricks(sample=sample) as bricks:
        for index, end in enumerate(np.cumsum(table["showers"])):
            if (truth := bricks[index]["truth"]) is None or table["refused"][index]:
                continue
            placement, first = bricks.placement(index), int(end - table["showers"][index])
            shower = tracks["shower"][placement.rows]
            own = Reconstruction(
                tracks["score"][placement.rows],
                np.where(shower < 0, shower, shower - first) if first else shower,
                Showers(*(showers[name][first:end] for name in Showers._fields)),
            )
            beam = int(table["beam"][index])  # depths are measured along it
            truth = truth._replace(origins=truth.origins and mirrored(truth.origins, beam))
            own = own._replace(showers=mirrored(own.showers, beam))
            yield placement.number, tally_brick(truth, own, front=beam * float(table["front"][index]))


def export(job: Job, source: str) -> None:
    from emshower.formats.export import export
    from emshower.formats.tracks import read_sample

    sample = read_sample(Path(source), job.settings.input, job.settings.limits)
    tracks, showers = read_reco(job.input("reco"), "tracks", "showers")
    export(job.wildcards["kind"], job.output("table"), sample, tracks, showers, job.provenance.record("export"))


def summary(job: Job, samples: list[str], calorimeter: list[str], **about: Any) -> None:
    from emshower.report.summary_text import summary_text

    showers, films, bricks, notes, detectors, library_energies = [], [], [], {}, [], False
    refused = [{"sample": sample, "brick": None, "reason": reason} for sample, reason in job.settings.skip.items()]
    for sample, path in zip(samples, job.inputs["reco"], strict=True):
        (own_showers, own_films, own_bricks), remarks = (
            read_reco(path, "showers", "films", "bricks"),
            read_remarks(path),
        )
        showers.append(_named(sample, numbered(own_showers)))
        films.append(_named(sample, own_films))
        detectors += remarks.detector.split(", ")
        for row, aligned, reason, verdict in zip(
            _rows(own_bricks), remarks.alignment, remarks.refusals, remarks.verdicts, strict=True
        ):
            bricks.append({"sample": sample, "format": remarks.format, **row, "alignment": aligned, "verdict": verdict})
            if reason:
                refused.append({"sample": sample, "brick": row["brick"], "reason": reason})
        notes[sample] = remarks.notes
        library_energies |= remarks.library_energies

    def contents(name: str) -> Iterator[dict[str, Any]]:
        return (store.read_json(path, name) for path in job.inputs[name])

    content = {
        "detector": ", ".join(dict.fromkeys(detectors)) or job.settings.detector.name,
        **about,
        "library_energies": library_energies,
        "bricks": bricks,
        "notes": notes,
        "refused": refused,
        "evaluation": next((each["overall"] for each in contents("evaluation")), {}),
        "electron_curve": next((each.get("electron_curve", {}) for each in contents("evaluation")), {}),
        "comparisons": {each["study"]: each["variants"] for each in contents("comparison")},
        **{name: dict(zip(samples, contents(name), strict=False)) for name in ("injection", "false_rate")},
        "calorimeter": dict(zip(calorimeter, contents("calorimeter_figures"), strict=True)),
    }
    table = joined(showers) or {name: np.empty(0) for name in ("sample", "shower", "brick", *Showers._fields)}
    write_shower_table(job.output("showers"), table)
    write_shower_table(job.output("films"), joined(films) or {"sample": []})
    job.write_json("json", "summary", content)
    with store.atomic(job.output("text")) as partial:
        partial.write_text(summary_text(content, table), errors="backslashreplace")


def _named(sample: str, columns: Columns) -> Columns:
    return {"sample": np.full(len(columns["brick"]), sample, object), **columns}


def _rows(columns: Columns) -> list[dict[str, Any]]:
    cells = ([cell if np.isfinite(cell) else None for cell in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
