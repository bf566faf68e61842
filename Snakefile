# emshower: from base tracks to evaluated showers. config/README.md explains every setting.

import inspect
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
sys.path.insert(0, str(Path(inspect.getfile(lambda: None)).with_name("workflow")))


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"


# <out> in a rule is the output folder with its slash: results/ unless the config's `results` says otherwise.
pathvars:
    out=OUT,


# The showers of every test sample, their summary and the report, and the studies that the config asks for.
rule all:
    input:
        lambda wildcards: targets(),


include: "workflow/rules/simulate.smk"
include: "workflow/rules/tracks.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/showers.smk"
include: "workflow/rules/mixes.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/calorimeter.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/folder.smk"


onstart:
    claim_folder()
    if local_cores():
        starter.offer(FOLDER, RUNNER)


onsuccess:
    starter.withdraw()
    sum_up()


onerror:
    starter.withdraw()
    set_aside_outdated()
