"""Results and truth -> the figures of merit, for each brick and overall."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.evaluation import Tally
from emshower.data.results import Reconstruction, Showers
from emshower.data.tracks import Truth
from emshower.formats import store
from emshower.formats.reco import read_reco
from emshower.physics.evaluation import figures as evaluation
from emshower.stages.job import Job, note
from emshower.stages.placement import Placement
from emshower.stages.tables import write_json, write_rows


def run(job: Job) -> None:
    tallies: list[Tally] = []
    rows: list[dict[str, Any]] = []
    for sample, reco, truth in zip(job.params["samples"], job.inputs["reco"], job.inputs["truth"], strict=True):
        note(sample)
        for number, tally in _tallies(reco, truth):
            tallies.append(tally)
            rows.append({"sample": sample, "brick": number, **evaluation.figures([tally], resample=False)})
    overall = evaluation.figures(tallies)
    content = {
        "reported": sum(int(read_reco(reco, "bricks")[0]["showers"].sum()) for reco in job.inputs["reco"]),
        "overall": overall,
        "bricks": rows,
        "efficiencies": evaluation.efficiencies(tallies) if tallies else [],
        "curves": evaluation.curves(tallies),
        "showers": evaluation.shower_table(tallies) if tallies else {},
    }
    write_json(job, "json", content)
    write_rows(job.output("csv"), [{"sample": "overall", **overall}, *rows] if rows else [], ["sample", "brick"])


def _tallies(reco: Path, truths: Path) -> Iterator[tuple[int, Tally]]:
    """The number and tally of each brick that has truth and was reconstructed."""
    tracks, showers, bricks = read_reco(reco, "tracks", "showers", "bricks")
    ends = np.cumsum(bricks["showers"])
    with store.Reader(truths, "truth") as reader:
        for index, end in enumerate(ends):
            truth = reader.brick(index, "truth", Truth)
            if truth is None or bricks["refused"][index]:
                continue
            placement, first = reader.brick(index, "placement", Placement), int(end - bricks["showers"][index])
            shower = tracks["shower"][placement.rows]
            own = Reconstruction(
                tracks["score"][placement.rows],
                np.where(shower < 0, shower, shower - first) if first else shower,
                Showers(*(showers[name][first:end] for name in Showers._fields)),
            )
            yield placement.number, evaluation.tally_brick(truth, own, front=float(bricks["front"][index]))
