rule matrix_figures:
    """These need the seeds alone, so they do not wait for the verdicts."""
    input:
        out(layout.GHOSTS),
    output:
        captioned("sanity.png"),
        captioned("grid.png"),
    log:
        log_file("matrix_figures"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "(ghost plot sanity {params.folder:q} && ghost plot grid {params.folder:q})"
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
        log_file("verdict_figures"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "(ghost plot suspects {params.folder:q} && ghost plot twins {params.folder:q})"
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
        log_file("review_page"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost report {params.folder:q} 2>&1 | tee {log:q}"
