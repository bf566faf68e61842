# From calorimeter hits to clusters, and the library and network behind them.


rule calo_simulate:
    """Events of overlaid library particles, with their truth."""
    input:
        library=calorimeter_file("library"),
        driver=DRIVER,
    output:
        hits="<out>simulated/{sample}.csv",
    log:
        "<out>logs/calo_simulate/{sample}.log",
    benchmark:
        "<out>benchmarks/calo_simulate/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=2000, minutes=10, minutes_per_gb=60, grouped=True),
    params:
        stage=stage,
        code=code("calorimeter", "calo_simulate"),
        job=job("calorimeter.simulate", "seed"),
    shell:
        "{params.stage} calorimeter calo_simulate --in library {input.library:q} --out hits {output.hits:q}"
        " --log {log:q} <<< {params.job:q}"


rule calo_ingest:
    """Read and check hits, measure their cells, and keep any truth apart."""
    input:
        given=lambda wildcards: declared(source_files(wildcards)),
        made=made_hits,
        driver=DRIVER,
    output:
        events="<out>work/{sample}/events.h5",
        truth="<out>work/{sample}/particles.h5",
    log:
        "<out>logs/calo_ingest/{sample}.log",
    benchmark:
        "<out>benchmarks/calo_ingest/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
    group:
        "calorimeter"
    conda:
        "../../envs/io.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=600, mem_per_mb=12, minutes=10, minutes_per_gb=60, grouped=True),
    params:
        stage=stage,
        code=code("calorimeter", "calo_ingest"),
        job=job(
            "calorimeter.collections",
            "calorimeter.cell_size",
            "limits.rows",
            source=hit_source,
            stamps=stamps_of(source_files),
        ),
    shell:
        "{params.stage} calorimeter calo_ingest --in made {input.made:q} --out events {output.events:q}"
        " --out truth {output.truth:q} --log {log:q} <<< {params.job:q}"


rule calo_tree:
    """Every event's minimal spanning tree, up to the reach."""
    input:
        events=rules.calo_ingest.output.events,
        metric=lambda wildcards: declared(own_metric(wildcards)),
    output:
        trees="<out>work/{sample}/trees.h5",
    log:
        "<out>logs/calo_tree/{sample}.log",
    benchmark:
        "<out>benchmarks/calo_tree/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=600, mem_per_mb=12, minutes=10, minutes_per_gb=60, grouped=True),
    params:
        stage=stage,
        code=code("calorimeter", "calo_tree"),
        job=job("calorimeter.tree", stamps=stamps_of(own_metric)),
    shell:
        "{params.stage} calorimeter calo_tree --in events {input.events:q} --out trees {output.trees:q}"
        " --log {log:q} <<< {params.job:q}"


rule calo_cut:
    """Cut the trees at the bound, then separate touching showers and join fragments."""
    input:
        events=rules.calo_ingest.output.events,
        trees=rules.calo_tree.output.trees,
        model=calorimeter_file("model"),
    output:
        reco="<out>reco/{sample}.h5",
        table="<out>calorimeter/{sample}_clusters.csv",
    log:
        "<out>logs/calo_cut/{sample}.log",
    benchmark:
        "<out>benchmarks/calo_cut/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=600, mem_per_mb=12, minutes=10, minutes_per_gb=60, grouped=True),
    params:
        stage=stage,
        code=code("calorimeter", "calo_cut"),
        sources=sample_sources,
        job=job("calorimeter.cut", "calorimeter.join"),
    shell:
        "{params.stage} calorimeter calo_cut --in events {input.events:q} --in trees {input.trees:q}"
        " --in model {input.model:q} --out reco {output.reco:q} --out table {output.table:q}"
        " --log {log:q} <<< {params.job:q}"


rule calo_evaluate:
    """Counts and, where there is truth, efficiency and purity, also against the bound."""
    input:
        events=rules.calo_ingest.output.events,
        truth=rules.calo_ingest.output.truth,
        trees=rules.calo_tree.output.trees,
        reco=rules.calo_cut.output.reco,
    output:
        figures="<out>calorimeter/{sample}.json",
    log:
        "<out>logs/calo_evaluate/{sample}.log",
    benchmark:
        "<out>benchmarks/calo_evaluate/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=600, mem_per_mb=12, minutes=10, minutes_per_gb=60, grouped=True),
    params:
        stage=stage,
        code=code("calorimeter", "calo_evaluate"),
        job=job("calorimeter.scan_steps"),
    shell:
        "{params.stage} calorimeter calo_evaluate --in events {input.events:q} --in truth {input.truth:q}"
        " --in trees {input.trees:q} --in reco {input.reco:q} --out figures {output.figures:q}"
        " --log {log:q} <<< {params.job:q}"


rule geant4_calorimeter:
    """One seeded shard of single particles in the sampling calorimeter."""
    output:
        shard=temp("<out>library/shards/calorimeter_{shard}.h5"),
    log:
        "<out>logs/geant4/calorimeter_{shard}.log",
    benchmark:
        "<out>benchmarks/geant4/calorimeter_{shard}.tsv"
    wildcard_constraints:
        shard=r"\d+",
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        **request(mem_mb=2000, minutes=60),
    params:
        stage=stage,
        code=code("calorimeter", "geant4_calorimeter"),
        job=job("calorimeter.geant4", "geant4", "seed"),
    shell:
        "{params.stage} calorimeter geant4_calorimeter --out shard {output.shard:q} --log {log:q} <<< {params.job:q}"


rule calorimeter_library:
    """A new library of calorimeter showers. It needs Geant4."""
    input:
        shards=expand(rules.geant4_calorimeter.output.shard, shard=range(PLAN.given.geant4.shards)),
    output:
        library="<out>library/calorimeter_showers.h5",
    log:
        "<out>logs/calorimeter_library.log",
    benchmark:
        "<out>benchmarks/calorimeter_library.tsv"
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        **request(mem_mb=2000, minutes=10),
    params:
        stage=stage,
        code=code("calorimeter", "calorimeter_library"),
        job=job("calorimeter.geant4", "seed"),
    shell:
        "{params.stage} calorimeter calorimeter_library --in shards {input.shards:q} --out library {output.library:q}"
        " --log {log:q} <<< {params.job:q}"


rule calorimeter_joiner:
    """A new network for the second step, trained on the library."""
    input:
        library=calorimeter_file("library"),
    output:
        model="<out>library/calorimeter_joiner.h5",
    log:
        "<out>logs/calorimeter_joiner.log",
    benchmark:
        "<out>benchmarks/calorimeter_joiner.tsv"
    conda:
        "../../envs/joiner.yaml"
    threads: 1
    resources:
        **request(mem_mb=3000, minutes=30),
    params:
        stage=stage,
        code=code("calorimeter", "calorimeter_joiner"),
        job=job("calorimeter.train", "calorimeter.join", "seed"),
    shell:
        "{params.stage} calorimeter calorimeter_joiner --in library {input.library:q} --out model {output.model:q}"
        " --log {log:q} <<< {params.job:q}"
