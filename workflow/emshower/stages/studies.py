"""Variants side by side, and the efficiency and false rate on the user's own bricks."""

import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from emshower.config import RESOURCES, checked, library_path, merged
from emshower.data.alignment import unmeasured
from emshower.data.conditions import unsuited
from emshower.data.errors import InputError
from emshower.data.library import Library
from emshower.data.results import CALLED, Reconstruction
from emshower.data.tracks import Brick
from emshower.formats import store
from emshower.formats.library import made_in
from emshower.physics.calibration.beam import (
    event_table,
    inject_events,
    inject_muons,
    injected_candidates,
    measure_beam,
)
from emshower.physics.calibration.injection import (
    chance_rate,
    inject_showers,
    injection_table,
    rate_per_cm2,
    shuffle_films,
)
from emshower.physics.calibration.survey import Survey, survey, tracks_of
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.evaluation.events import electron_score
from emshower.physics.evaluation.figures import event_tallies
from emshower.physics.evaluation.tally import tally_brick
from emshower.physics.tracking.cores import find_cores
from emshower.plots.comparisons import Clusterings
from emshower.report.sampling import coordinates
from emshower.scenarios import event_library, muon_library
from emshower.settings.detector import Detector
from emshower.settings.reading import InputSettings
from emshower.settings.reconstruction import ClusterSettings
from emshower.stages.job import Job, note
from emshower.steps import Products
from emshower.training import truth_of, use_model

PICTURED_TRACKS = 6000
PICTURED_METHODS = {
    "kmeans": "k-means",
    "dbscan_euclidean": "Euclidean DBSCAN",
    "dbscan_direction": "Direction-aware DBSCAN",
    "mst": "Minimal spanning tree",
}


def comparison(job: Job, variants: dict[str, dict[str, Any]], benchmarks: dict[str, dict[str, list[str]]]) -> None:
    """A scan's figures are those of the validation bricks, so that a choice among its rows leaves the test fair."""
    study, described, table, curves = job.wildcards["study"], [], [], []
    bricks = "validation" if study == "scan" else "test"
    for index, (name, about) in enumerate(variants.items()):
        evaluation = store.read_json(job.inputs["evaluations"][index], "evaluation")
        reported = {"reported": evaluation["reported"]}
        if study == "scan":
            judged = [store.read_json(path, "evaluation") for path in job.inputs["validations"][index : index + 1]]
            evaluation = judged[0] if judged else {"overall": {}, "efficiencies": []}
        costs = {cost: _seconds(paths) for cost, paths in benchmarks.get(name, {}).items()}
        figures = reported | evaluation["overall"] | costs
        described.append({"variant": name, **about, "figures": figures, "efficiencies": evaluation["efficiencies"]})
        table.append({"variant": name, "settings": json.dumps(about["changes"]), "judged_on": bricks, **figures})
        curves += [{"variant": name, **row} for row in evaluation["efficiencies"]]
    job.write_json("json", "comparison", {"study": study, "judged_on": bricks, "variants": described})
    job.write_rows("csv", table)
    job.write_rows("curves", curves, ["variant", "against"])


def _seconds(benchmarks: list[str]) -> float:
    """The jobs' time on the clock, as far as their benchmarks are still there."""
    tables = (path.read_text().splitlines() for path in map(Path, set(benchmarks)) if path.exists())
    return round(sum(float(row["s"]) for table in tables for row in csv.DictReader(table, delimiter="\t")), 1)


def clusterings(job: Job, sample: str) -> None:
    """There is no picture of a sample that only further models suit, or none: their scores are not stored."""
    with job.bricks() as bricks:
        if not (usable := [index for index in range(len(bricks)) if not bricks.refusal(index)]):
            job.save("clusterings", "clusterings", None)
            return
        index = max(usable, key=lambda index: bricks[index]["scores"].chosen.sum())
        brick, title = bricks[index], f"{sample}, brick {bricks.placement(index).number}"
    chains, scores, truth = brick["chains"], brick["scores"], brick["truth"]
    chosen, geometry = np.flatnonzero(scores.chosen), chains.links.geometry
    shown = np.sort(np.random.default_rng(0).permutation(chosen)[:PICTURED_TRACKS])
    tracks = take_tracks(chains.links.tracks, shown.astype(np.int32))
    table = coordinates(tracks, geometry.origin) | ({} if truth is None else {"truth": truth.shower[tracks.row]})
    labels = {}
    for variant, changes in job.settings.comparisons["methods"].items():
        if variant in PICTURED_METHODS:
            settings = checked(merged(job.config, changes)["cluster"], ClusterSettings, variant)
            labels[PICTURED_METHODS[variant]] = find_cores(chains, scores, settings, job.settings.seed).label
    counts = [len(np.unique(label[label >= 0])) for label in labels.values()]
    drawn = {name: label[shown] for name, label in labels.items()}
    job.save(
        "clusterings", "clusterings", Clusterings(title, geometry.pitch / 1000, len(chosen), dict(table), drawn, counts)
    )


