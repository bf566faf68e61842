# The inputs and parameters that depend on the sample or the config, in the order of the rules.

from emshower import config as configuration
from emshower.config import AUTO, RESOURCES, located
from emshower.plots.comparisons import PICTURED


def existing(*arguments):
    with one_line_errors():
        return configuration.existing(*arguments)


def source_files(wildcards):
    return PLAN.source_files(wildcards.sample)


def library_source(wildcards=None):
    with one_line_errors():
        return [PLAN.library("library")]


def shower_library(wildcards):
    """The detector's library in the native format."""
    (source,) = library_source()
    return source if source.suffix == ".h5" else rules.convert_library.output.library


def named_library(wildcards):
    """Where no detector is named, the job takes the bundled library of the preset that it chooses."""
    return [] if PLAN.settings().detector.name == AUTO else shower_library(wildcards)


def own_libraries(*keys):
    """Those of the detector's libraries that are not bundled."""

    def find(wildcards):
        with one_line_errors():
            return [path for path in map(PLAN.library, keys) if not path.is_relative_to(RESOURCES)]

    return find


own_library = own_libraries("library")
own_for_training = own_libraries("library", "identity", "network")


def muon_library(wildcards):
    with one_line_errors():
        return [PLAN.library("muon_library")] if JOBS.settings(wildcards).simulate.muons else []


def event_library(wildcards):
    scenario = JOBS.settings(wildcards).simulate
    with one_line_errors():
        return [PLAN.library("event_library")] if scenario.neutrinos or scenario.hadrons else []


def simulation_megabytes(wildcards):
    """36 bytes for each finished base track, and 70 more for a muon's while its brick is made."""
    scenario = JOBS.settings(wildcards).simulate
    per_area = 36 * scenario.bricks * (scenario.fakes + scenario.beam_fakes + scenario.muons) + 70 * scenario.muons
    return 1000 + scenario.width * scenario.height * scenario.films * per_area / 1e12


def made_tracks(wildcards):
    """The file that the workflow makes for a sample that has none of the user's."""
    entry = PLAN.samples[wildcards.sample]
    if entry.path:
        return []
    return (shared("simulate", "bricks") if entry.name in PLAN.simulated else shared("calibrate", entry.role))(
        wildcards
    )


def track_source(wildcards):
    return PLAN.samples[wildcards.sample].path or made_tracks(wildcards)[0]


def may_be_tiled(wildcards):
    return bool(JOBS.tile_parts(wildcards))


def tile_results(wildcards):
    owner = PLAN.owner(wildcards.variant, "showers", wildcards.sample)
    return expand(rules.tiles.output.tiles, variant=owner, sample=wildcards.sample, part=JOBS.tile_parts(wildcards))


def train_samples(wildcards):
    return PLAN.training[wildcards.group]["train"]


def validation_samples(wildcards):
    return PLAN.training[wildcards.group]["validation"]


def calibration_sample(wildcards):
    return [PLAN.calibrated_on[wildcards.group]]


def given_model(wildcards=None):
    return (
        [*(PLAN.pretrained / name for name in FILES.values()), *PLAN.pretrained.glob(MORE)] if PLAN.pretrained else []
    )


def more_models(wildcards):
    """A sample's further models: those of the given model, or its own where the run calibrates itself."""
    if PLAN.pretrained:
        absent = MODEL_IN_PLACE and not (PLAN.pretrained / MORE).exists()
        return [] if absent else expand(rules.collect_models.output.more, group="")
    own = wildcards.sample in PLAN.bricks and PLAN.group_of(wildcards.sample) in PLAN.calibrated_on
    return shared("recalibrate", "more")(wildcards) if own else []


def origins_table(wildcards):
    table = PLAN.samples[wildcards.sample].origins
    return [table] if table and JOBS.settings(wildcards).start_from != "none" else []


def true_origins(wildcards):
    wanted = JOBS.settings(wildcards).start_from == "known" and not origins_table(wildcards)
    return shared("ingest", "truth")(wildcards) if wanted else []


