# Studies: variants side by side, and the efficiency and false rate on the user's own bricks.


rule comparison:
    """One table of the variants' figures, with their uncertainties."""
    input:
        evaluations=lambda wildcards: of_variants(rules.evaluate.output.json, wildcards),
        validations=validations,
    output:
        json="<out>comparison/{study}.json",
        csv="<out>comparison/{study}.csv",
        curves="<out>comparison/{study}.efficiency.csv",
    log:
        "<out>logs/comparison/{study}.log",
    benchmark:
        "<out>benchmarks/comparison/{study}.tsv"
    wildcard_constraints:
        study=r"\w+",
    localrule: True
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, minutes=15),
    params:
        stage=stage,
        code=code("studies", "comparison"),
        job=job(variants=described_variants, benchmarks=timed_jobs),
    shell:
        "{params.stage} studies comparison --in evaluations {input.evaluations:q}"
        " --in validations {input.validations:q} --out json {output.json:q}"
        " --out csv {output.csv:q} --out curves {output.curves:q} --log {log:q} <<< {params.job:q}"


rule compare:
    """The comparison of classifiers and clustering methods."""
    input:
        expand(rules.comparison.output.csv, study="methods"),
        DRIVER,


rule clusterings:
    """The busiest brick of the first sample, clustered by each method, for the report's picture."""
    input:
        chains=shared("chains", "chains", PLAN.bricks[:1]),
        scores=shared("score", "scores", PLAN.bricks[:1]),
        truth=shared("ingest", "truth", PLAN.bricks[:1]),
    output:
        clusterings="<out>work/clusterings.h5",
    log:
        "<out>logs/clusterings.log",
    benchmark:
        "<out>benchmarks/clusterings.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=700, mem_per_mb=2, minutes=10, minutes_per_gb=5),
    params:
        stage=stage,
        code=code("studies", "clusterings"),
        job=job("cluster", "comparisons", "seed", sample=lambda wildcards: PLAN.bricks[0]),
    shell:
        "{params.stage} studies clusterings --in chains {input.chains:q} --in scores {input.scores:q}"
        " --in truth {input.truth:q} --out clusterings {output.clusterings:q} --log {log:q} <<< {params.job:q}"


rule injection:
    """The efficiency and energy response for library showers and neutrino events added to the sample's own bricks."""
    input:
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
        features=shared("chains", "features"),
        more=more_models,
        track_model=shared("train_tracks", "model"),
        shower_model=shared("train_showers", "model"),
        library=named_library,
    output:
        json="<out>injection/{sample}.json",
        csv="<out>injection/{sample}.csv",
    log:
        "<out>logs/injection/{sample}.log",
    benchmark:
        "<out>benchmarks/injection/{sample}.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=1000, mem_per_mb=8, minutes=15, minutes_per_gb=60),
    params:
        stage=stage,
        code=code("studies", "injection"),
        job=job(*sections("showers"), "inject", stamps=stamps_of(own_libraries("library", "event_library"))),
    shell:
        "{params.stage} studies injection --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in features {input.features:q} --in more {input.more:q}"
        " --in track_model {input.track_model:q} --in shower_model {input.shower_model:q}"
        " --in library {input.library:q} --out json {output.json:q} --out csv {output.csv:q}"
        " --log {log:q} <<< {params.job:q}"


rule false_rate:
    """The showers found by chance in the sample's bricks once their films are shuffled, and muons' false electrons."""
    input:
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
        features=shared("chains", "features"),
        more=more_models,
        track_model=shared("train_tracks", "model"),
        shower_model=shared("train_showers", "model"),
    output:
        json="<out>false_rate/{sample}.json",
    log:
        "<out>logs/false_rate/{sample}.log",
    benchmark:
        "<out>benchmarks/false_rate/{sample}.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=1000, mem_per_mb=8, minutes=15, minutes_per_gb=60),
    params:
        stage=stage,
        code=code("studies", "false_rate"),
        job=job(*sections("showers"), "inject", stamps=stamps_of(own_libraries("muon_library"))),
    shell:
        "{params.stage} studies false_rate --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in features {input.features:q} --in more {input.more:q}"
        " --in track_model {input.track_model:q} --in shower_model {input.shower_model:q} --out json {output.json:q}"
        " --log {log:q} <<< {params.job:q}"


rule measure:
    """Both of these for every sample."""
    input:
        expand([rules.injection.output.json, rules.false_rate.output.json], sample=PLAN.bricks),
        DRIVER,
