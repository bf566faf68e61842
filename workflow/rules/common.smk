# The plan of the run, and the few helpers that rules use.

import argparse
import contextlib
import re
import shlex

from snakemake.exceptions import WorkflowError

from emshower.config import parse_yaml
from emshower.data.errors import InputError
from emshower.plan import folder
from emshower.plan.jobs import Jobs, code, declared, fingerprint, stamps
from emshower.plan.run import Plan
from emshower.sources import PACKAGE
from emshower.steps import STEPS, sections, upstream


@contextlib.contextmanager
def one_line_errors():
    try:
        yield
    except InputError as error:
        sys.exit(f"emshower: {error}")


def local_cores():
    # A submitted job works its threads out again, and must not find more than it was submitted with.
    if any(word.startswith("--target-jobs") for word in sys.argv):
        return None
    with contextlib.suppress(WorkflowError):  # a cluster has no such number
        return workflow.cores


with one_line_errors():
    # Snakemake's own reader lets a repeated section hide the first.
    OPTIONS = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    OPTIONS.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    for path in filter(Path.is_file, OPTIONS.parse_known_args()[0].configfile if not folder.locked else []):
        parse_yaml(path.read_bytes(), path)
    PLAN = Plan({key: value for key, value in config.items() if key != "pathvars"}, Path.cwd())

# `results=.` is the working folder, wherever the config's other paths begin.
FOLDER = Path(PLAN.given.results if PLAN.given.results == "." else PLAN.start / PLAN.given.results)
FOLDER = FOLDER.relative_to(Path.cwd()) if FOLDER.is_relative_to(Path.cwd()) else FOLDER
OUT = f"{FOLDER}/".removeprefix("./")
DRIVER = f"<out>.emshower/driver-{fingerprint(OUT and str(Path.cwd() / OUT))}"
RUNNER = PACKAGE / "stages" / "__main__.py"
MODEL_IN_PLACE = PLAN.pretrained == (FOLDER / "model").resolve()
STEP_OF = {"validation_showers": "showers", "recalibrate": "showers"}  # other rules are named after their step
JOBS = Jobs(PLAN, local_cores)
job, request, submission, threads_for = JOBS.job, JOBS.request, JOBS.submission, JOBS.threads


def stage(wildcards, output):
    """Followed by `tracks align`, this runs the function `align` of emshower/stages/tracks.py.

    The conda environments set EMSHOWER_PYTHON. Like any parameter that takes `output`, a change of it reruns nothing.
    """
    runner = shlex.join(["-P", str(RUNNER), f"--folder={FOLDER}", f"--seed={JOBS.settings(wildcards).seed}"])
    return f"exec ${{EMSHOWER_PYTHON:-{shlex.quote(sys.executable)}}} {runner}"


wildcard_constraints:
    sample="[^/]+",
    # These two are folders with their slash, and empty for the run's own settings and its one model.
    variant="(variants/[^/]+/)?",
    group=r"([\w-]+/)?",


def one_of(names):
    return "|".join(f"(?:{re.escape(name)})" for name in names) or "(?!)"


def shared(rule, name, samples=None):
    """An output of `rule` for the job's sample or its model's group, or for a list of `samples`.

    It lies in the folder of the first variant whose settings agree with the job's, as far as that rule depends on them.
    """

    def find(wildcards):
        chosen = samples(wildcards) if callable(samples) else [wildcards.get("sample")] if samples is None else samples
        group = PLAN.group_of(wildcards.sample) if "sample" in wildcards.keys() else wildcards.get("group")
        output, step = getattr(getattr(rules, rule).output, name), STEP_OF.get(rule, rule)
        owners = ((sample, PLAN.owner(wildcards.get("variant", ""), step, sample)) for sample in chosen)
        return [expand(output, variant=owner, sample=[sample], group=[group])[0] for sample, owner in owners]

    return find


def cleared(path):
    """An output that is as large as a brick in tiles."""
    return temp(path) if PLAN.given.jobs.clear else path


def stamps_of(find):
    """Size and time of the user's files, as a parameter: even a file replaced by an older one reruns the job."""
    return lambda wildcards: stamps(find(wildcards))
