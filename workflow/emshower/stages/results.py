"""From the samples' results to their evaluation, exports and summary."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.evaluation import Levels, Tally
from emshower.data.results import Reconstruction, Showers
from emshower.data.tracks import BACKGROUND, Truth, mirrored
from emshower.formats import cells, store
from emshower.formats.cell_truth import blocks_of, truth_at, used_rows
from emshower.formats.export.shower_table import numbered, write_shower_table
from emshower.formats.reco import read_reco, read_remarks, read_rows
from emshower.formats.tables.table import Columns, joined_chunks
from emshower.stages.job import Job, Progress, note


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
    if contents := cells.read_contents(job.inputs["cells"][sample]):
        yield from ((contents.number, tally) for tally in _tiled_tally(job, sample, contents.rows))
        return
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
            yield placement.number, _tally(truth, own, table, index)


def _tally(truth: Truth, own: Reconstruction, table: Columns, index: int) -> Tally:
    from emshower.physics.evaluation.tally import tally_brick

    beam = int(table["beam"][index])  # depths are measured along it
    truth = truth._replace(origins=truth.origins and mirrored(truth.origins, beam))
    own = own._replace(showers=mirrored(own.showers, beam))
    return tally_brick(truth, own, front=beam * float(table["front"][index]))


def _tiled_tally(job: Job, sample: int, count: int) -> Iterator[Tally]:
    """Only the rows in a true or a reconstructed shower are held. The others count by their scores alone."""
    from emshower.physics.evaluation.tally import pooled_levels, tally_brick

    columns, table = read_reco(job.inputs["reco"][sample], "showers", "bricks")
    showers, held = Showers(*(columns[name] for name in Showers._fields)), []
    others: list[Levels] = []
    with store.Reader(job.inputs["reco"][sample]) as reco, store.Reader(job.inputs["cells"][sample]) as labels:
        for block in blocks_of(count):
            if (truth := truth_at(labels, block)) is None:
                return
            score, shower = read_rows(reco, block).values()
            marked = (
                (truth.shower != BACKGROUND) | (shower >= 0) | (truth.events.of_track >= 0 if truth.events else False)
            )
            used = ~np.isnan(score) & used_rows(labels, block)
            held.append(block.start + np.flatnonzero(marked & used))
            rest = ~marked & used
            # To four digits, so that the number of distinct scores does not grow with the brick.
            plain = Reconstruction(score[rest].round(4), shower[rest], showers)
            others = [pooled_levels([*others, tally_brick(Truth(truth.shower[rest]), plain).background])]
        rows = np.concatenate(held)
        truth, (score, shower) = truth_at(labels, rows), read_rows(reco, rows).values()
    assert truth is not None
    tally = _tally(truth, Reconstruction(score, shower, showers), table, 0)
    yield tally._replace(background=pooled_levels([tally.background, *others]))


def export(job: Job, source: str) -> None:
    """The tracks' own names are read from the input again, so that no intermediate file need hold them."""
    from emshower.formats.export import CONTESTS, OF_SHOWERS, Result, export, export_contest
    from emshower.formats.export.rows import sample_rows, stream_rows
    from emshower.formats.tracks import opened_stream, read_sample

    kind, path, settings = job.wildcards["kind"], job.output("table"), job.settings
    reading = Path(source), settings.reading(), settings.limits, settings.export_columns
    with store.Reader(job.input("reco"), "reco") as reco, contextlib.ExitStack() as opened:
        progress = Progress(count := len(reco.file["tracks/score"]))

        def tracks(rows: slice) -> Columns:
            progress.show(rows.start, f"{rows.start:,} rows written")
            return read_rows(reco, rows)

        showers, films, bricks = (reco.get(name, Columns) for name in ("showers", "films", "bricks"))
        result = Result(count, tracks, showers, films, bricks, job.provenance.record("export"))
        if kind in CONTESTS:
            export_contest(kind, path, read_sample(*reading), result)
        elif kind in OF_SHOWERS:
            export(kind, path, (), result)
        else:
            stream = opened.enter_context(opened_stream(*reading))
            export(kind, path, stream_rows(stream) if stream else sample_rows(read_sample(*reading)), result)


def summary(
    job: Job, samples: list[str], calorimeter: list[str], unexported: list[str], beams: dict[str, Any], **about: Any
) -> None:
    from emshower.report.spectrum import spectrum_of
    from emshower.report.summary_text import summary_text

    showers, films, bricks, notes, detectors, library_energies = [], [], [], {}, [], False
    spectra = {}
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
        spectra[sample] = spectrum_of(own_showers, remarks.energy_scale, beams[sample])
        notes[sample] = remarks.notes
        library_energies |= remarks.library_energies

    def contents(name: str) -> Iterator[dict[str, Any]]:
        return (store.read_json(path, name) for path in job.inputs[name])

    figures = dict(zip(calorimeter, contents("calorimeter_figures"), strict=True))
    skipped = [f"The export {kind} is for bricks, and is not written for hits." for kind in unexported]
    notes |= {sample: [*own.pop("notes", ()), *skipped] for sample, own in figures.items()}
    content = {
        "detector": ", ".join(dict.fromkeys(detectors)) or job.settings.detector.name,
        **about,
        "library_energies": library_energies,
        "bricks": bricks,
        "spectra": spectra,
        "notes": notes,
        "refused": refused,
        "evaluation": next((each["overall"] for each in contents("evaluation")), {}),
        "electron_curve": next((each.get("electron_curve", {}) for each in contents("evaluation")), {}),
        "comparisons": {each["study"]: each["variants"] for each in contents("comparison")},
        **{name: dict(zip(samples, contents(name), strict=False)) for name in ("injection", "false_rate")},
        "calorimeter": figures,
    }
    table = joined_chunks(showers) or {name: np.empty(0) for name in ("sample", "shower", "brick", *Showers._fields)}
    write_shower_table(job.output("showers"), table)
    write_shower_table(job.output("films"), joined_chunks(films) or {"sample": []})
    job.write_json("json", "summary", content)
    with store.atomic(job.output("text")) as partial:
        partial.write_text(summary_text(content, table), errors="backslashreplace")


def _named(sample: str, columns: Columns) -> Columns:
    return {"sample": np.full(len(columns["brick"]), sample, object), **columns}


def _rows(columns: Columns) -> list[dict[str, Any]]:
    cells = ([cell if np.isfinite(cell) else None for cell in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
