rule fetch:
    """On the login node, since compute nodes often have no network."""
    output:
        out(layout.FETCHED),
    log:
        log_file("fetch"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        source=setting("source"),
    shell:
        "ghost fetch {params.source:q} --receipt {output:q} 2>&1 | tee {log:q}"


rule decode:
    """Every image, once, into a memory-mapped store."""
    input:
        fetched,
    output:
        out(layout.INDEX),
        out(layout.IMAGES),
        out(layout.SKIPPED_CSV),
    log:
        log_file("decode"),
    conda:
        ENVIRONMENT
    threads: 16
    resources:
        mem_mb=memory("decode"),
        runtime=runtime("decode"),
    params:
        folder=folder,
        source=setting("source"),
        fingerprint=data_fingerprint,
        flags=flags("label_column", "image_column", "split_column", "group_column", "image_size"),
    shell:
        "ghost decode {params.flags} --out {params.folder:q} --cores {threads}"
        " -- {params.source:q} 2>&1 | tee {log:q}"


# Resources carry what must not trigger a rerun when it changes, as a param would.
rule plan:
    """Choose the backbone, download its weights, and print the cost."""
    input:
        out(layout.INDEX),
        out(layout.IMAGES),
    output:
        out(layout.PLAN),
    log:
        log_file("plan"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        estimate_flags=plan_estimate_flags,
    params:
        folder=folder,
        fingerprint=model_fingerprint,
        flags=flags("preset", "backbone", "features", "epochs", "learning_rate", "decoder"),
    shell:
        "ghost plan {params.folder:q} {params.flags} {resources.estimate_flags} 2>&1 | tee {log:q}"


rule prepare:
    """Features or small images, shared by all runs."""
    input:
        out(layout.PLAN),
    output:
        out(layout.INPUTS),
    log:
        log_file("prepare"),
    conda:
        ENVIRONMENT
    threads: 16
    resources:
        mem_mb=memory("prepare"),
        runtime=runtime("prepare"),
        job_flags=flags("device"),
    params:
        folder=folder,
    shell:
        "HF_HUB_OFFLINE=1 ghost prepare {params.folder:q} {resources.job_flags} 2>&1 | tee {log:q}"
