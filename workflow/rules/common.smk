# The plan of the run, and the helpers that rules use to name their files.

import re

from snakemake.settings.types import DeploymentMethod

from emshower.config import RESOURCES, defaults
from emshower.data.errors import InputError
from emshower.formats.export import SUFFIXES
from emshower.plan import folder
from emshower.plan.htcondor import translate_resources
from emshower.plan.jobs import STAGE, Jobs, declared, stamps
from emshower.plan.pretrained import FILES as MODEL_FILES
from emshower.plan.pretrained import RECORDED
from emshower.plan.run import Plan

try:
    PLAN = Plan(config, Path.cwd())
except InputError as error:
    sys.exit(f"emshower: {error}")

CONFIG = PLAN.config
SAMPLES = PLAN.samples
CALORIMETER = "|".join(map(re.escape, PLAN.calorimeter)) or "(?!)"
UNDER_COMMAND = bool(folder.locked)  # `emshower run` holds the folder already, and sums up by itself
USE_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
JOBS = Jobs(
    PLAN, USE_CONDA, local_cores=lambda: workflow.cores if workflow.local_exec and not workflow.remote_exec else None
)
stage, threads_for, memory, minutes = JOBS.stage, JOBS.threads, JOBS.memory, JOBS.minutes


wildcard_constraints:
    sample="[^/]+",
    # These two are folders with their slash, and empty for the run's own settings and its one model.
    variant="(variants/[^/]+/)?",
    group=r"([\w-]+/)?",


def made_by(step):
    """The file that `step` makes for a job's sample, in the first variant that has the same settings."""
    return lambda wildcards: PLAN.file(step, wildcards.sample, wildcards.get("variant", ""))


def of_all(step):
    """The same for every brick sample that is reconstructed."""
    return lambda wildcards: [PLAN.file(step, sample, wildcards.get("variant", "")) for sample in PLAN.bricks]


def model_of(step):
    """The model file for a job's group, or for its sample's."""

    def find(wildcards):
        group = wildcards.group if "group" in wildcards.keys() else PLAN.group_of(wildcards.sample)
        return PLAN.model_file(step, group, wildcards.get("variant", ""))

    return find


def training(**steps):
    """Inputs `train_<name>` and `validation_<name>`: the files of these steps for a group's samples in each role."""

    def files(step, role):
        return lambda wildcards: PLAN.training_files(step, role, wildcards.group, wildcards.variant)

    return {f"{role}_{name}": files(step, role) for name, step in steps.items() for role in ("train", "validation")}


def submission(step):
    return lambda wildcards: PLAN.submission(step, wildcards.sample, wildcards.variant)


def source_files(wildcards):
    return PLAN.source_files(wildcards.sample)


def origins_files(wildcards):
    table = SAMPLES[wildcards.sample].origins
    return [table] if table and start_from(wildcards) != "none" else []


def start_from(wildcards):
    return PLAN.settings(wildcards.variant)["start_from"]


def true_origins(wildcards):
    return made_by("truth")(wildcards) if start_from(wildcards) == "known" and not origins_files(wildcards) else []


def library_source(config):
    return RESOURCES / config["detector"]["library"]


def library_file(config):
    """The detector's shower library in the native format."""
    source = library_source(config)
    return str(source) if source.suffix == ".h5" else "library/converted.h5"


def own_library(wildcards):
    """Stamps of the shower library if it is the user's."""
    source = library_source(CONFIG)
    return {} if source.is_relative_to(RESOURCES) else stamps([source])


def comparison_files():
    return [f"comparison/{study}.json" for study in PLAN.studies if study in PLAN.comparisons and PLAN.bricks]


def study_files(study):
    return [f"{study}/{sample}.json" for sample in PLAN.bricks]


def asked(study):
    return study_files(study) if study in PLAN.studies else []


def results():
    exports = [f"export/{kind}/{sample}{SUFFIXES[kind]}" for kind in CONFIG["export"] for sample in PLAN.bricks]
    models = [PLAN.model_file(step, group) for step in ("train_tracks", "train_showers") for group in PLAN.groups]
    recos = [f"reco/{sample}.h5" for sample in (*PLAN.bricks, *PLAN.calorimeter)]
    figures = CONFIG["report"]["figures"]
    files = ["figures"] if figures is True or (figures == "auto" and CONFIG["samples"] is None) else []
    return [*recos, *models, *exports, "summary.txt", "report.html", *files]


def adapt_to_executor():
    if workflow.resource_settings.nodes is None and not workflow.remote_exec:
        for each in workflow.rules:
            each.group = None  # or a dry run would list submissions that a local run does not make
    if "classad_JobFlavour" in (workflow.resource_settings.default_resources or ()):
        translate_resources(list(workflow.rules))


def begin():
    """Take the output folder, and make ready what jobs share."""
    jobs = list(workflow.dag.jobs)
    planned = [str(path) for job in jobs for path in (*job.output, *job.log, *filter(None, [job.benchmark]))]
    given = [path for row in PLAN.sheet.values() for path in (row.path, row.origins) if path]
    try:
        folder.claim(Path.cwd(), planned, given, whole_run=any(job.rule.name == "all" for job in jobs))
    except InputError as error:
        sys.exit(f"emshower: {error}")
    if JOBS.conda:
        JOBS.link_package()
    if workflow.local_exec:
        # The limit protects batch systems. Here its timers only pile up, one more with every job.
        workflow.scheduler.job_rate_limiter = None


def sum_up():
    finished = any(job.rule.name == "summary" for job in workflow.dag.jobs)
    if finished and not UNDER_COMMAND and (refusals := folder.show_summary(Path.cwd())):
        sys.exit("\n".join(f"emshower: {refusal}" for refusal in refusals))


def set_aside_outdated():
    unfinished = workflow.dag.needrun_jobs(exclude_finished=True)
    folder.set_aside(Path.cwd(), [str(path) for job in unfinished for path in job.output])