def injection(job: Job) -> None:
    settings, showers, events = job.settings.inject, [], []
    for brick, tracks, found, rng in _surveyed(job):
        front, detector = float(np.nanmin(found.volume.film_z)), brick["detector"]
        for copy in inject_showers(tracks, brick["library"], found, settings, rng):
            showers.append(tally_brick(truth_of(copy), _reconstructed(copy, brick), front=front))
            note(f"{len(showers)} copies with showers reconstructed")
        if library := _suited(event_library, detector, "event_library"):
            beam = measure_beam(tracks.tracks, found, brick["features"].conditions.muons)
            for copy in inject_events(tracks, library, found, beam, detector.electron_energy, settings, rng):
                events.append(tally_brick(truth_of(copy), _reconstructed(copy, brick), front=front))
                note(f"{len(events)} copies with events reconstructed")
    rows = injection_table(showers, settings)
    job.write_json("json", "injection", {"rows": rows, "events": event_table(event_tallies(events), settings)})
    job.write_rows("csv", rows)


def false_rate(job: Job) -> None:
    counts: list[int] = []
    trials: dict[str, list[tuple[int, float]]] = {"chance": [], "muons": []}  # candidates, and the mm^2 they stand for
    for brick, tracks, found, rng in _surveyed(job):
        least, copies = brick["detector"].electron_energy, range(job.settings.inject.shuffles)
        for _ in copies:
            showers = _reconstructed(shuffle_films(tracks, found, rng), brick).showers
            counts.append(len(showers.x))
            trials["chance"].append((int((electron_score(showers, least) >= CALLED).sum()), found.area))
        beam = measure_beam(tracks.tracks, found, brick["features"].conditions.muons)
        library = _suited(muon_library, brick["detector"], "muon_library") if beam.flux else None
        for _ in copies:
            if library and (injected := inject_muons(tracks, library, found, beam, least, rng)):
                copy, bricks = injected
                called = injected_candidates(len(tracks.tracks.x), _reconstructed(copy, brick), least)
                trials["muons"].append((called, bricks * found.area))
    electrons = {name: rate_per_cm2(*map(sum, zip(*each, strict=True))) for name, each in trials.items() if each}
    job.write_json("json", "false_rate", {**chance_rate(counts), "electrons": electrons})


def _suited(read: Callable[[Detector], Library], detector: Detector, key: str) -> Library | None:
    """None for a stack of the user's own that has no such library, and so names a preset's."""
    if library_path(detector, key).is_relative_to(RESOURCES) and not made_in(
        library_path(detector, key), detector.cell
    ):
        note(f"detector.{key} is for another stack, so its particles are not injected")
        return None
    return read(detector)


def _reconstructed(copy: Brick, like: Products) -> Reconstruction:
    """With the models of the brick that `copy` was made from. The copy is aligned, and in the beam's frame, already."""
    models = {name: like[name] for name in ("track_model", "shower_model")}
    # The search for a slip could put shuffled films together again.
    known = {"brick": copy, "alignment": unmeasured(0, "switched off"), "origins": None}
    return Products(replace(like.settings, input=InputSettings()), **known, **models)["found"]


def _surveyed(job: Job) -> Iterator[tuple[Products, Brick, Survey, np.random.Generator]]:
    """Each brick that a model suits: its aligned tracks, what it tells of its scanning, and its own random numbers."""
    with job.bricks() as bricks:
        models, refusals = bricks.every_model(job.inputs["more"]), []
        for index in range(len(bricks)):
            note(f"brick {index + 1} of {len(bricks)}")
            brick = bricks[index]
            if cause := bricks.refusal(index) or unsuited(
                use_model(brick, models).tracks, brick["features"].conditions
            ):
                refusals.append(cause)
                continue
            brick["assumed"], stack = brick["shower_model"].assumed, brick["aligned"]
            tracks = Brick(tracks_of(stack.base_tracks), number=bricks.placement(index).number, detector=stack.detector)
            rng = np.random.default_rng([job.settings.seed, index, *job.wildcards["sample"].encode()])
            found = survey(stack, brick["chains"], brick["shower_model"].shape, brick["detector"].response)
            yield brick, tracks, found, rng
        if len(refusals) == len(bricks):
            raise InputError(refusals[0])
