# emshower: from base tracks to evaluated showers. config/README.md explains every setting.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
sys.path.insert(0, str(Path(workflow.basedir, "workflow")))


include: "workflow/rules/common.smk"


workdir: PLAN.folder


# The showers of every test sample, their summary and the report, and the studies that the config asks for.
rule all:
    default_target: True
    input:
        results(),


include: "workflow/rules/simulate.smk"
include: "workflow/rules/tracks.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/showers.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/calorimeter.smk"
include: "workflow/rules/report.smk"


adapt_to_executor()


onstart:
    begin()


onsuccess:
    sum_up()


onerror:
    set_aside_outdated()
