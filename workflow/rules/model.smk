# The two models: trained on labelled or self-calibration bricks, or taken from an earlier run.

from emshower.model import FILES, MORE


rule calibrate:
    """Training and validation bricks: library showers in the background of one of the user's samples."""
    input:
        stack=shared("ingest", "stack", calibration_sample),
        alignment=shared("align", "alignment", calibration_sample),
        chains=shared("chains", "chains", calibration_sample),
        library=named_library,
    output:
        train="<out>{variant}calibration/{group}train.h5",
        validation="<out>{variant}calibration/{group}validation.h5",
        assumed="<out>{variant}calibration/{group}detector.h5",
    log:
        "<out>{variant}logs/{group}calibrate.log",
    benchmark:
        "<out>{variant}benchmarks/{group}calibrate.tsv"
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=2000, mem_per_mb=2, minutes=15, minutes_per_gb=5),
    params:
        stage=stage,
        code=code("model", "calibrate", "identify", "open_library"),
        job=job(*sections("calibrate"), stamps=stamps_of(own_library)),
    shell:
        "{params.stage} model calibrate --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in chains {input.chains:q} --in library {input.library:q} --out train {output.train:q}"
        " --out validation {output.validation:q} --out assumed {output.assumed:q} --log {log:q} <<< {params.job:q}"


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
        assumed=lambda wildcards: (
            shared("calibrate", "assumed")(wildcards) if wildcards.group in PLAN.calibrated_on else []
        ),
        library=named_library,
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
        code=code("model", *upstream("train_showers"), "refine"),
        sources=model_sources,
        job=job(*sections("train_showers"), stamps=stamps_of(own_for_training)),
    shell:
        "{params.stage} model train_showers --in train_stack {input.train_stack:q}"
        " --in train_alignment {input.train_alignment:q} --in train_chains {input.train_chains:q}"
        " --in train_features {input.train_features:q} --in validation_features {input.validation_features:q}"
        " --in train_scores {input.train_scores:q} --in train_cores {input.train_cores:q}"
        " --in train_truth {input.train_truth:q} --in validation_stack {input.validation_stack:q}"
        " --in validation_alignment {input.validation_alignment:q} --in validation_chains {input.validation_chains:q}"
        " --in validation_scores {input.validation_scores:q} --in validation_cores {input.validation_cores:q}"
        " --in validation_truth {input.validation_truth:q} --in partner {input.partner:q}"
        " --in assumed {input.assumed:q}"
        " --in library {input.library:q} --out model {output.model:q} --log {log:q} <<< {params.job:q}"


rule recalibrate:
    """Further models, for the sample's bricks that differ from the one that the first model was calibrated on."""
    input:
        stack=shared("ingest", "stack"),
        alignment=shared("align", "alignment"),
        chains=shared("chains", "chains"),
        features=shared("chains", "features"),
        track_model=shared("train_tracks", "model"),
        shower_model=shared("train_showers", "model"),
        library=named_library,
    output:
        more="<out>{variant}work/{sample}/models.h5",
    log:
        "<out>{variant}logs/recalibrate/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/recalibrate/{sample}.tsv"
    group:
        submission("showers")
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=2000, mem_per_mb=3, minutes=6, minutes_per_gb=6, grouped=True),
    params:
        stage=stage,
        code=code("model", "recalibrate", *STEPS),
        job=job(*sections("showers"), "calibrate", stamps=stamps_of(own_for_training)),
    shell:
        "{params.stage} model recalibrate --in stack {input.stack:q} --in alignment {input.alignment:q}"
        " --in chains {input.chains:q} --in features {input.features:q} --in track_model {input.track_model:q}"
        " --in shower_model {input.shower_model:q} --in library {input.library:q} --out more {output.more:q}"
        " --log {log:q} <<< {params.job:q}"


rule collect_models:
    """The further models of all samples, beside the first, so that --model has them too."""
    input:
        more=shared(
            "recalibrate",
            "more",
            lambda wildcards: [name for name in PLAN.bricks if PLAN.group_of(name) == wildcards.group],
        ),
    output:
        more="<out>model/{group}more.h5",
    log:
        "<out>logs/{group}collect_models.log",
    benchmark:
        "<out>benchmarks/{group}collect_models.tsv"
    wildcard_constraints:
        group=one_of(PLAN.calibrated_on),
    localrule: True
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, minutes=10),
    params:
        stage=stage,
        code=code("model", "collect_models"),
        job=job(),
    shell:
        "{params.stage} model collect_models --in more {input.more:q} --out more {output.more:q} --log {log:q}"
        " <<< {params.job:q}"


if PLAN.pretrained and not MODEL_IN_PLACE:

    rule import_model:
        """A copy of the given model, so that the output folder is complete."""
        input:
            model=lambda wildcards: declared(given_model()),
            driver=DRIVER,
        output:
            model=expand("<out>model/{name}", name=[*FILES.values(), MORE]),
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
