"""From calorimeter hits to clusters, and the library and network behind them."""

from pathlib import Path
from typing import Any

import numpy as np

from emshower.data.hits import Events, Joiner, Trees
from emshower.formats import store
from emshower.formats.hits.library import join_showers, read_showers, write_showers
from emshower.formats.hits.results import read_clustering, write_clustering, write_csv
from emshower.stages.job import Job, note


def calo_simulate(job: Job) -> None:
    """The sample is written as the CSV file that a user would bring."""
    from emshower.physics.calorimeter.overlay import simulate_events

    rng = np.random.default_rng([job.settings.seed, *job.wildcards["sample"].encode()])
    hits, particle = simulate_events(read_showers(job.input("library")), job.settings.calorimeter.simulate, rng)
    columns = {name: getattr(hits, name) for name in ("event", "layer", "x", "y", "z", "energy")}
    write_csv(job.output("hits"), {**columns, "particle": particle})


def calo_ingest(job: Job, source: str) -> None:
    from emshower.formats.hits.reading import read_hits
    from emshower.physics.calorimeter.events import arrange

    hits, particle, *_, notes = read_hits(Path(source), job.settings.calorimeter.collections, job.settings.limits.rows)
    events = arrange(hits, job.settings.calorimeter.cell_size)
    note(f"{len(hits.x):,} hits in {len(events.number):,} events; cells {events.size.min():g} to {events.size.max():g}")
    with store.create(job.output("events"), "events", job.provenance) as writer:
        writer.put("events", events)
        writer.put("notes", notes)
    job.save("truth", "particle", None if particle is None else particle[events.row])


def calo_tree(job: Job) -> None:
    from emshower.formats.hits.metric import load_metric
    from emshower.physics.calorimeter.trees import grow_trees

    settings = job.settings.calorimeter.tree
    function = next((load_metric(Path(file), settings.metric) for file in job.stamps), None)
    trees = grow_trees(store.load(job.input("events"), "events", Events), settings, function)
    note(f"{len(trees.a):,} branches within a reach of {trees.reach:g}")
    job.save("trees", "trees", trees)


def calo_cut(job: Job) -> None:
    from emshower.physics.calorimeter.clusters import find_clusters

    events, trees = store.load(job.input("events"), "events", Events), store.load(job.input("trees"), "trees", Trees)
    settings, joiner = job.settings.calorimeter, store.load(job.input("model"), "joiner", Joiner)
    result = find_clusters(events, trees, settings.cut, settings.join, joiner)
    flight = result.flight.round(3).tolist() if result.flight.any() else "radial"
    note(f"{len(result.clusters.event):,} clusters; bound {result.bound:g}; flight {flight}")
    write_csv(job.output("table"), result.clusters._asdict())
    write_clustering(job.output("reco"), result, job.provenance)


def calo_evaluate(job: Job) -> None:
    from emshower.physics.calorimeter.evaluation import Particles

    events, result = store.load(job.input("events"), "events", Events), read_clustering(job.input("reco"))
    with store.Reader(job.input("events")) as reader:
        notes = reader.get("notes", list[str]) or []
    figures: dict[str, Any] = {
        "notes": notes,
        "events": len(events.number),
        "hits": len(events.row),
        "clusters": len(result.clusters.event),
    }
    particle = store.load(job.input("truth"), "particle", np.ndarray)
    if particle is not None and len((truth := Particles(events, particle)).signal):
        scan = truth.scan(store.load(job.input("trees"), "trees", Trees), job.settings.calorimeter.scan_steps)
        figures |= truth.quality(result.cluster[events.row])._asdict()
        figures["preclusters"] = truth.quality(result.precluster[events.row])._asdict()
        figures["scan"] = [{"bound": bound, **quality._asdict()} for bound, quality in scan.items()]
    job.write_json("figures", "calorimeter_figures", figures)


def calo_export(job: Job, source: str) -> None:
    from emshower.formats.export.clusters import export_clusters
    from emshower.formats.hits.reading import read_hits

    given = read_hits(Path(source), job.settings.calorimeter.collections, job.settings.limits.rows)
    result, record = read_clustering(job.input("reco")), job.provenance.record("export")
    export_clusters(job.wildcards["suffix"], job.output("table"), given, result, record)


def geant4_calorimeter(job: Job) -> None:
    from emshower.geant4.calorimeter import simulate_showers

    settings = job.settings.calorimeter.geant4
    events = job.settings.geant4.shard(int(job.wildcards["shard"]), settings.events)
    note(f"firing {len(events)} particles into the calorimeter")
    write_showers(job.output("shard"), simulate_showers(settings, events, job.settings.seed), job.provenance)


def calorimeter_library(job: Job) -> None:
    write_showers(job.output("library"), join_showers(list(map(read_showers, job.inputs["shards"]))), job.provenance)


def calorimeter_joiner(job: Job) -> None:
    from emshower.physics.calorimeter.training import train_joiner

    settings, library = job.settings.calorimeter, job.input("library")
    joiner = train_joiner(read_showers(library), settings.train, settings.join, job.settings.seed)
    # The library's checksum identifies it; its folder would only tie a shared model to one machine.
    provenance = job.provenance._replace(inputs={library.name: store.checksum(library)})
    store.save(job.output("model"), "joiner", joiner, provenance)
