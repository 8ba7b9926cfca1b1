rule train:
    """A few seeds or folds, each into its own file under runs/. One thread keeps them repeatable."""
    input:
        training_inputs,
    output:
        out(layout.RECEIPTS / "{role}_{first}-{last}.json"),
    log:
        log_file("train_{role}_{first}-{last}"),
    resources:
        mem_mb=memory("train"),
        runtime=runtime("train"),
    params:
        folder=folder,
        flags=flags("seeds", "device"),
    shell:
        "ghost train {params.folder:q} --role {wildcards.role} --first {wildcards.first}"
        " --last {wildcards.last} --if-needed --receipt {output:q} {params.flags} 2>&1 | tee {log:q}"
