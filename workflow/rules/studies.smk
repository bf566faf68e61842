"""Studies: variants side by side, and the efficiency and false rate on the user's own bricks."""


rule comparison:
    """One table of the variants' figures, with their uncertainties."""
    input:
        evaluations=lambda wildcards: [PLAN.evaluation(variant) for variant in PLAN.comparisons[wildcards.study].values()],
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
