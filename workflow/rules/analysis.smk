rule aggregate:
    """The paper's rule over the seeds."""
    input:
        receipts(ENSEMBLE),
        out(layout.INDEX),
    output:
        out(layout.GHOSTS),
        out(layout.SANITY_CSV),
    log:
        log_file("aggregate"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
        flags=flags("seeds", "threshold"),
    shell:
        "ghost aggregate {params.folder:q} {params.flags} 2>&1 | tee {log:q}"


rule neighbours:
    """Each image's nearest training images."""
    input:
        out(layout.INPUTS),
    output:
        out(layout.NEIGHBOURS),
        out(layout.DESCRIPTORS),
    log:
        log_file("neighbours"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost neighbours {params.folder:q} 2>&1 | tee {log:q}"


rule twins:
    """Near-identical images."""
    input:
        out(layout.INDEX),
        out(layout.IMAGES),
    output:
        out(layout.TWINS),
        out(layout.TWINS_CSV),
    log:
        log_file("twins"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost twins {params.folder:q} 2>&1 | tee {log:q}"


rule judge:
    """Each image's chance of each class."""
    input:
        receipts("strict", "ghost"),
        out(layout.NEIGHBOURS),
        out(layout.DESCRIPTORS),
    output:
        out(layout.BELIEFS),
    log:
        log_file("judge"),
    conda:
        ENVIRONMENT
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
        receipts("planted-strict", "planted-ghost"),
        out(layout.NEIGHBOURS),
        out(layout.DESCRIPTORS),
    output:
        out(layout.SELF_CHECK),
    log:
        log_file("self_check"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost judge {params.folder:q} --planted 2>&1 | tee {log:q}"


rule conclude:
    """The audit table."""
    input:
        out(layout.GHOSTS),
        out(layout.BELIEFS),
        out(layout.TWINS),
        out(layout.INDEX),
        self_check_result,
    output:
        out(layout.AUDIT),
        out(layout.AUDIT_CSV),
        out(layout.OVERLAP_CSV),
        out(layout.GROUPS_CSV),
    log:
        log_file("conclude"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
        flags=flags("self_check"),
    shell:
        "ghost conclude {params.folder:q} {params.flags} 2>&1 | tee {log:q}"
