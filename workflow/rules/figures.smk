rule matrix_figures:
    """These need the seeds alone, so they do not wait for the verdicts."""
    input:
        inputs_of(steps.FIGURES["sanity"], steps.FIGURES["grid"]),
    output:
        captioned("sanity.png"),
        captioned("grid.png"),
    log:
        log_file("matrix_figures"),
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
        inputs_of(steps.FIGURES["suspects"], steps.FIGURES["twins"]),
    output:
        captioned("suspects.png"),
        captioned("twins.png"),
    log:
        log_file("verdict_figures"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "(ghost plot suspects {params.folder:q} && ghost plot twins {params.folder:q})"
        " 2>&1 | tee {log:q}"


rule review_page:
    """The page for reviewing."""
    input:
        inputs_of(steps.PAGE),
    output:
        captioned("report.html"),
    log:
        log_file("review_page"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost report {params.folder:q} --cores 1 2>&1 | tee {log:q}"
