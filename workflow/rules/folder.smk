# What a run makes by default, and the care of the output folder before and after it.

import time

from emshower.plan import folder, journal

BEGUN = time.time()
UNDER_COMMAND = bool(folder.locked)  # `emshower run` holds the folder already, and sums up by itself


def sample_results(samples):
    bricks, hits = ([name for name in names if name in samples] for names in (PLAN.bricks, PLAN.calorimeter))
    exports = [(kind, EXPORT_SUFFIXES[kind]) for kind in PLAN.given.export]
    return [
        *expand(rules.showers.output, variant="", sample=bricks),
        *(
            path
            for kind, suffix in exports
            for path in expand(rules.export.output, kind=kind, suffix=suffix, sample=bricks)
        ),
        *(
            path
            for study in MEASURED
            if MEASURED[study]
            for path in expand(getattr(rules, study).output, sample=bricks)
        ),
        *expand([*rules.calo_cut.output, *rules.calo_evaluate.output], sample=hits),
    ]


def model_files():
    return expand([*rules.train_tracks.output, *rules.train_showers.output], variant="", group=PLAN.groups)


def run_results():
    figures = PLAN.given.report.figures
    return [
        *expand(rules.evaluate.output if PLAN.bricks else [], variant=""),
        *expand(rules.comparison.output, study=COMPARED),
        *rules.summary.output,
        *rules.report.output,
        *(rules.figures.output if figures is True or (figures == "auto" and PLAN.given.samples is None) else []),
    ]


def targets():
    with one_line_errors():
        PLAN.check()
    return [*sample_results(PLAN.samples), *model_files(), *run_results(), DRIVER]


def planned():
    """The results, and the intermediates that could meet a file of someone else's."""
    bricks = [name for name, entry in PLAN.samples.items() if entry.kind == "bricks"]
    each_brick = [rules.ingest, rules.align, rules.neighbours, rules.chains, rules.score, rules.cluster]
    whole_run = [rules.evaluate, rules.summary, rules.report, rules.figures]
    return [
        *targets()[:-1],
        *expand([path for each in each_brick for path in each.output], variant="", sample=bricks),
        *expand([*rules.calo_ingest.output, *rules.calo_tree.output], sample=PLAN.calorimeter),
        *expand([*rules.simulate.output, *rules.calo_simulate.output], sample=PLAN.simulated),
        *expand(rules.calibrate.output, group=PLAN.calibrated_on),
        *expand([path for each in whole_run for path in (*each.log, each.benchmark)], variant=""),
    ]


def in_folder(paths):
    return [str(path).removeprefix(OUT) for path in paths]


def given_files():
    return [path for entry in PLAN.sheet.values() for path in (entry.path, entry.origins) if path]


def claim_folder():
    in_place = in_folder(model_files()) if PLAN.pretrained == (FOLDER / "model").resolve() else []
    with one_line_errors():
        folder.claim(FOLDER.resolve(), set(in_folder(planned())) - set(in_place), given_files())
    journal.clear(FOLDER)
    for other in (FOLDER / journal.STATE).glob("driver-*"):
        if not DRIVER.endswith(other.name):
            other.unlink()


def sum_up():
    summary = Path(rules.summary.output.json)
    if summary.exists() and summary.stat().st_mtime > BEGUN:
        folder.set_aside(FOLDER, folder.ours(FOLDER) - set(in_folder(planned())))
        if not UNDER_COMMAND and (refusals := folder.show_summary(FOLDER)):
            sys.exit("\n".join(f"emshower: {refusal}" for refusal in refusals))


def set_aside_outdated():
    if lost := PLAN.lost(journal.unfinished(FOLDER)):
        folder.set_aside(FOLDER, in_folder([*sample_results(lost), *run_results()]))
