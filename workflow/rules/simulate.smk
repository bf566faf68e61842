# Simulated bricks, and the Geant4 libraries that they are made from.

PARTS = {"showers": ["showers"], "muons": ["muons"], "events": ["neutrinos", "hadrons"]}  # what each library holds
FIRED = [kind for kinds in PARTS.values() for kind in kinds]
EXPOSURE = [f"detector.{key}" for key in ("cell", "films", "min_track_energy", "max_track_slope", "tail", *FIRED)]


rule simulate:
    """Bricks of library particles in a scenario's backgrounds and damage, with full truth."""
    input:
        showers=shower_library,
        muons=muon_library,
        events=event_library,
        driver=DRIVER,
    output:
        bricks="<out>{variant}simulated/{sample}.h5",
        films="<out>{variant}simulated/films/{sample}.h5",
    log:
        "<out>{variant}logs/simulate/{sample}.log",
    benchmark:
        "<out>{variant}benchmarks/simulate/{sample}.tsv"
    wildcard_constraints:
        sample=one_of(PLAN.simulated),
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        **request(mem_mb=simulation_megabytes, minutes=15),
    params:
        stage=stage,
        code=code("simulate", "simulate"),
        job=job(
            "simulate",
            "detector.cell",
            "detector.muon_library",
            "detector.event_library",
            "seed",
            role=lambda wildcards: PLAN.samples[wildcards.sample].role,
        ),
    shell:
        "{params.stage} simulate simulate --in showers {input.showers:q} --in muons {input.muons:q}"
        " --in events {input.events:q} --out bricks {output.bricks:q} --out films {output.films:q}"
        " --log {log:q} <<< {params.job:q}"


rule pythia:
    """The particles that leave the vertex of each neutrino event."""
    output:
        interactions=temp("<out>library/shards/interactions.h5"),
    log:
        "<out>logs/pythia.log",
    benchmark:
        "<out>benchmarks/pythia.tsv"
    conda:
        "../../envs/pythia.yaml"
    threads: 1
    resources:
        **request(mem_mb=1000, minutes=60),
    params:
        stage=stage,
        code=code("simulate", "pythia"),
        job=job("detector.neutrinos", "seed"),
    shell:
        "{params.stage} simulate pythia --out interactions {output.interactions:q} --log {log:q} <<< {params.job:q}"


rule geant4:
    """One seeded shard of single showers, muons, neutrino events or hadrons in the detector's stack."""
    input:
        interactions=lambda wildcards: rules.pythia.output if wildcards.particles == "neutrinos" else [],
    output:
        shard=temp("<out>library/shards/{particles}_{shard}.h5"),
    log:
        "<out>logs/geant4/{particles}_{shard}.log",
    benchmark:
        "<out>benchmarks/geant4/{particles}_{shard}.tsv"
    wildcard_constraints:
        particles=one_of(FIRED),
        shard=r"\d+",
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        **request(mem_mb=2000, minutes=60),
    params:
        stage=stage,
        code=code("simulate", "geant4"),
        job=job(*EXPOSURE, "geant4", "seed"),
    shell:
        "{params.stage} simulate geant4 --in interactions {input.interactions:q} --out shard {output.shard:q}"
        " --log {log:q} <<< {params.job:q}"


rule merge_library:
    """A library from its shards."""
    input:
        shards=lambda wildcards: expand(
            rules.geant4.output.shard, particles=PARTS[wildcards.particles], shard=range(PLAN.given.geant4.shards)
        ),
    output:
        library="<out>library/{particles}.h5",
    log:
        "<out>logs/merge_library/{particles}.log",
    benchmark:
        "<out>benchmarks/merge_library/{particles}.tsv"
    wildcard_constraints:
        particles=one_of(PARTS),
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        **request(mem_mb=2000, minutes=15),
    params:
        stage=stage,
        code=code("simulate", "merge_library"),
        job=job(*EXPOSURE, "seed"),
    shell:
        "{params.stage} simulate merge_library --in shards {input.shards:q} --out library {output.library:q}"
        " --log {log:q} <<< {params.job:q}"


rule library:
    """New shower, muon and event libraries for the detector. Nothing else needs Geant4 or Pythia."""
    input:
        expand(rules.merge_library.output.library, particles=PARTS),


rule convert_library:
    """A shower library in another program's format, as a native one."""
    input:
        source=lambda wildcards: declared(library_source()),
        driver=DRIVER,
    output:
        library="<out>library/converted.h5",
    log:
        "<out>logs/convert_library.log",
    benchmark:
        "<out>benchmarks/convert_library.tsv"
    conda:
        "../../envs/io.yaml"
    threads: 1
    resources:
        **request(mem_mb=4000, minutes=30),
    params:
        stage=stage,
        code=code("simulate", "convert_library"),
        job=job(stamps=stamps_of(library_source)),
    shell:
        "{params.stage} simulate convert_library --out library {output.library:q} --log {log:q} <<< {params.job:q}"
