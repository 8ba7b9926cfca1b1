rule aggregate:
    """The paper's rule over the seeds."""
    input:
        inputs_of(steps.AGGREGATE, also=lambda own: own.training(ENSEMBLE)),
    output:
        written_by(steps.AGGREGATE),
    log:
        log_file("aggregate"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
        flags=flags(*steps.AGGREGATE.options),
    shell:
        "ghost aggregate {params.folder:q} {params.flags} 2>&1 | tee {log:q}"


rule neighbours:
    """Each image's nearest images."""
    input:
        inputs_of(steps.NEIGHBOURS),
    output:
        written_by(steps.NEIGHBOURS),
    log:
        log_file("neighbours"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost neighbours {params.folder:q} 2>&1 | tee {log:q}"


rule names:
    """With `thorough`, a vision-language model's answers for the doubtful images."""
    input:
        inputs_of(steps.NAMES),
    output:
        written_by(steps.NAMES),
    log:
        log_file("names"),
    localrule: not IS_THOROUGH  # else it has nothing to compute
    threads: 16 if IS_THOROUGH else 1
    resources:
        mem_mb=memory("names"),
        runtime=runtime("names"),
    params:
        folder=folder,
        flags=flags(*steps.NAMES.options),
    shell:
        "ghost names {params.folder:q} {params.flags} --cores {threads} 2>&1 | tee {log:q}"


rule twins:
    """The copies and related images."""
    input:
        inputs_of(steps.TWINS),
    output:
        written_by(steps.TWINS),
    log:
        log_file("twins"),
    threads: 4
    resources:
        mem_mb=memory("twins"),
        runtime=runtime("twins"),
    params:
        folder=folder,
        flags=flags("cache"),
    shell:
        "ghost twins {params.folder:q} {params.flags} --cores {threads} 2>&1 | tee {log:q}"


rule flaws:
    """Blurry, dark and blank images, and the like."""
    input:
        inputs_of(steps.FLAWS),
    output:
        written_by(steps.FLAWS),
    log:
        log_file("flaws"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost flaws {params.folder:q} --cores 1 2>&1 | tee {log:q}"


rule judge:
    """Each image's chance of each class."""
    input:
        inputs_of(steps.EVIDENCE, steps.JUDGE, also=lambda own: own.training(JUDGING)),
    output:
        written_by(steps.EVIDENCE, steps.JUDGE),
    log:
        log_file("judge"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost judge {params.folder:q} 2>&1 | tee {log:q}"


rule self_check:
    """The same, with errors planted."""
    input:
        inputs_of(steps.SELF_CHECK, also=lambda own: own.training(JUDGING)),
    output:
        written_by(steps.SELF_CHECK),
    log:
        log_file("self_check"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost judge {params.folder:q} --planted 2>&1 | tee {log:q}"


rule dense_heads:
    """For a large set of boxes or masks: the heads, from a sample of it."""
    input:
        inputs_of(steps.PROPOSE),
    output:
        out(layout.RECEIPTS / "dense_heads.json"),
    log:
        log_file("dense_heads"),
    threads: 16
    resources:
        mem_mb=memory("dense"),
        runtime=runtime("dense"),
    params:
        folder=folder,
        flags=flags(*steps.PROPOSE.options),
    shell:
        "ghost dense {params.folder:q} {params.flags} --cores {threads} --receipt {output:q}"
        " 2>&1 | tee {log:q}"


rule dense_shard:
    """What those heads observe in one shard of the other images."""
    input:
        inputs_of(steps.PROPOSE, also=Jobs.dense_heads),
    output:
        out(layout.RECEIPTS / r"dense_{shard,\d+}_of_{shards,\d+}.json"),
    log:
        log_file("dense_{shard}_of_{shards}"),
    threads: 16
    resources:
        mem_mb=memory("dense"),
        runtime=runtime("dense"),
    params:
        folder=folder,
        flags=flags(*steps.PROPOSE.options),
    shell:
        "ghost dense {params.folder:q} {params.flags} --cores {threads} --shard {wildcards.shard}"
        " --shards {wildcards.shards} --receipt {output:q} 2>&1 | tee {log:q}"


rule propose:
    """Missing and loose boxes, and wrong masks."""
    input:
        inputs_of(steps.PROPOSE, also=Jobs.dense_shards),
    output:
        written_by(steps.PROPOSE),
    log:
        log_file("propose"),
    localrule: not IS_DENSE  # else it has nothing to compute
    threads: 16 if IS_DENSE else 1
    resources:
        mem_mb=memory("dense"),
        runtime=runtime("dense"),
    params:
        folder=folder,
        flags=flags(*steps.PROPOSE.options),
    shell:
        "ghost propose {params.folder:q} {params.flags} --cores {threads} 2>&1 | tee {log:q}"


rule conclude:
    """The audit table."""
    input:
        inputs_of(steps.CONCLUDE),
    output:
        written_by(steps.CONCLUDE),
    log:
        log_file("conclude"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
        flags=flags(*steps.CONCLUDE.options),
    shell:
        "ghost conclude {params.folder:q} {params.flags} 2>&1 | tee {log:q}"
