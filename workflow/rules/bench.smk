# A benchmark takes every core, so that no other job disturbs its timings.
rule bench_speed:
    output:
        multiext("results/bench/{benchmark,loss|training|scale}", ".png", ".csv", ".arrow"),
    log:
        "results/bench/logs/{benchmark}.log",
    conda:
        ENVIRONMENT
    threads: CORES
    params:
        folder=subpath(output[0], parent=True),
    shell:
        "OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"
        " ghost bench {wildcards.benchmark} --out {params.folder} 2>&1 | tee {log:q}"


rule bench_detection:
    output:
        multiext("results/bench/detection", ".png", ".csv", ".arrow"),
    log:
        "results/bench/logs/detection.log",
    conda:
        ENVIRONMENT
    threads: CORES
    params:
        arguments=detection_arguments,
        folder=subpath(output[0], parent=True),
    shell:
        "ghost bench detection --out {params.folder} {params.arguments} 2>&1 | tee {log:q}"
