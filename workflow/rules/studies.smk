# Studies: variants side by side, and the efficiency and false rate on the user's own bricks.


rule comparison:
    """One table of the variants' figures, with their uncertainties."""
    input:
        evaluations=lambda wildcards: [
            PLAN.evaluation(variant) for variant in PLAN.comparisons[wildcards.study].values()
        ],
    output:
        json="comparison/{study}.json",
        csv="comparison/{study}.csv",
        curves="comparison/{study}.efficiency.csv",
    log:
        "logs/comparison/{study}.log",
    benchmark:
        "benchmarks/comparison/{study}.tsv"
    wildcard_constraints:
        study=r"\w+",
    localrule: True
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=1000, per_input=0),
        runtime=minutes(base=15, per_gb=0),
    params:
        **stage("comparison", variants=lambda wildcards: PLAN.described(wildcards.study)),
    shell:
        STAGE


rule compare:
    """The comparison of classifiers and clustering methods."""
    input:
        "comparison/methods.csv",


rule injection:
    """The efficiency and energy response for library showers added to the sample's own bricks."""
    input:
        stack=made_by("ingest"),
        alignment=made_by("align"),
        tracks=model_of("train_tracks"),
        showers=model_of("train_showers"),
        library=library_file(CONFIG),
    output:
        json="injection/{sample}.json",
        csv="injection/{sample}.csv",
    log:
        "logs/injection/{sample}.log",
    benchmark:
        "benchmarks/injection/{sample}.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=1000, per_input=8),
        runtime=minutes(base=15, per_gb=60),
    params:
        **stage("injection", *RECORDED, "films", "limits", "inject", "seed", stamps=own_library),
    shell:
        STAGE


rule false_rate:
    """The showers found by chance in the sample's bricks once their films are shuffled."""
    input:
        stack=made_by("ingest"),
        alignment=made_by("align"),
        tracks=model_of("train_tracks"),
        showers=model_of("train_showers"),
    output:
        json="false_rate/{sample}.json",
    log:
        "logs/false_rate/{sample}.log",
    benchmark:
        "benchmarks/false_rate/{sample}.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=1000, per_input=8),
        runtime=minutes(base=15, per_gb=60),
    params:
        **stage("false_rate", *RECORDED, "films", "limits", "inject", "seed"),
    shell:
        STAGE


rule measure:
    """Both of these for every sample."""
    input:
        study_files("injection"),
        study_files("false_rate"),
