# From features to whole showers.

TILE_STEPS = "ingest align correct follow neighbours chains features check score cluster refine showers".split()


rule score:
    """Each candidate's probability of belonging to a shower."""
    input:
        chains=shared("chains", "chains"),
        features=shared("chains", "features"),
        track_model=shared("train_tracks", "model"),
    output:
        scores="<out>{variant}work/{sample}/scores.h5",
    log:
        "<out>{variant}logs/score/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/score/{sample}.tsv"
    group:
        submission("showers")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=3, minutes=6, minutes_per_gb=6, grouped=True),
    params:
        stage=stage,
        code=code("showers", "score"),
        job=job(*sections("score")),
    shell:
        "{params.stage} showers score --in chains {input.chains:q} --in features {input.features:q}"
        " --in track_model {input.track_model:q} --out scores {output.scores:q} --log {log:q} <<< {params.job:q}"


rule cluster:
    """The cores of showers, from the stiff base tracks that score well."""
    input:
        chains=shared("chains", "chains"),
        scores=shared("score", "scores"),
    output:
        cores="<out>{variant}work/{sample}/cores.h5",
    log:
        "<out>{variant}logs/cluster/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/cluster/{sample}.tsv"
    group:
        submission("showers")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=2, minutes=6, minutes_per_gb=6, grouped=True),
    params:
        stage=stage,
        code=code("showers", "cluster"),
        job=job(*sections("cluster")),
    shell:
        "{params.stage} showers cluster --in chains {input.chains:q} --in scores {input.scores:q}"
        " --out cores {output.cores:q} --log {log:q} <<< {params.job:q}"


rule tiles:
    """Every step from the alignment to the showers, on some of a large brick's tiles."""
    input:
        cells=shared("ingest", "cells"),
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
        track_model=shared("train_tracks", "model"),
        shower_model=shared("train_showers", "model"),
        more=more_models,
    output:
        tiles=cleared("<out>{variant}work/{sample}/tiles/{part}.h5"),
    log:
        "<out>{variant}logs/tiles/{part}/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/tiles/{part}/{sample}.tsv"
    wildcard_constraints:
        part=r"\d+of\d+",
    conda:
        "../../envs/reconstruct.yaml"
    threads: JOBS.tile_threads
    resources:
        **request(mem_mb=JOBS.tile_megabytes, minutes=JOBS.tile_minutes),
    params:
        stage=stage,
        job=job(*sections("showers"), code=code("tiles", "tiles", *TILE_STEPS)),
    shell:
        # With these, glibc keeps the memory of one tile for the next, which spares the system clearing it again.
        "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000"
        " {params.stage} tiles tiles --in cells {input.cells:q} --in stack {input.stack:q}"
        " --in alignment {input.alignment:q} --in track_model {input.track_model:q}"
        " --in shower_model {input.shower_model:q} --in more {input.more:q} --out tiles {output.tiles:q}"
        " --log {log:q} <<< {params.job:q}"


rule showers:
    """Whole showers with their parameters, and every input row's score and shower; or those of the tiles, merged."""
    input:
        cells=shared("ingest", "cells"),
        tiles=tile_results,
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
        chains=shared("chains", "chains"),
        scores=shared("score", "scores"),
        cores=shared("cluster", "cores"),
        features=shared("chains", "features"),
        track_model=shared("train_tracks", "model"),
        shower_model=shared("train_showers", "model"),
        more=more_models,
        origins=lambda wildcards: declared(origins_table(wildcards)),
        truth=true_origins,
    output:
        reco="<out>{variant}reco/{sample}.h5",
    log:
        "<out>{variant}logs/showers/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/showers/{sample}.tsv"
    wildcard_constraints:
        sample=rf"(?!(?:{one_of(PLAN.calorimeter)})\.h5$)[^/]+",
    group:
        submission("showers")
    conda:
        lambda wildcards: "../../envs/io.yaml" if origins_table(wildcards) else "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=3, minutes=6, minutes_per_gb=6, grouped=True, streams=True),
    params:
        stage=stage,
        code=code("showers", "check", "refine", "showers"),
        sources=sample_sources,
        job=job(*sections("showers"), "energy.scale", stamps=stamps_of(origins_table)),
    shell:
        "{params.stage} showers showers --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in chains {input.chains:q} --in scores {input.scores:q} --in cores {input.cores:q}"
        " --in features {input.features:q} --in track_model {input.track_model:q} --in more {input.more:q}"
        " --in shower_model {input.shower_model:q} --in truth {input.truth:q} --out reco {output.reco:q}"
        " --in cells {input.cells:q} --in tiles {input.tiles:q} --log {log:q} <<< {params.job:q}"


use rule showers as validation_showers with:
    output:
        reco="<out>{variant}work/{sample}/reco.h5",
    log:
        "<out>{variant}logs/validation_showers/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/validation_showers/{sample}.tsv"
