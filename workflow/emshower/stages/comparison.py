"""The evaluations of several variants -> one table of their figures, and one of their efficiency curves."""

import json

from emshower.stages.job import Job
from emshower.stages.tables import read_json, write_json, write_rows


def run(job: Job) -> None:
    variants, table, curves = [], [], []
    for (name, about), path in zip(job.params["variants"].items(), job.inputs["evaluations"], strict=True):
        evaluation = read_json(path)
        figures = {"reported": evaluation["reported"], **evaluation["overall"]}
        variants.append({"variant": name, **about, "figures": figures, "efficiencies": evaluation["efficiencies"]})
        table.append({"variant": name, "settings": json.dumps(about["changes"]), **figures})
        curves += [{"variant": name, **row} for row in evaluation["efficiencies"]]
    write_json(job, "json", {"study": job.wildcards["study"], "variants": variants})
    write_rows(job.output("csv"), table)
    write_rows(job.output("curves"), curves, ["variant", "against"])
