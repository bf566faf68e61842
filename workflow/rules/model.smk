# The two models: trained on labelled or self-calibration bricks, or taken from an earlier run.

from emshower.model import FILES


rule calibrate:
    """Training and validation bricks: library showers in the background of one of the user's samples."""
    input:
        stack=shared("ingest", "stack", calibration_sample),
        alignment=shared("align", "alignment", calibration_sample),
        library=shower_library,
    output:
        train="<out>{variant}calibration/{group}train.h5",
        validation="<out>{variant}calibration/{group}validation.h5",
    log:
        "<out>{variant}logs/{group}calibrate.log",
    benchmark:
        "<out>{variant}benchmarks/{group}calibrate.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=2000, mem_per_mb=2, minutes=15, minutes_per_gb=5),
    params:
        stage=stage,
        code=code("model", "calibrate"),
        job=job(*sections("calibrate"), stamps=stamps_of(own_library)),
    shell:
        "{params.stage} model calibrate --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in library {input.library:q} --out train {output.train:q} --out validation {output.validation:q}"
        " --log {log:q} <<< {params.job:q}"


rule train_tracks:
    """The classifier that tells shower tracks from background, with its cut."""
    input:
        train_chains=shared("chains", "chains", train_samples),
        train_features=shared("chains", "features", train_samples),
        train_truth=shared("ingest", "truth", train_samples),
        validation_chains=shared("chains", "chains", validation_samples),
        validation_features=shared("chains", "features", validation_samples),
        validation_truth=shared("ingest", "truth", validation_samples),
    output:
        model="<out>{variant}model/{group}tracks.h5",
    log:
        "<out>{variant}logs/{group}train_tracks.log",
    benchmark:
        "<out>{variant}benchmarks/{group}train_tracks.tsv"
    wildcard_constraints:
        group=one_of(PLAN.training),
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=2000, mem_per_mb=2, minutes=20, minutes_per_gb=10),
    params:
        stage=stage,
        code=code("model", "train_tracks"),
        sources=model_sources,
        job=job(*sections("train_tracks")),
    shell:
        "{params.stage} model train_tracks --in train_features {input.train_features:q}"
        " --in train_truth {input.train_truth:q} --in validation_features {input.validation_features:q}"
        " --in train_chains {input.train_chains:q} --in validation_chains {input.validation_chains:q}"
        " --in validation_truth {input.validation_truth:q} --out model {output.model:q}"
        " --log {log:q} <<< {params.job:q}"


rule train_showers:
    """The models that refine cores into showers and measure them."""
    input:
        train_stack=shared("ingest", "stack", train_samples),
        train_alignment=shared("align", "alignment", train_samples),
        train_chains=shared("chains", "chains", train_samples),
        train_features=shared("chains", "features", train_samples),
        train_scores=shared("score", "scores", train_samples),
        train_cores=shared("cluster", "cores", train_samples),
        train_truth=shared("ingest", "truth", train_samples),
        validation_stack=shared("ingest", "stack", validation_samples),
        validation_alignment=shared("align", "alignment", validation_samples),
        validation_chains=shared("chains", "chains", validation_samples),
        validation_features=shared("chains", "features", validation_samples),
        validation_scores=shared("score", "scores", validation_samples),
        validation_cores=shared("cluster", "cores", validation_samples),
        validation_truth=shared("ingest", "truth", validation_samples),
        partner=shared("train_tracks", "model"),
        library=shower_library,
    output:
        model="<out>{variant}model/{group}showers.h5",
    log:
        "<out>{variant}logs/{group}train_showers.log",
    benchmark:
        "<out>{variant}benchmarks/{group}train_showers.tsv"
    wildcard_constraints:
        group=one_of(PLAN.training),
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=2000, mem_per_mb=3, minutes=20, minutes_per_gb=10),
    params:
        stage=stage,
        code=code("model", "train_showers"),
        sources=model_sources,
        job=job(*sections("train_showers"), stamps=stamps_of(own_library)),
    shell:
        "{params.stage} model train_showers --in train_stack {input.train_stack:q}"
        " --in train_alignment {input.train_alignment:q} --in train_chains {input.train_chains:q}"
        " --in train_features {input.train_features:q} --in validation_features {input.validation_features:q}"
        " --in train_scores {input.train_scores:q} --in train_cores {input.train_cores:q}"
        " --in train_truth {input.train_truth:q} --in validation_stack {input.validation_stack:q}"
        " --in validation_alignment {input.validation_alignment:q} --in validation_chains {input.validation_chains:q}"
        " --in validation_scores {input.validation_scores:q} --in validation_cores {input.validation_cores:q}"
        " --in validation_truth {input.validation_truth:q} --in partner {input.partner:q}"
        " --in library {input.library:q} --out model {output.model:q} --log {log:q} <<< {params.job:q}"


if PLAN.pretrained and not MODEL_IN_PLACE:

    rule import_model:
        """A copy of the given model, so that the output folder is complete."""
        input:
            model=declared(given_model()),
            driver=DRIVER,
        output:
            model=expand("<out>model/{name}", name=FILES.values()),
        log:
            "<out>logs/import_model.log",
        benchmark:
            "<out>benchmarks/import_model.tsv"
        localrule: True
        conda:
            "../../envs/reconstruct.yaml"
        threads: 1
        resources:
            **request(mem_mb=300, minutes=5),
        params:
            stage=stage,
            code=code("model", "import_model"),
            job=job(stamps=stamps_of(given_model)),
        shell:
            "{params.stage} model import_model --out model {output.model:q} --log {log:q} <<< {params.job:q}"
