# New versions of the models that are trained once. The bundled ones serve every preset.


rule identity:
    """The classifiers of dense cores and of causes, trained on the simulated bricks of `identity.mix`."""
    input:
        libraries=lambda wildcards: declared(mix_libraries("identity")(wildcards)),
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
        code=code("mixes", "identity", *STEPS),
        job=job("identity", "relative_to", "seed", stamps=stamps_of(mix_libraries("identity"))),
    shell:
        "{params.stage} mixes identity --out model {output.model:q} --log {log:q} <<< {params.job:q}"


rule network:
    """The message-passing network's weights, trained on the simulated bricks of `network.mix`."""
    input:
        libraries=lambda wildcards: declared(mix_libraries("network")(wildcards)),
    output:
        model="<out>library/network.h5",
    log:
        "<out>logs/network.log",
    benchmark:
        "<out>benchmarks/network.tsv"
    conda:
        "../../envs/train.yaml"
    threads: threads_for
    resources:
        **request(mem_mb=6000, minutes=60),
    params:
        stage=stage,
        code=code("mixes", "network", *STEPS),
        job=job("network", "relative_to", "seed", stamps=stamps_of(mix_libraries("network"))),
    shell:
        "{params.stage} mixes network --out model {output.model:q} --log {log:q} <<< {params.job:q}"
