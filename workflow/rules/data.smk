rule fetch:
    """On the login node, since compute nodes often have no network."""
    output:
        out(layout.FETCHED),
    log:
        log_file("fetch"),
    localrule: True
    params:
        source=source,
    shell:
        "ghost fetch {params.source:q} --receipt {output:q} 2>&1 | tee {log:q}"


rule decode:
    """Every image, once, into a memory-mapped store."""
    input:
        inputs_of(steps.DECODE, also=fetched),
    output:
        written_by(steps.DECODE),
    log:
        log_file("decode"),
    threads: 16
    resources:
        mem_mb=memory("decode"),
        runtime=runtime("decode"),
    params:
        folder=folder,
        source=source,
        flags=flags(*steps.DECODE.options),
    shell:
        "ghost decode {params.flags} --out {params.folder:q} --cores {threads}"
        " -- {params.source:q} 2>&1 | tee {log:q}"


rule plan:
    """Choose the backbone, download its weights, and print the cost."""
    input:
        inputs_of(steps.PLAN),
    output:
        written_by(steps.PLAN),
    log:
        log_file("plan"),
    localrule: True
    params:
        folder=folder,
        flags=flags(*steps.PLAN.options),
    shell:
        "ghost plan {params.folder:q} {params.flags} --cores {CORES} 2>&1 | tee {log:q}"


rule features:
    """One shard of a large set's features, into the cache."""
    input:
        inputs_of(steps.PREPARE),
    output:
        out(layout.RECEIPTS / r"features_{shard,\d+}_of_{shards,\d+}.json"),
    log:
        log_file("features_{shard}_of_{shards}"),
    threads: 16
    resources:
        mem_mb=memory("features"),
        runtime=runtime("features"),
    params:
        folder=folder,
        flags=flags(*steps.PREPARE.options),
    shell:
        "ghost features {params.folder:q} {params.flags} --cores {threads} --shard {wildcards.shard}"
        " --shards {wildcards.shards} --receipt {output:q} 2>&1 | tee {log:q}"


rule prepare:
    """Features or small images, shared by the judges and all runs."""
    input:
        inputs_of(steps.PREPARE, also=Jobs.feature_shards),
    output:
        written_by(steps.PREPARE),
    log:
        log_file("prepare"),
    threads: 16
    resources:
        mem_mb=memory("prepare"),
        runtime=runtime("prepare"),
    params:
        folder=folder,
        flags=flags(*steps.PREPARE.options),
    shell:
        "ghost prepare {params.folder:q} {params.flags} --cores {threads} 2>&1 | tee {log:q}"
