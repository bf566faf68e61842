# From calorimeter hits to clusters, and the library and network behind them.

from emshower.plan.calorimeter import calorimeter_files

try:
    CALORIMETER_FILES = {name: calorimeter_files(SAMPLES[name].config, PLAN.start) for name in PLAN.calorimeter}
except InputError as error:
    sys.exit(f"emshower: {error}")

HITS = {name: SAMPLES[name].path or Path(f"simulated/{name}.csv") for name in PLAN.calorimeter}


rule calo_simulate:
    """Events of overlaid library particles, with their truth."""
    input:
        library=lambda wildcards: CALORIMETER_FILES[wildcards.sample].library,
    output:
        hits="simulated/{sample}.csv",
    log:
        "logs/calo_simulate/{sample}.log",
    benchmark:
        "benchmarks/calo_simulate/{sample}.tsv"
    wildcard_constraints:
        sample=CALORIMETER,
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=2000, per_input=0),
        runtime=minutes(base=10, per_gb=0),
    params:
        **stage("calo_simulate", "calorimeter.simulate", "seed"),
    shell:
        STAGE


rule calo_ingest:
    """Read and check hits, measure their cells, and keep any truth apart."""
    input:
        source=lambda wildcards: declared([HITS[wildcards.sample]]),
    output:
        events="work/{sample}/events.h5",
        truth="work/{sample}/particles.h5",
    log:
        "logs/calo_ingest/{sample}.log",
    benchmark:
        "benchmarks/calo_ingest/{sample}.tsv"
    wildcard_constraints:
        sample=CALORIMETER,
    group:
        "calorimeter"
    conda:
        "../../envs/io.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=600, per_input=12),
        runtime=minutes(base=10, per_gb=60),
    params:
        **stage(
            "calo_ingest",
            "calorimeter.collections",
            "calorimeter.cell_size",
            "limits.rows",
            source=lambda wildcards: HITS[wildcards.sample],
            stamps=lambda wildcards: stamps([HITS[wildcards.sample]]),
        ),
    shell:
        STAGE


rule calo_tree:
    """Every event's minimal spanning tree, up to the reach."""
    input:
        events="work/{sample}/events.h5",
        metric=lambda wildcards: CALORIMETER_FILES[wildcards.sample].metric,
    output:
        trees="work/{sample}/trees.h5",
    log:
        "logs/calo_tree/{sample}.log",
    benchmark:
        "benchmarks/calo_tree/{sample}.tsv"
    wildcard_constraints:
        sample=CALORIMETER,
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=600, per_input=12),
        runtime=minutes(base=10, per_gb=60),
    params:
        **stage(
            "calo_tree",
            "calorimeter.tree",
            stamps=lambda wildcards: stamps(CALORIMETER_FILES[wildcards.sample].metric),
        ),
    shell:
        STAGE


rule calo_cut:
    """Cut the trees at the bound, then separate touching showers and join fragments."""
    input:
        events="work/{sample}/events.h5",
        trees="work/{sample}/trees.h5",
        model=lambda wildcards: CALORIMETER_FILES[wildcards.sample].model,
    output:
        reco="reco/{sample}.h5",
        table="calorimeter/{sample}_clusters.csv",
    log:
        "logs/calo_cut/{sample}.log",
    benchmark:
        "benchmarks/calo_cut/{sample}.tsv"
    wildcard_constraints:
        sample=CALORIMETER,
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=600, per_input=12),
        runtime=minutes(base=10, per_gb=60),
    params:
        **stage("calo_cut", "calorimeter.cut", "calorimeter.join"),
    shell:
        STAGE


rule calo_evaluate:
    """Counts and, where there is truth, efficiency and purity, also against the bound."""
    input:
        events="work/{sample}/events.h5",
        trees="work/{sample}/trees.h5",
        truth="work/{sample}/particles.h5",
        reco="reco/{sample}.h5",
    output:
        figures="calorimeter/{sample}.json",
    log:
        "logs/calo_evaluate/{sample}.log",
    benchmark:
        "benchmarks/calo_evaluate/{sample}.tsv"
    wildcard_constraints:
        sample=CALORIMETER,
    group:
        "calorimeter"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=600, per_input=12),
        runtime=minutes(base=10, per_gb=60),
    params:
        **stage("calo_evaluate", "calorimeter.scan_steps"),
    shell:
        STAGE


rule geant4_calorimeter:
    """One seeded shard of single particles in the sampling calorimeter."""
    output:
        shard=temp("library/shards/calorimeter_{shard}.h5"),
    log:
        "logs/geant4/calorimeter_{shard}.log",
    benchmark:
        "benchmarks/geant4/calorimeter_{shard}.tsv"
    wildcard_constraints:
        shard=r"\d+",
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=2000, per_input=0),
        runtime=minutes(base=60, per_gb=0),
    params:
        **stage("calo_geant4", "calorimeter.geant4", "geant4", "seed"),
    shell:
        STAGE


rule calorimeter_library:
    """A new library of calorimeter showers. It needs Geant4."""
    input:
        shards=expand("library/shards/calorimeter_{shard}.h5", shard=range(CONFIG["geant4"]["shards"])),
    output:
        library="library/calorimeter_showers.h5",
    log:
        "logs/calorimeter_library.log",
    benchmark:
        "benchmarks/calorimeter_library.tsv"
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=2000, per_input=0),
        runtime=minutes(base=10, per_gb=0),
    params:
        **stage("calo_library", "calorimeter.geant4", "seed"),
    shell:
        STAGE


rule calorimeter_joiner:
    """A new network for the second step, trained on the library."""
    input:
        library=lambda wildcards: calorimeter_files(CONFIG, PLAN.start).library,
    output:
        model="library/calorimeter_joiner.h5",
    log:
        "logs/calorimeter_joiner.log",
    benchmark:
        "benchmarks/calorimeter_joiner.tsv"
    conda:
        "../../envs/joiner.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=3000, per_input=0),
        runtime=minutes(base=30, per_gb=0),
    params:
        **stage("calo_train", "calorimeter.train", "calorimeter.join", "seed"),
    shell:
        STAGE
