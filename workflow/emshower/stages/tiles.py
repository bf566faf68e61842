"""A large brick's tiles, and their merging."""

import contextlib
import hashlib
import json
import shutil

from emshower.data.errors import InputError
from emshower.data.placement import About
from emshower.data.results import rescaled
from emshower.data.tiles import TileResult
from emshower.formats import cells, store
from emshower.formats.reco import BrickResult, Remarks, write_reco
from emshower.stages.job import Job, Progress, note

KIND = "tiles"


def tiles(job: Job, code: str) -> None:
    """Each tile is kept as soon as it is done, so that a job that is killed goes on where it stopped."""
    contents, output = cells.read_contents(job.input("cells")), job.output("tiles")
    if contents is None:
        note("the sample is reconstructed whole")
        job.save("tiles", KIND, None)
        return
    from emshower.physics.tiles.coarse import films_of
    from emshower.tiles import Tiler

    part, parts = map(int, job.wildcards["part"].split("of"))
    numbers = range(part - 1, len(contents.tiling.boxes), parts)
    made_from = hashlib.sha256(json.dumps([job.provenance, code], sort_keys=True).encode()).hexdigest()[:16]
    paths = {number: output.with_suffix("") / f"{number}-{made_from}.h5" for number in numbers}
    waiting = [number for number in numbers if not paths[number].exists()]
    with job.bricks() as bricks, store.Reader(job.input("cells"), cells.KIND) as reader:
        films, models = films_of(bricks[0]["stack"], bricks[0]["alignment"]), bricks.every_model(job.inputs["more"])
        tiler, progress = Tiler(cells.Cells(reader, contents), films, models, job.settings), Progress(len(waiting))
        for done, number in enumerate(waiting):
            progress.show(done, f"tile {number + 1} of {len(contents.tiling.boxes)}")
            store.save(paths[number], "tile", tiler.tile(number))
    with store.create(output, KIND, job.provenance) as writer:
        for number, path in paths.items():
            writer.put(f"tiles/{number}", store.load(path, "tile", TileResult))
    shutil.rmtree(output.with_suffix(""), ignore_errors=True)


def merge(job: Job, contents: cells.Contents) -> None:
    """What the rule `showers` does for a brick in tiles. Its other inputs are those of the sample window."""
    from emshower.merging import Merged

    if job.inputs["truth"]:
        raise InputError("a brick in tiles cannot start from known origins; raise tiles.tracks until it is one tile")
    with job.bricks() as bricks, contextlib.ExitStack() as opened:
        about, stack, alignment = bricks.files["stack"].get("about", About), bricks[0]["stack"], bricks[0]["alignment"]
        merged = Merged([opened.enter_context(store.Reader(path, KIND)) for path in job.inputs["tiles"]], contents.rows)
        geometry = stack.geometry._replace(film_tracks=sum(tile.film_tracks for tile in merged.summaries))
        verdicts = [merged.verdict(alignment)]
        alignment = alignment._replace(regions=merged.unaligned())
        showers = rescaled(merged.showers, scale := job.settings.energy.scale)
        brick = BrickResult(contents.number, contents.tracks, stack._replace(geometry=geometry), alignment, showers)
        detector = ", ".join(dict.fromkeys(tile.detector for tile in merged.done))
        library = any(tile.library_energies for tile in merged.done)
        remarks = Remarks(about.format, about.notes, detector, library, [alignment.verdict], [""], verdicts, scale)
        note(f"{len(merged.showers.x):,} showers; {sum(tile.followed for tile in merged.done):,} windows followed one")
        blocks = Progress(contents.rows).through(merged.tracks(), lambda block: block[0], "rows merged")
        write_reco(job.output("reco"), blocks, [brick], remarks, job.provenance, job.threads)
