# Simulated bricks, and the Geant4 libraries that they are made from.

from emshower.scenarios import library_path, megabytes_needed, scenario_of

try:
    SCENARIOS = {
        name: scenario_of(row.config) for name, row in PLAN.sheet.items() if row.kind == "bricks" and row.path is None
    }
except InputError as error:
    sys.exit(f"emshower: {error}")

EXPOSURE = [f"detector.{key}" for key in ("cell", "films", "min_track_energy", "max_track_slope", "showers", "muons")]
MUONS = {
    name: [library_path(PLAN.sheet[name].config["detector"]["muon_library"])] if scenario["muons"] else []
    for name, scenario in SCENARIOS.items()
}


rule simulate:
    """Bricks of library particles in a scenario's backgrounds and damage, with full truth."""
    input:
        showers=lambda wildcards: library_file(SAMPLES[wildcards.sample].config),
        muons=lambda wildcards: MUONS[wildcards.sample],
    output:
        bricks="simulated/{sample}.h5",
        films="simulated/films/{sample}.h5",
    log:
        "logs/simulate/{sample}.log",
    benchmark:
        "benchmarks/simulate/{sample}.tsv"
    wildcard_constraints:
        sample="|".join(map(re.escape, SCENARIOS)) or "(?!)",
    conda:
        "../../envs/reconstruct.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: megabytes_needed(SCENARIOS[wildcards.sample]) * 2 ** (attempt - 1),
        runtime=minutes(base=15, per_gb=0),
    params:
        **stage(
            "simulate",
            "detector.cell",
            "seed",
            scenario=lambda wildcards: SCENARIOS[wildcards.sample],
            role=lambda wildcards: SAMPLES[wildcards.sample].role,
        ),
    shell:
        STAGE


rule geant4:
    """One seeded shard of single showers or muons in the detector's stack."""
    output:
        shard=temp("library/shards/{particles}_{shard}.h5"),
    log:
        "logs/geant4/{particles}_{shard}.log",
    benchmark:
        "benchmarks/geant4/{particles}_{shard}.tsv"
    wildcard_constraints:
        particles="showers|muons",
        shard=r"\d+",
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=2000, per_input=0),
        runtime=minutes(base=60, per_gb=0),
    params:
        **stage("geant4", *EXPOSURE, "geant4", "seed"),
    shell:
        STAGE


rule merge_library:
    """A library from its shards."""
    input:
        shards=expand("library/shards/{{particles}}_{shard}.h5", shard=range(CONFIG["geant4"]["shards"])),
    output:
        library="library/{particles}.h5",
    log:
        "logs/merge_library/{particles}.log",
    benchmark:
        "benchmarks/merge_library/{particles}.tsv"
    wildcard_constraints:
        particles="showers|muons",
    conda:
        "../../envs/geant4.yaml"
    threads: 1
    resources:
        mem_mb=memory(base=2000, per_input=0),
        runtime=minutes(base=15, per_gb=0),
    params:
        **stage("merge_library", *EXPOSURE, "seed"),
    shell:
        STAGE


rule library:
    """New shower and muon libraries for the detector. Nothing else needs Geant4."""
    input:
        "library/showers.h5",
        "library/muons.h5",
