# What a run makes by default, and the care of the output folder before and after it.

import time

from emshower.config import excerpt
from emshower.plan import folder, journal, starter
from emshower.report.closing import show_summary

BEGUN = time.time()
UNDER_COMMAND = bool(folder.locked)  # `emshower run` holds the folder already, and sums up by itself
HERE = FOLDER.resolve()


def sample_results(sample, exports=PLAN.given.export, studies=PLAN.studies):
    if sample in PLAN.calorimeter:
        paths = expand([*rules.calo_cut.output, *rules.calo_evaluate.output], sample=sample)
        for kind in exports:
            paths += expand(
                rules.calo_export.output, sample=sample, kind=kind, suffix=HIT_EXPORT_SUFFIXES.get(kind, ())
            )
        return paths
    paths = [
        *rules.showers.output,
        *(path for name in MEASURED if name in studies for path in getattr(rules, name).output),
    ]
    paths += [
        expand(rules.export.output, kind=kind, suffix=EXPORT_SUFFIXES[kind], allow_missing=True)[0] for kind in exports
    ]
    return expand(paths, variant="", sample=sample) if sample in PLAN.bricks else []


def model_files(group):
    more = group in PLAN.calibrated_on or (PLAN.pretrained and (not MODEL_IN_PLACE or (HERE / "model" / MORE).exists()))
    outputs = [*rules.train_tracks.output, *rules.train_showers.output, *(rules.collect_models.output if more else [])]
    return expand(outputs, variant="", group=group)


def all_models():
    return [path for group in PLAN.groups for path in model_files(group)]


def run_results(studies=None, figures=PLAN.given.report.figures):
    return [
        *expand(rules.evaluate.output if PLAN.bricks else [], variant=""),
        *expand(rules.comparison.output, study=COMPARED if studies is None else studies),
        *rules.summary.output,
        *rules.report.output,
        *(rules.figures.output if figures is True or (figures == "auto" and PLAN.given.samples is None) else []),
    ]


def targets():
    with one_line_errors():
        PLAN.check()
    each_sample = (path for sample in PLAN.samples for path in sample_results(sample))
    return [*each_sample, *all_models(), *run_results(), DRIVER]


def with_sources(paths, sources):
    return dict.fromkeys((path.removeprefix(OUT) for path in paths), sources)


def planned():
    """The results with their sources, and the intermediates that could meet a file of someone else's."""
    bricks = [name for name, entry in PLAN.samples.items() if entry.kind == "bricks"]
    each_brick = [rules.ingest, rules.align, rules.chains, rules.score, rules.cluster]
    whole_run = [rules.evaluate, rules.summary, rules.report, rules.figures]
    intermediates = [
        *expand([path for each in each_brick for path in each.output], variant="", sample=bricks),
        *expand([*rules.calo_ingest.output, *rules.calo_tree.output], sample=PLAN.calorimeter),
        *expand([*rules.simulate.output, *rules.calo_simulate.output], variant="", sample=PLAN.simulated),
        *expand(rules.calibrate.output, variant="", group=PLAN.calibrated_on),
        *expand([path for each in whole_run for path in (*each.log, each.benchmark)], variant=""),
    ]
    found = with_sources(intermediates, []) | with_sources(run_results(), JOBS.all_sources())
    for sample in PLAN.samples:
        found |= with_sources(sample_results(sample), JOBS.sources(sample))
    for group in [] if MODEL_IN_PLACE else PLAN.groups:
        found |= with_sources(model_files(group), JOBS.model_sources(group))
    for group in PLAN.calibrated_on:
        found |= with_sources(expand(rules.collect_models.output, group=group), JOBS.further_sources(group))
    return found


def possible():
    """What is made only when it is asked for by name. The sources of a library are its settings."""
    found = with_sources(run_results(PLAN.comparisons, figures=True), JOBS.all_sources())
    for sample in PLAN.samples:
        found |= with_sources(sample_results(sample, EXPORT_SUFFIXES, MEASURED), JOBS.sources(sample))
    for paths, keys in (
        (rules.library.input, EXPOSURE),
        (rules.identity.output, ["identity"]),
        (rules.network.output, ["network"]),
        (rules.calorimeter_library.output, ["calorimeter.geant4"]),
        (rules.calorimeter_joiner.output, ["calorimeter.library", "calorimeter.train", "calorimeter.join"]),
    ):
        found |= with_sources(paths, [fingerprint(excerpt(PLAN.settings(), [*keys, "seed"]))])
    # Someone else's file of such a name does not become ours.
    ours = folder.ledger(HERE)
    return {name: sources for name, sources in found.items() if name in ours or not (HERE / name).exists()}


def claim_folder():
    given = [path for entry in PLAN.sheet.values() for path in (entry.path, entry.origins) if path]
    with one_line_errors():
        folder.claim(HERE, planned(), possible(), [*given, *given_model()])
    journal.clear(HERE)
    for other in (HERE / journal.STATE).glob("driver-*"):
        if not DRIVER.endswith(other.name):
            other.unlink()


def sum_up():
    """After a new summary, the results that it does not cover would be out of step with it."""
    summary, refusals = Path(rules.summary.output.json), []
    if summary.exists() and summary.stat().st_mtime > BEGUN:
        results = {name for name, sources in folder.ledger(HERE).items() if sources and (HERE / name).exists()}
        in_use = planned().keys() | with_sources(all_models(), [])
        old = {name for name in results - in_use if (HERE / name).stat().st_mtime < BEGUN}
        folder.set_aside(
            HERE, {name for name in old if not name.startswith("library/") and HERE / name not in given_model()}
        )
        refusals = [] if UNDER_COMMAND else show_summary(HERE)
    if not UNDER_COMMAND:
        folder.show_kept(HERE)
    if refusals:
        sys.exit("\n".join(f"emshower: {refusal}" for refusal in refusals))


def set_aside_outdated():
    if lost := PLAN.lost(journal.unfinished(HERE)):
        folder.set_aside(
            HERE, with_sources([*run_results(), *(path for name in lost for path in sample_results(name))], [])
        )
    if not UNDER_COMMAND:
        folder.show_kept(HERE)
