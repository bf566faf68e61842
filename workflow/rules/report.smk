# The report, and its charts as files.

from emshower.settings import Settings

# Where a run is made and how its cores are shared change no result, so the report leaves them out.
REPORTED = [
    key for key in Settings.__struct_fields__ if key not in ("results", "samples", "relative_to", "jobs", "scenarios")
]


rule report:
    """One page with everything: tables, the event display, and the plots of every study."""
    input:
        summary=rules.summary.output.json,
        drawn=drawn,
        web=declared(sorted(PACKAGE.glob("plots/web/*"))),
    output:
        page=report("<out>report.html", category="Report", labels={"file": "report.html"}),
    log:
        "<out>logs/report.log",
    benchmark:
        "<out>benchmarks/report.tsv"
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, mem_per_mb=2, minutes=15, minutes_per_gb=2),
    params:
        stage=stage,
        code=code("report", "report"),
        job=job(
            *REPORTED,
            samples=list(PLAN.samples),
            simulated=[name for name in (*PLAN.bricks, *PLAN.calorimeter) if name in PLAN.simulated],
        ),
    shell:
        "{params.stage} report report --in summary {input.summary:q} --in drawn {input.drawn:q} --out page {output.page:q}"
        " --log {log:q} <<< {params.job:q}"


rule figures:
    """The report's charts as PDF and PNG files."""
    input:
        summary=rules.summary.output.json,
        drawn=drawn,
    output:
        folder=report(
            directory("<out>figures"),
            patterns=["{figure}.{format,png|pdf}"],
            category="Figures",
            labels={"figure": "{figure}", "format": "{format}"},
        ),
    log:
        "<out>logs/figures.log",
    benchmark:
        "<out>benchmarks/figures.tsv"
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        **request(mem_mb=1500, mem_per_mb=2, minutes=15, minutes_per_gb=2),
    params:
        stage=stage,
        code=code("report", "figures"),
        job=job("report"),
    shell:
        "{params.stage} report figures --in summary {input.summary:q} --in drawn {input.drawn:q}"
        " --out folder {output.folder:q} --log {log:q} <<< {params.job:q}"
