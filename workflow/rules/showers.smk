# From features to showers, their evaluation and the run's summary.


rule score:
    """Each chained track's probability of belonging to a shower."""
    input:
        chains=made_by("chains"),
        features=made_by("features"),
        model=model_of("train_tracks"),
    output:
        scores="{variant}work/{sample}/scores.h5",
    log:
        "{variant}logs/score/{sample}.log",
    benchmark:
        "{variant}benchmarks/score/{sample}.tsv"
    group:
        submission("score")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage("score", "score"),
    shell:
        STAGE


rule cluster:
    """The cores of showers, from the stiff tracks that score well."""
    input:
        chains=made_by("chains"),
        scores=made_by("score"),
    output:
        cores="{variant}work/{sample}/cores.h5",
    log:
        "{variant}logs/cluster/{sample}.log",
    benchmark:
        "{variant}benchmarks/cluster/{sample}.tsv"
    group:
        submission("cluster")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=2),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage("cluster", "cluster", "seed"),
    shell:
        STAGE


rule showers:
    """Whole showers with their parameters, and every input row's score and shower."""
    input:
        stack=made_by("ingest"),
        alignment=made_by("align"),
        chains=made_by("chains"),
        scores=made_by("score"),
        cores=made_by("cluster"),
        model=model_of("train_showers"),
        origins=lambda wildcards: declared(origins_files(wildcards)),
        truth=true_origins,
    output:
        reco="{variant}reco/{sample}.h5",
    log:
        "{variant}logs/showers/{sample}.log",
    benchmark:
        "{variant}benchmarks/showers/{sample}.tsv"
    wildcard_constraints:
        sample=rf"(?!(?:{CALORIMETER})\.h5$)[^/]+",
    group:
        submission("showers")
    conda:
        lambda wildcards: "../../envs/io.yaml" if origins_files(wildcards) else "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage(
            "showers",
            "neighbours",
            "score",
            "refine",
            "showers",
            "detector.name",
            stamps=lambda wildcards: stamps(origins_files(wildcards)),
        ),
    shell:
        STAGE


rule evaluate:
    """The figures of merit against the truth, per brick and overall."""
    input:
        reco=of_all("showers"),
        truth=of_all("truth"),
    output:
        json="{variant}evaluation.json",
        csv="{variant}evaluation.csv",
    log:
        "{variant}logs/evaluate.log",
    benchmark:
        "{variant}benchmarks/evaluate.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=1000, per_input=3),
        runtime=minutes(base=30, per_gb=10),
    params:
        **stage("evaluate", samples=PLAN.bricks),
    shell:
        STAGE


rule export:
    """A sample's results in another format."""
    input:
        reco="reco/{sample}.h5",
        source=lambda wildcards: declared(source_files(wildcards)),
    output:
        table="export/{kind}/{sample}{suffix}",
    log:
        "logs/export/{kind}/{sample}{suffix}.log",
    benchmark:
        "benchmarks/export/{kind}/{sample}{suffix}.tsv"
    wildcard_constraints:
        kind="|".join(SUFFIXES),
        suffix="|".join(map(re.escape, set(SUFFIXES.values()))),
    conda:
        "../../envs/io.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=1000, per_input=8),
        runtime=minutes(base=15, per_gb=30),
    params:
        **stage(
            "export",
            "input",
            "limits",
            source=lambda wildcards: PLAN.source(wildcards.sample),
            stamps=lambda wildcards: stamps(source_files(wildcards)),
        ),
    shell:
        STAGE


rule summary:
    """The table of all showers, what was found in each film, and a few lines that sum up the run."""
    input:
        reco=of_all("showers"),
        evaluation=["evaluation.json"] if PLAN.bricks else [],
        comparisons=comparison_files(),
        injection=asked("injection"),
        false_rate=asked("false_rate"),
        calorimeter=expand("calorimeter/{sample}.json", sample=PLAN.calorimeter),
    output:
        text="summary.txt",
        json="summary.json",
        showers="showers.csv",
        films="films.csv",
    log:
        "logs/summary.log",
    benchmark:
        "benchmarks/summary.tsv"
    localrule: True
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=1000, per_input=0),
        runtime=minutes(base=15, per_gb=0),
    params:
        **stage(
            "summary",
            "detector.name",
            "skip",
            samples=PLAN.bricks,
            calorimeter=PLAN.calorimeter,
            calibrated_on=PLAN.calibration_sample,
            pretrained=PLAN.pretrained,
        ),
    shell:
        STAGE
