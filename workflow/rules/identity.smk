# New classifiers of what started a shower. The bundled ones serve every preset.


rule identity:
    """The classifiers of dense cores and of causes, trained on the simulated bricks of `identity.mix`."""
    input:
        libraries=lambda wildcards: declared(mix_libraries(wildcards)),
    output:
        model="<out>library/identity.h5",
    log:
        "<out>logs/identity.log",
    benchmark:
        "<out>benchmarks/identity.tsv"
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=10000, minutes=60),
    params:
        stage=stage,
        code=code("identity", "identity", *STEPS),
        job=job("identity", "relative_to", "seed", stamps=stamps_of(mix_libraries)),
    shell:
        "{params.stage} identity identity --out model {output.model:q} --log {log:q} <<< {params.job:q}"
