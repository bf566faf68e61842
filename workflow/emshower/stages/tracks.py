"""From a sample's file to the features of its base tracks."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from emshower.data.errors import InputError, in_input
from emshower.data.placement import About, Placement
from emshower.data.stack import Stack
from emshower.data.tracks import Sample
from emshower.formats import store
from emshower.settings.reconstruction import NeighbourSettings
from emshower.stages.job import Job, Progress, note
from emshower.steps import Products


def ingest(job: Job, source: str, tiled: bool) -> None:
    """A sample that may be `tiled`, and is one large brick, is stood for by its sample window from here on."""
    note("reading")
    with ThreadPoolExecutor(1) as background:
        checksums = background.submit(lambda: job.provenance)
        sample = read(job, Path(source), tiled, checksums.result)
        provenance = checksums.result()
    for remark in sample.notes:
        note(remark)

    def stack(index: int) -> Stack:
        try:
            return Products(job.settings, brick=sample.bricks[index])["stack"]
        except InputError as error:
            brick = f", brick {sample.bricks[index].number}" if len(sample.bricks) > 1 else ""
            rows = sample.bricks[index].rows
            raise InputError(f"{source}{brick}: {error if brick or rows is None else in_input(error, rows)}") from None

    with (
        store.create(job.output("truth"), "truth", provenance) as truths,
        store.create(job.output("stack"), "stack", provenance) as stacks,
    ):
        stacks.put("about", About(sample.rows, sample.format, sample.notes))
        for index, value in enumerate(job.in_turn(stack, len(sample.bricks))):
            stacks.put(f"bricks/{index}/stack", value)
            truths.put(f"bricks/{index}/truth", sample.bricks[index].truth)
            for writer in (stacks, truths):
                writer.put(f"bricks/{index}/placement", Placement.of(sample.bricks[index]))


def read(job: Job, source: Path, tiled: bool, provenance: Callable[[], store.Provenance]) -> Sample:
    """Write the file of cells, which is empty unless the sample that is returned is only a window."""
    from emshower import spooling

    cells, sample, large = job.output("cells"), None, False
    with spooling.large_stream(source, job.settings) if tiled else contextlib.nullcontext() as stream:
        if stream:
            progress = Progress(stream.rows)
            with contextlib.suppress(spooling.ManyBricks):
                with store.create(cells, "cells", provenance) as writer:
                    large = spooling.spool(
                        stream,
                        writer,
                        job.settings.tiles,
                        lambda rows: progress.show(rows, f"{rows:,} rows read"),
                        job.threads,
                    )
                sample = spooling.sample_window(cells, stream)
    sample = sample or spooling.read_region(source, job.settings)
    if not large:
        store.save(cells, "cells", None, provenance())
    return sample


def align(job: Job) -> None:
    from emshower.physics.alignment.efficiency import with_efficiency

    # Efficiency is measured with the default neighbour search, so that tuning that does not change it.
    probe = replace(job.settings, neighbours=NeighbourSettings())
    with job.bricks() as bricks, store.create(job.output("alignment"), "alignment", job.provenance) as writer:
        each = job.in_turn(
            lambda i: with_efficiency((brick := bricks[i])["stack"], brick["alignment"], probe), len(bricks)
        )
        for index, alignment in enumerate(each):
            writer.put(f"bricks/{index}/alignment", alignment)


chains = Job.make