def of_variants(output, wildcards):
    return expand(output, variant=[PLAN.owner(each, "showers") for each in PLAN.comparisons[wildcards.study].values()])


def validations(wildcards):
    """A scan is for choosing, so it is judged on validation bricks."""
    return of_variants(rules.validate.output.json, wildcards) if wildcards.study == "scan" and VALIDATION else []


def described_variants(wildcards):
    """The keys that each variant changes, and the folder that holds its reco/."""
    variants = PLAN.comparisons[wildcards.study].items()
    return {name: {"changes": PLAN.variants[each], "folder": PLAN.owner(each, "showers")} for name, each in variants}


def timed_jobs(wildcards):
    """For each method, the benchmarks of the jobs that train its models and of those that use them."""

    def benchmarks(variant, names, samples):
        return [
            path
            for name in names
            for sample in samples
            for path in expand(
                getattr(rules, name).benchmark,
                variant=PLAN.owner(variant, name, sample),
                sample=[sample],
                group=list(PLAN.training),
            )
        ]

    return {
        name: {
            "training_seconds": benchmarks(each, ["train_tracks", "train_showers"], [None]),
            "reconstruction_seconds": benchmarks(each, ["score", "cluster", "showers"], PLAN.bricks),
        }
        for name, each in PLAN.comparisons[wildcards.study].items()
        if wildcards.study == "methods"
    }


def calorimeter_file(key):
    return lambda wildcards: existing(
        getattr(JOBS.settings(wildcards).calorimeter, key), f"calorimeter.{key}", PLAN.start
    )


def own_metric(wildcards):
    file = JOBS.settings(wildcards).calorimeter.tree.metric_file()
    return [existing(file, "calorimeter.tree.metric", PLAN.start)] if file else []


def hit_source(wildcards):
    return PLAN.samples[wildcards.sample].path or made_hits(wildcards)[0]


def made_hits(wildcards):
    return (
        expand(rules.calo_simulate.output.hits, sample=wildcards.sample) if wildcards.sample in PLAN.simulated else []
    )


def beam_energies(wildcards):
    return {name: PLAN.settings(entry=PLAN.samples[name]).energy.beam for name in PLAN.bricks}


def drawn_files(wildcards):
    """The names of the files that the report and `emshower show` draw, which the summary passes on to them."""
    outputs = {
        **dict(rules.ingest.output.items()),
        "reco": rules.showers.output.reco,
        "evaluation": rules.evaluate.output.json,
        "clusterings": rules.clusterings.output.clusterings,
        "events": rules.calo_ingest.output.events,
        "particles": rules.calo_ingest.output.truth,
        "trees": rules.calo_tree.output.trees,
    }
    return {name: path.removeprefix(OUT).replace("{variant}", "") for name, path in outputs.items()}


def drawn(wildcards):
    """Every file that the summary names for drawing."""
    bricks = [
        *rules.showers.output,
        *rules.train_tracks.output,
        *rules.train_showers.output,
        rules.evaluate.output.json,
    ]
    bricks += [rules.ingest.output.stack, rules.ingest.output.truth]
    hits = [rules.calo_cut.output.reco, *rules.calo_ingest.output, *rules.calo_tree.output]
    each_brick = (expand(bricks, variant="", sample=name, group=PLAN.group_of(name)) for name in PLAN.bricks)
    return [
        *dict.fromkeys(path for paths in each_brick for path in paths),
        *expand(hits, sample=PLAN.calorimeter),
        *(rules.clusterings.output if PICTURED & set(COMPARED) else []),
    ]


def sample_sources(wildcards):
    """As a parameter, these rerun a result whose sources have changed even where work/ has been cleared."""
    return fingerprint(JOBS.sources(wildcards.sample))


def model_sources(wildcards):
    return fingerprint(JOBS.model_sources(wildcards.group))


def mix_libraries(section):
    def find(wildcards):
        changes = (kind.changes for kind in getattr(PLAN.settings(), section).mix.values())
        return sorted({located(name, PLAN.start) for each in changes for key, name in each.items() if "library" in key})

    return find
