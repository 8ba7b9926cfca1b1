rule fetch:
    """On the login node, since compute nodes often have no network."""
    output:
        out(layout.FETCHED),
    log:
        LOGS + "fetch.log",
    conda:
        ENVIRONMENT
    localrule: True
    params:
        source=setting("source"),
    shell:
        "{GHOST} fetch {params.source:q} --receipt {output:q} 2>&1 | tee {log:q}"


rule decode:
    """Every image, once, into a memory-mapped store."""
    input:
        fetched,
    output:
        out(layout.INDEX),
        out(layout.IMAGES),
        out(layout.SKIPPED_CSV),
    log:
        LOGS + "decode.log",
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
        "{GHOST} decode {params.flags} --out {params.folder:q} --cores {threads}"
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
        LOGS + "plan.log",
    conda:
        ENVIRONMENT
    localrule: True
    resources:
        estimate_flags=plan_estimate_flags,
    params:
        folder=folder,
        fingerprint=model_fingerprint,
        flags=flags("preset", "backbone", "features", "epochs", "learning_rate", "decoder"),
    shell:
        "{GHOST} plan {params.folder:q} {params.flags} {resources.estimate_flags} 2>&1 | tee {log:q}"


rule prepare:
    """Features or small images, shared by all runs."""
    input:
        out(layout.PLAN),
    output:
        out(layout.INPUTS),
    log:
        LOGS + "prepare.log",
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
        "HF_HUB_OFFLINE=1 {GHOST} prepare {params.folder:q} {resources.job_flags} 2>&1 | tee {log:q}"
