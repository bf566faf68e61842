# From a sample's file to the features of its base tracks. None of this needs a model.


rule ingest:
    """Read and check a sample, find its films, and keep any truth apart. Of a large brick, only one window goes on."""
    input:
        given=lambda wildcards: declared(source_files(wildcards)),
        made=made_tracks,
        driver=DRIVER,
    output:
        stack="<out>{variant}work/{sample}/stack.h5",
        truth="<out>{variant}work/{sample}/truth.h5",
        cells=cleared("<out>{variant}work/{sample}/cells.h5"),
    log:
        "<out>{variant}logs/ingest/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/ingest/{sample}.tsv"
    group:
        submission("tracks")
    conda:
        "../../envs/io.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=5, minutes=6, minutes_per_gb=6, grouped=True, streams=True),
    params:
        stage=stage,
        code=code("tracks", "ingest", "read"),
        job=job(
            *sections("ingest"),
            "detector.cell",
            source=track_source,
            tiled=may_be_tiled,
            stamps=stamps_of(source_files),
        ),
    shell:
        "{params.stage} tracks ingest --in made {input.made:q} --out stack {output.stack:q} --out truth {output.truth:q}"
        " --out cells {output.cells:q} --log {log:q} <<< {params.job:q}"


rule align:
    """Each film's misalignment, and its efficiency."""
    input:
        stack=shared("ingest", "stack"),
    output:
        alignment="<out>{variant}work/{sample}/alignment.h5",
    log:
        "<out>{variant}logs/align/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/align/{sample}.tsv"
    group:
        submission("tracks")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=3, minutes=6, minutes_per_gb=6, grouped=True),
    params:
        stage=stage,
        code=code("tracks", "align"),
        job=job(*sections("align")),
    shell:
        "{params.stage} tracks align --in stack {input.stack:q} --out alignment {output.alignment:q}"
        " --log {log:q} <<< {params.job:q}"


rule chains:
    """Link base tracks to their neighbours, set muons aside, and give each candidate its 5-track chain and features."""
    input:
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
    output:
        chains="<out>{variant}work/{sample}/chains.h5",
        features="<out>{variant}work/{sample}/features.h5",
    log:
        "<out>{variant}logs/chains/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/chains/{sample}.tsv"
    group:
        submission("tracks")
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=700, mem_per_mb=3, minutes=6, minutes_per_gb=6, grouped=True),
    params:
        stage=stage,
        code=code("tracks", "follow", "neighbours", "chains", "features"),
        job=job(*sections("features")),
    shell:
        "{params.stage} tracks chains --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --out chains {output.chains:q} --out features {output.features:q} --log {log:q} <<< {params.job:q}"
