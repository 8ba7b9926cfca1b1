def detection_arguments(wildcards):
    """Your own table if the config names one; else the suite."""
    if not (given := CONFIG.detection):
        return DATA_FLAG
    options = [flag("truth_column", given.truth_column), flag("seeds", CONFIG.seeds)]
    options += [flag("label_column", column) for column in given.label_columns]
    options += [flag("features", given.features)] if given.features else []
    return shlex.join([*options, "--", given.source])


DATA_FLAG = shlex.quote(flag("data", CONFIG.bench_data)) if CONFIG.bench_data else ""


# A benchmark takes every core, so that no other job disturbs its timings.
rule bench_speed:
    output:
        multiext("results/bench/{benchmark,loss|training|scale}", ".png", ".csv", ".arrow"),
    log:
        "results/bench/logs/{benchmark}.log",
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
    threads: CORES
    params:
        arguments=detection_arguments,
        folder=subpath(output[0], parent=True),
    shell:
        "ghost bench detection --out {params.folder} {params.arguments} 2>&1 | tee {log:q}"


rule bench_audit:
    output:
        multiext(
            "results/bench/{benchmark,audit|checks|review|ghost|annotators|tags|boxes|masks}",
            ".png",
            ".csv",
            ".arrow",
        ),
    log:
        "results/bench/logs/{benchmark}.log",
    threads: CORES
    params:
        data=DATA_FLAG,
        folder=subpath(output[0], parent=True),
    shell:
        "ghost bench {wildcards.benchmark} --out {params.folder} {params.data} 2>&1 | tee {log:q}"
