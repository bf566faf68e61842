# From the samples' results to their evaluation, exports and summary.

from emshower.plan.run import MEASUREMENTS
from emshower.settings import EXPORT_SUFFIXES, HIT_EXPORT_SUFFIXES

COMPARED = [study for study in PLAN.studies if study in PLAN.comparisons and PLAN.bricks]
VALIDATION = PLAN.validation_samples()
MEASURED = {study: PLAN.bricks if study in PLAN.studies else [] for study in MEASUREMENTS}


rule evaluate:
    """The figures of merit against the truth, per brick and overall."""
    input:
        reco=shared("showers", "reco", PLAN.bricks),
        truth=shared("ingest", "truth", PLAN.bricks),
        cells=shared("ingest", "cells", PLAN.bricks),
    output:
        json="<out>{variant}evaluation.json",
        csv="<out>{variant}evaluation.csv",
    log:
        "<out>{variant}logs/evaluate.log",
    benchmark:
        "<out>{variant}benchmarks/evaluate.tsv"
    conda:
        "../../envs/reconstruct.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=1000, mem_per_mb=3, minutes=30, minutes_per_gb=10, streams=True),
    params:
        stage=stage,
        code=code("results", "evaluate"),
        job=job("seed", samples=dict.fromkeys(PLAN.bricks)),
    shell:
        "{params.stage} results evaluate --in reco {input.reco:q} --in truth {input.truth:q} --out json {output.json:q}"
        " --in cells {input.cells:q} --out csv {output.csv:q} --log {log:q} <<< {params.job:q}"


use rule evaluate as validate with:
    input:
        reco=shared("validation_showers", "reco", list(VALIDATION)),
        truth=shared("ingest", "truth", list(VALIDATION)),
        cells=shared("ingest", "cells", list(VALIDATION)),
    output:
        json="<out>{variant}work/validation.json",
        csv="<out>{variant}work/validation.csv",
    log:
        "<out>{variant}logs/validate.log",
    benchmark:
        "<out>{variant}benchmarks/validate.tsv"
    params:
        stage=stage,
        code=code("results", "evaluate"),
        job=job("seed", samples=VALIDATION),


rule export:
    """A sample's results in another format."""
    input:
        reco=shared("showers", "reco"),
        given=lambda wildcards: declared(source_files(wildcards)),
        made=made_tracks,
    output:
        table="<out>export/{kind}/{sample}{suffix}",
    log:
        "<out>logs/export/{kind}/{sample}{suffix}.log",
    benchmark:
        "<out>benchmarks/export/{kind}/{sample}{suffix}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.bricks),
        kind=one_of(EXPORT_SUFFIXES),
        suffix=one_of(EXPORT_SUFFIXES.values()),
    conda:
        "../../envs/io.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, mem_per_mb=8, minutes=15, minutes_per_gb=30, streams=True),
    params:
        stage=stage,
        code=code("results", "export"),
        job=job(
            "input", "limits", "export_columns", "detector.cell", source=track_source, stamps=stamps_of(source_files)
        ),
    shell:
        "{params.stage} results export --in reco {input.reco:q} --in made {input.made:q} --out table {output.table:q}"
        " --log {log:q} <<< {params.job:q}"


rule calo_export:
    """A sample's hits and clusters in another format."""
    input:
        reco=rules.calo_cut.output.reco,
        given=lambda wildcards: declared(source_files(wildcards)),
        made=made_hits,
    output:
        table="<out>export/{kind}/{sample}{suffix}",
    log:
        "<out>logs/calo_export/{kind}/{sample}{suffix}.log",
    benchmark:
        "<out>benchmarks/calo_export/{kind}/{sample}{suffix}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.calorimeter),
        kind=one_of(HIT_EXPORT_SUFFIXES),
        suffix=one_of(suffix for suffixes in HIT_EXPORT_SUFFIXES.values() for suffix in suffixes),
    conda:
        "../../envs/io.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, mem_per_mb=16, minutes=10, minutes_per_gb=60),
    params:
        stage=stage,
        code=code("calorimeter", "calo_export"),
        job=job("calorimeter.collections", "limits.rows", source=hit_source, stamps=stamps_of(source_files)),
    shell:
        "{params.stage} calorimeter calo_export --in reco {input.reco:q} --in made {input.made:q}"
        " --out table {output.table:q} --log {log:q} <<< {params.job:q}"


rule summary:
    """The table of all showers, what was found in each film, and a few lines that sum up the run."""
    input:
        reco=shared("showers", "reco", PLAN.bricks),
        evaluation=expand(rules.evaluate.output.json, variant=[""] if PLAN.bricks else []),
        comparison=expand(rules.comparison.output.json, study=COMPARED),
        injection=expand(rules.injection.output.json, sample=MEASURED["injection"]),
        false_rate=expand(rules.false_rate.output.json, sample=MEASURED["false_rate"]),
        calorimeter_figures=expand(rules.calo_evaluate.output.figures, sample=PLAN.calorimeter),
    output:
        text="<out>summary.txt",
        json="<out>summary.json",
        showers="<out>showers.csv",
        films="<out>films.csv",
    log:
        "<out>logs/summary.log",
    benchmark:
        "<out>benchmarks/summary.tsv"
    localrule: True
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, minutes=15),
    params:
        stage=stage,
        code=code("results", "summary"),
        job=job(
            "detector.name",
            "skip",
            samples=PLAN.bricks,
            calorimeter=PLAN.calorimeter,
            unexported=[kind for kind in PLAN.given.export if PLAN.calorimeter and kind not in HIT_EXPORT_SUFFIXES],
            calibrated_on=list(PLAN.calibrated_on.values()),
            pretrained=PLAN.pretrained,
            inherited=lambda wildcards: PLAN.inherited(),
            files=drawn_files,
            beams=beam_energies,
        ),
    shell:
        "{params.stage} results summary --in reco {input.reco:q} --in evaluation {input.evaluation:q}"
        " --in comparison {input.comparison:q} --in injection {input.injection:q} --in false_rate {input.false_rate:q}"
        " --in calorimeter_figures {input.calorimeter_figures:q} --out text {output.text:q} --out json {output.json:q}"
        " --out showers {output.showers:q} --out films {output.films:q} --log {log:q} <<< {params.job:q}"


rule take_over:
    """Snakemake keeps its records in the folder where it is started, so a run from another one begins afresh."""
    output:
        touch(DRIVER),
    localrule: True
