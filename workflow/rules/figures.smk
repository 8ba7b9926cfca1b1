rule matrix_figures:
    """These need the seeds alone, so they do not wait for the verdicts."""
    input:
        out(layout.GHOSTS),
    output:
        captioned("sanity.png"),
        captioned("grid.png"),
    log:
        LOGS + "matrix_figures.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "({GHOST} plot sanity {params.folder:q} && {GHOST} plot grid {params.folder:q})"
        " 2>&1 | tee {log:q}"


rule verdict_figures:
    """The suspects and the twins."""
    input:
        out(layout.AUDIT),
        out(layout.TWINS),
    output:
        captioned("suspects.png"),
        captioned("twins.png"),
    log:
        LOGS + "verdict_figures.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "({GHOST} plot suspects {params.folder:q} && {GHOST} plot twins {params.folder:q})"
        " 2>&1 | tee {log:q}"


rule review_page:
    """The last file of a whole audit."""
    input:
        out(layout.AUDIT),
        out("sanity.png"),
        out("suspects.png"),
    output:
        captioned("report.html"),
    log:
        LOGS + "review_page.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "{GHOST} report {params.folder:q} 2>&1 | tee {log:q}"
