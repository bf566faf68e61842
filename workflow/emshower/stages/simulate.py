"""Simulated bricks, and the libraries that they are made from."""

from pathlib import Path

from emshower.data.library import Interactions
from emshower.formats import store
from emshower.formats.library import join_libraries, read_library, write_library
from emshower.stages.job import Job, note


def simulate(job: Job, role: str) -> None:
    from emshower.formats.tracks.native import write_native
    from emshower.scenarios import scenario_bricks

    showers, bricks = read_library(job.input("showers"), job.settings.detector.cell), []
    provenance = job.provenance._replace(settings={**job.config, "role": role})
    with store.create(job.output("films"), "films", provenance) as writer:
        for films, brick in scenario_bricks(job.settings, showers, role, job.wildcards["sample"]):
            writer.put(f"bricks/{brick.number}/films", films)
            bricks.append(brick)
            note(f"brick {len(bricks)} of {job.settings.simulate.bricks}: {len(brick.tracks.x)} base tracks")
        write_native(job.output("bricks"), bricks, provenance.attributes("bricks"))


def pythia(job: Job) -> None:
    from emshower.geant4.pythia import generate_interactions

    neutrinos = job.settings.detector.neutrinos
    note(f"generating {neutrinos.events} neutrino events")
    job.save("interactions", "interactions", generate_interactions(neutrinos, job.settings.seed))


def geant4(job: Job) -> None:
    from emshower.geant4.emulsion import simulate_interactions, simulate_particles

    detector, kind, seed = job.settings.detector, job.wildcards["particles"], job.settings.seed
    events = job.settings.geant4.shard(int(job.wildcards["shard"]), detector.fired(kind))
    note(f"firing {len(events)} {kind}")
    if kind == "neutrinos":
        made = store.load(job.input("interactions"), "interactions", Interactions)
        shard = simulate_interactions(detector, made, events, seed)
    else:
        shard = simulate_particles(detector, kind, events, seed)
    write_library(job.output("shard"), shard, job.provenance)


def merge_library(job: Job) -> None:
    library = join_libraries([read_library(path) for path in job.inputs["shards"]])
    write_library(job.output("library"), library, job.provenance)
    note(f"{len(library.pdg)} entries with {len(library.x)} base tracks")


def convert_library(job: Job) -> None:
    from emshower.formats.foreign import read_foreign_library

    (source,) = job.stamps
    write_library(job.output("library"), read_foreign_library(Path(source)), job.provenance)
