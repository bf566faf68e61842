"""A user's file or a simulated sample -> its bricks film by film, and apart from them the truth."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emshower.data.errors import InputError
from emshower.data.reading import InputSettings
from emshower.data.stack import Stack
from emshower.formats import store
from emshower.formats.tracks import read_sample
from emshower.physics.brick.films import stack_films
from emshower.stages.bricks import in_turn
from emshower.stages.job import Job, note
from emshower.stages.placement import About, Placement


def run(job: Job) -> None:
    source, settings = Path(job.params["source"]), job.settings
    note("reading")
    with ThreadPoolExecutor(1) as background:
        checksums = background.submit(lambda: job.provenance)
        sample = read_sample(source, job.section("input", InputSettings), settings.limits)
        provenance = checksums.result()
    for remark in sample.notes:
        note(remark)
    placements = [Placement.of(brick) for brick in sample.bricks]

    def stack(index: int) -> Stack:
        try:
            return stack_films(sample.bricks[index].tracks, settings.films, settings.limits)
        except InputError as error:
            brick = f", brick {placements[index].number}" if len(placements) > 1 else ""
            raise InputError(f"{source}{brick}: {error}") from None

    with (
        store.create(job.output("truth"), "truth", provenance) as truths,
        store.create(job.output("stack"), "stack", provenance) as stacks,
    ):
        stacks.put("about", About(sample.rows, sample.format, sample.notes))
        for index, value in enumerate(in_turn(stack, len(placements), job.threads)):
            stacks.put(f"bricks/{index}/stack", value)
            truths.put(f"bricks/{index}/truth", sample.bricks[index].truth)
            for writer in (stacks, truths):
                writer.put(f"bricks/{index}/placement", placements[index])
