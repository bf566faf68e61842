# The report, and its charts as files.

from emshower.config import PACKAGE, ROOT, read_yaml

# Where a run is made and how its cores are shared change no result, so the report leaves them out.
REPORTED = [name for name in CONFIG if name not in ("results", "samples", "relative_to", "jobs", "scenarios")]
PINS = {path.name: read_yaml(path)["dependencies"] for path in sorted(ROOT.glob("envs/*.yaml"))} if USE_CONDA else {}
SIMULATED = [sample for sample in (*PLAN.bricks, *PLAN.calorimeter) if SAMPLES[sample].path is None]
DRAWN = {
    "summary": "summary.json",
    "evaluation": ["evaluation.json"] if PLAN.bricks else [],
    "reco": [f"reco/{sample}.h5" for sample in (*PLAN.bricks, *PLAN.calorimeter)],
    "stack": of_all("ingest"),
    "truth": of_all("truth"),
    "model": [PLAN.model_file("train_tracks", group) for group in PLAN.groups if PLAN.bricks],
    "hits": [f"work/{sample}/{name}.h5" for sample in PLAN.calorimeter for name in ("events", "trees", "particles")],
    "clusterings": ["work/clusterings.h5"] if PLAN.bricks and {"methods", "metric"} & set(PLAN.studies) else [],
}


rule report:
    """One page with everything: tables, the event display, and the plots of every study."""
    input:
        **DRAWN,
        web=declared(sorted(PACKAGE.glob("plots/web/*"))),
    output:
        page=report("report.html", category="Report", labels={"file": "report.html"}),
    log:
        "logs/report.log",
    benchmark:
        "benchmarks/report.tsv"
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=1000, per_input=2),
        runtime=minutes(base=15, per_gb=2),
    params:
        **stage("report", *REPORTED, samples=list(SAMPLES), simulated=SIMULATED, pins=PINS),
    shell:
        STAGE


rule figures:
    """The report's charts as PDF and PNG files."""
    input:
        **DRAWN,
    output:
        folder=report(
            directory("figures"),
            patterns=["{figure}.{format,png|pdf}"],
            category="Figures",
            labels={"figure": "{figure}", "format": "{format}"},
        ),
    log:
        "logs/figures.log",
    benchmark:
        "benchmarks/figures.tsv"
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=1500, per_input=2),
        runtime=minutes(base=15, per_gb=2),
    params:
        **stage("figures", "report"),
    shell:
        STAGE


if PLAN.bricks:

    rule clusterings:
        """The busiest brick of the first sample, clustered by each method."""
        input:
            chains=PLAN.file("chains", PLAN.bricks[0]),
            scores=PLAN.file("score", PLAN.bricks[0]),
            truth=PLAN.file("truth", PLAN.bricks[0]),
        output:
            clusterings="work/clusterings.h5",
        log:
            "logs/clusterings.log",
        benchmark:
            "benchmarks/clusterings.tsv"
        conda:
            "../../envs/reconstruct.yaml"
        threads: 1
        resources:
            mem_mb=memory(base=700, per_input=2),
            runtime=minutes(base=10, per_gb=5),
        params:
            **stage("clusterings", "cluster", "comparisons.methods", "seed", sample=PLAN.bricks[0]),
        shell:
            STAGE
