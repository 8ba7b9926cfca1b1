rule train:
    """A few seeds or folds, each into its own file under runs/. One thread keeps them repeatable."""
    input:
        out(layout.PLAN),
        out(layout.INPUTS),
    output:
        out(layout.RECEIPTS / "{role}_{first}-{last}.json"),
    log:
        log_file("train_{role}_{first}-{last}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("train"),
        runtime=runtime("train"),
        job_flags=flags("seeds", "device"),
    params:
        folder=folder,
    shell:
        "ghost train {params.folder:q} --role {wildcards.role} --first {wildcards.first}"
        " --last {wildcards.last} --receipt {output:q} {resources.job_flags} 2>&1 | tee {log:q}"
