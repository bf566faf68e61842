"""The bricks of one simulated sample, and the truth about their films."""

from emshower.config import typed
from emshower.data.detector import Cell
from emshower.formats import store
from emshower.formats.library import read_library
from emshower.formats.tracks.native import write_native
from emshower.scenarios import scenario_bricks
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    cell, scenario, role = typed(Cell, job.config["detector"]["cell"]), job.params["scenario"], job.params["role"]
    showers = read_library(job.input("showers"), cell)
    muons = read_library(job.input("muons"), cell) if scenario["muons"] else None
    provenance = job.provenance._replace(settings={**job.config, "simulate": scenario, "role": role})
    seed, bricks = job.params["seed"], []
    with store.create(job.output("films"), "films", provenance) as writer:
        for films, brick in scenario_bricks(
            scenario, cell.pitch(), showers, muons, role, seed, job.wildcards["sample"]
        ):
            writer.put(f"bricks/{brick.number}/films", films)
            bricks.append(brick)
            note(f"brick {len(bricks)} of {scenario['bricks']}: {len(brick.tracks.x)} tracks")
        write_native(job.output("bricks"), bricks, provenance.attributes())
