# From a sample's file to the features of its tracks. None of this needs a model.


rule ingest:
    """Read and check a sample, find its films, and keep any truth apart."""
    input:
        source=lambda wildcards: declared(source_files(wildcards)),
    output:
        stack="{variant}work/{sample}/stack.h5",
        truth="{variant}work/{sample}/truth.h5",
    log:
        "{variant}logs/ingest/{sample}.log",
    benchmark:
        "{variant}benchmarks/ingest/{sample}.tsv"
    group:
        submission("ingest")
    conda:
        "../../envs/io.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=5),
        runtime=minutes(base=6, per_gb=10),
    params:
        **stage(
            "ingest",
            "input",
            "limits",
            "films",
            source=lambda wildcards: PLAN.source(wildcards.sample),
            stamps=lambda wildcards: stamps(source_files(wildcards)),
        ),
    shell:
        STAGE


rule align:
    """Each film's residual shift, rotation and slope offset, and its efficiency."""
    input:
        stack=made_by("ingest"),
    output:
        alignment="{variant}work/{sample}/alignment.h5",
    log:
        "{variant}logs/align/{sample}.log",
    benchmark:
        "{variant}benchmarks/align/{sample}.tsv"
    group:
        submission("align")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        # Efficiency is measured with the default neighbour search, so that tuning that does not change it.
        **stage("align", "align", probe={"neighbours": defaults()["neighbours"]}),
    shell:
        STAGE


rule neighbours:
    """Each track's best continuations on the neighbouring films."""
    input:
        stack=made_by("ingest"),
        alignment=made_by("align"),
    output:
        links="{variant}work/{sample}/links.h5",
    log:
        "{variant}logs/neighbours/{sample}.log",
    benchmark:
        "{variant}benchmarks/neighbours/{sample}.tsv"
    group:
        submission("neighbours")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage("neighbours", "neighbours"),
    shell:
        STAGE


rule chains:
    """Chains of linked tracks."""
    input:
        links=made_by("neighbours"),
    output:
        chains="{variant}work/{sample}/chains.h5",
    log:
        "{variant}logs/chains/{sample}.log",
    benchmark:
        "{variant}benchmarks/chains/{sample}.tsv"
    group:
        submission("chains")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage("chains", "chains"),
    shell:
        STAGE


rule features:
    """What the classifier sees of each chained track."""
    input:
        chains=made_by("chains"),
    output:
        features="{variant}work/{sample}/features.h5",
    log:
        "{variant}logs/features/{sample}.log",
    benchmark:
        "{variant}benchmarks/features/{sample}.tsv"
    group:
        submission("features")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=700, per_input=3),
        runtime=minutes(base=6, per_gb=5),
    params:
        **stage("features"),
    shell:
        STAGE
