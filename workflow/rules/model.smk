# The two models: trained on labelled or self-calibration bricks, or taken from an earlier run.


rule convert_library:
    """A shower library in another program's format, as a native one."""
    input:
        source=declared([library_source(CONFIG)]),
    output:
        library="library/converted.h5",
    log:
        "logs/convert_library.log",
    benchmark:
        "benchmarks/convert_library.tsv"
    conda:
        "../../envs/io.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=4000, per_input=0),
        runtime=minutes(base=30, per_gb=0),
    params:
        **stage(
            "convert_library", source=library_source(CONFIG), stamps=lambda wildcards: stamps([library_source(CONFIG)])
        ),
    shell:
        STAGE


rule calibrate:
    """Training and validation bricks: library showers in the background of one of the user's samples."""
    input:
        stack=lambda wildcards: PLAN.file("ingest", PLAN.calibration_sample[wildcards.group]),
        alignment=lambda wildcards: PLAN.file("align", PLAN.calibration_sample[wildcards.group]),
        library=library_file(CONFIG),
    output:
        train="calibration/{group}train.h5",
        validation="calibration/{group}validation.h5",
    log:
        "logs/{group}calibrate.log",
    benchmark:
        "benchmarks/{group}calibrate.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        mem_mb=memory(base=2000, per_input=2),
        runtime=minutes(base=15, per_gb=5),
    params:
        **stage("calibrate", "calibrate", "neighbours", "chains", "detector", "seed", stamps=own_library),
    shell:
        STAGE


if PLAN.pretrained is None:

    rule train_tracks:
        """The classifier that tells shower tracks from background, with its cut."""
        input:
            **training(features="features", truth="truth"),
        output:
            model="{variant}model/{group}tracks.h5",
        log:
            "{variant}logs/{group}train_tracks.log",
        benchmark:
            "{variant}benchmarks/{group}train_tracks.tsv"
        conda:
            "../../envs/train.yaml"
        threads: threads_for
        resources:
            mem_mb=memory(base=2000, per_input=2),
            runtime=minutes(base=20, per_gb=10),
        params:
            **stage("train_tracks", "model", "seed"),
        shell:
            STAGE

    rule train_showers:
        """The models that refine cores into showers and measure them."""
        input:
            **training(
                stack="ingest", alignment="align", chains="chains", scores="score", cores="cluster", truth="truth"
            ),
            tracks=model_of("train_tracks"),
            library=library_file(CONFIG),
        output:
            model="{variant}model/{group}showers.h5",
        log:
            "{variant}logs/{group}train_showers.log",
        benchmark:
            "{variant}benchmarks/{group}train_showers.tsv"
        conda:
            "../../envs/train.yaml"
        threads: threads_for
        resources:
            mem_mb=memory(base=2000, per_input=3),
            runtime=minutes(base=20, per_gb=10),
        params:
            **stage("train_showers", *RECORDED, "seed", stamps=own_library),
        shell:
            STAGE

elif PLAN.pretrained != PLAN.folder / "model":

    rule import_model:
        """A copy of the given model, so that the output folder is complete."""
        input:
            model=declared(PLAN.pretrained / name for name in MODEL_FILES),
        output:
            model=expand("model/{name}", name=MODEL_FILES),
        log:
            "logs/import_model.log",
        benchmark:
            "benchmarks/import_model.tsv"
        localrule: True
        conda:
            "../../envs/reconstruct.yaml"
        threads: 1
        resources:
            mem_mb=memory(base=300, per_input=0),
            runtime=minutes(base=5, per_gb=0),
        params:
            **stage("import_model", stamps=lambda wildcards: stamps(PLAN.pretrained / name for name in MODEL_FILES)),
        shell:
            STAGE
